"""HTML: what a browser would show. Markdown, EPUB and e-mail are read through it too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.tables import Span, lay_out, table_blocks
from rag_chat.reading.text import RAISED, decode, leading_title, tidy

HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCK_TAGS = {
    *HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl", "dt"),
    *("fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "ol", "p", "pre"),
    *("section", "summary", "table", "td", "th", "tr", "ul"),
}
UNSEEN_TAGS = {
    *("title", "script", "style", "template", "svg", "iframe", "select", "del"),
    *("rt", "rp", "annotation"),  # second forms of Japanese words and of formulas
    *("ix:header", "ix:hidden"),  # XBRL
}
MAX_CELL_PARAGRAPHS = 10  # a cell with more holds a page's column, and not a value

_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_SPACE = re.compile(r"\s+")

Element = etree._Element


def read_html(file: File) -> Reading:
    root = parse_html(decode(file.data))
    # A site's menus are on every page, and would crowd out its text.
    etree.strip_elements(root, "nav", with_tail=False)
    blocks = tuple(element_blocks(root))
    return Reading(blocks, " ".join(root.findtext("head/title", "").split()) or leading_title(blocks))


def html_blocks(markup: str) -> list[Block]:
    return element_blocks(parse_html(markup))


def parse_html(markup: str) -> Element:
    # Browsers show what follows the closing tags, where mailing lists put their footers; libxml2 drops it.
    markup = re.sub(r"</(body|html)\s*>", "", markup, flags=re.IGNORECASE)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(errors="replace") + b"<p>", parser)
    if parser.error_log.filter_from_fatals():
        raise UnreadableFileError("Its HTML is nested too deeply. Print the page to PDF, and add that.")
    return root


def element_blocks(root: Element) -> list[Block]:
    page = _Page()
    walk = etree.iterwalk(root, events=("start", "end"))
    skipped = None
    for event, element in walk:
        if event == "end":
            if element is not skipped:
                page.close(element)
            if element is not root:
                page.write(element.tail)
        elif _is_hidden(element) or page.take_table(element):
            skipped = element
            walk.skip_subtree()
        else:
            page.open(element)
            page.write(element.text)
    page.flush()
    return page.blocks


@dataclass
class _Page:
    blocks: list[Block] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    counters: list[int | None] = field(default_factory=list)  # of the open lists; None for bullets
    marker: str = ""
    level: int = 0
    preformatted: int = 0

    def write(self, text: str | None) -> None:
        if text:
            self.parts.append(text if self.preformatted else _SPACE.sub(" ", text))

    def open(self, element: Element) -> None:
        tag = element.tag
        if tag in BLOCK_TAGS:
            self.flush()
        if tag in HEADINGS:
            self.level = HEADINGS[tag]
        elif tag == "pre":
            self.preformatted += 1
        elif tag in ("ol", "ul"):
            self.counters.append(_number(element, "start") if tag == "ol" else None)
        elif tag == "li" and self.counters and (count := self.counters[-1]) is not None:
            count = _number(element, "value", count)
            letter = next(element.iterancestors("ol")).get("type", "")
            self.marker = f"{chr(ord(letter) + count - 1) if letter in ('a', 'A') and count <= 26 else count}. "
            self.counters[-1] = count + 1
        elif tag == "br":
            self.parts.append(" " if self.level else "\n")
        elif tag == "sup":
            self.parts.append(RAISED)
        elif tag == "img" and (description := element.get("alt")):
            self.write(f" {description} ")

    def close(self, element: Element) -> None:
        tag = element.tag
        if tag in BLOCK_TAGS:
            self.flush()
        if tag in HEADINGS:
            self.level = 0
        elif tag == "pre":
            self.preformatted -= 1
        elif tag in ("ol", "ul"):
            self.counters.pop()
        elif tag == "li":
            self.marker = ""

    def flush(self) -> None:
        raw = "".join(self.parts)
        self.parts.clear()
        if text := raw.replace(RAISED, "").strip("\n").rstrip() if self.preformatted else tidy(raw):
            self.blocks.append(Block(self.marker + text, "heading" if self.level else "text", self.level))
            self.marker = ""

    def take_table(self, element: Element) -> bool:
        """Read a table of data. One that only lays the page out is left to be read as paragraphs."""
        if element.tag != "table" or element.get("role") == "presentation":
            return False
        if next(element.iterdescendants("table", "h1", "h2"), None) is not None or _is_loose(element):
            return False
        rows = [_cells(row) for row in element.iter("tr") if not _is_hidden(row)]
        contents = [[element_blocks(cell) for cell in row] for row in rows]
        if not rows or any(len(blocks) > MAX_CELL_PARAGRAPHS for row in contents for blocks in row):
            return False
        self.flush()
        for caption in element.iterchildren("caption"):
            self.blocks += element_blocks(caption)
        spans = (list(_spans(row, blocks)) for row, blocks in zip(rows, contents, strict=True))
        self.blocks += table_blocks(lay_out(spans), header_rows=_header_rows(rows))
        return True


def _cells(row: Element) -> list[Element]:
    return [cell for cell in row.iter("td", "th") if not _is_hidden(cell)]


def _is_loose(table: Element) -> bool:
    """Whether it has text outside its rows' cells, which browsers forgive."""
    return bool(table.xpath("(. | thead | tbody | tr | tbody/tr)[text()[normalize-space()] or p or div] | td | th"))


def _spans(cells: list[Element], contents: list[list[Block]]) -> Iterator[Span]:
    for cell, blocks in zip(cells, contents, strict=True):
        yield Span("\n".join(block.text for block in blocks), _number(cell, "colspan"), _number(cell, "rowspan"))


def _header_rows(rows: list[list[Element]]) -> int | None:
    """The rows at the top that are marked as headers: 0 when only the first column is, and None when nothing is."""
    for count, row in enumerate(rows):
        filled = [cell for cell in row if len(cell) or (cell.text or "").strip()]
        if not all(map(_is_heading_cell, filled)):
            if any(_is_heading_cell(cell) for above in rows[:count] for cell in above):
                return count
            return 0 if len(row) == 2 and row[0].tag == "th" else None
    return None


def _is_heading_cell(cell: Element) -> bool:
    return cell.tag == "th" or next(cell.iterancestors("thead"), None) is not None


def _number(element: Element, attribute: str, default: int = 1) -> int:
    digits = re.match(r"\s*\d{1,9}", element.get(attribute, ""))
    return int(digits[0]) if digits else default


def _is_hidden(element: Element) -> bool:
    return (
        element.tag in UNSEEN_TAGS
        or element.get("hidden", "until-found") != "until-found"
        or _HIDDEN.search(element.get("style", "")) is not None
    )
