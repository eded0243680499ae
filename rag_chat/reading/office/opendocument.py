"""OpenDocument text and slides, and the comments of a spreadsheet."""

from collections.abc import Iterator
from dataclasses import replace

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.limits import check_cells
from rag_chat.reading.office.remarks import remark
from rag_chat.reading.package import Element, Package, attribute, damaged, integer, local_name
from rag_chat.reading.tables import Span, lay_out, table_blocks
from rag_chat.reading.text import RAISED, leading_title, tidy

KIND = "an OpenDocument file"
SPACES = {"s": " ", "tab": " ", "line-break": "\n"}
# Deleted text is kept in tracked-changes, and an index's "source" is the template for its entries.
SKIPPED = ("tracked-changes", "-source", "ruby-text", "page-number", "page-count", "binary-data", "hidden-text")


def open_opendocument(data: bytes) -> Package:
    package = Package(data, KIND)
    if "META-INF/manifest.xml" in package and b"encryption-data" in package.read("META-INF/manifest.xml"):
        raise UnreadableFileError("A locked OpenDocument file cannot be read. Save a copy without the password.")
    return package


def read_opendocument(file: File) -> Reading:
    package = open_opendocument(file.data)
    content = package.xml("content.xml")
    body = content.find("{*}body/*")
    if body is None:
        raise damaged(KIND)
    document = _Document(content)
    if local_name(body) == "presentation":
        blocks = [
            replace(block, place=f"slide {number}")
            for number, page in enumerate(body.iterfind("{*}page"), 1)
            for block in sorted(document.blocks(page), key=lambda block: block.kind != "heading")
        ]
        return Reading(tuple(blocks), leading_title(blocks))
    blocks = list(document.blocks(body))
    pages = package.xml("styles.xml").iterfind("{*}master-styles/*/*") if "styles.xml" in package else ()
    margins = [
        replace(block, place=f"page {kind}")
        for margin in pages
        if (kind := local_name(margin).partition("-")[0]) in ("header", "footer")
        for block in document.blocks(margin)
    ]
    return Reading((*dict.fromkeys(margins), *blocks), leading_title(blocks))


def comment_text(annotation: Element) -> list[str]:
    return [block.text for block in _Document(annotation).blocks(annotation)]


class _Document:
    def __init__(self, root: Element) -> None:
        styles = {attribute(style, "name"): style for style in root.iterfind("{*}automatic-styles/{*}style")}
        self._titles = {"Title", *(key for key in styles if attribute(styles[key], "parent-style-name") == "Title")}
        self._raised = {
            key
            for key, style in styles.items()
            if not attribute(style.find("{*}text-properties"), "text-position", "0").startswith(("0", "-", "sub"))
        }

    def blocks(self, parent: Element) -> Iterator[Block]:
        for element in parent:
            yield from self._element(element)

    def _element(self, element: Element) -> Iterator[Block]:
        name = local_name(element)
        if name in ("p", "h"):
            asides: list[Block] = []
            level = (
                integer(element, "outline-level") if name == "h" else attribute(element, "style-name") in self._titles
            )
            if text := tidy("".join(self._runs(element, asides))):
                yield Block(text, "heading" if level else "text", int(level))
            yield from asides
        elif name == "table":
            yield from self._table(element)
        elif name in ("annotation", "note", "notes"):
            kind = {"annotation": "comment", "notes": "speaker notes"}.get(name) or attribute(
                element, "note-class", name
            )
            yield from remark(kind, (block.text for block in self.blocks(element)), element.findtext("{*}creator", ""))
        elif name == "frame" and attribute(element, "class") == "title":
            if title := " ".join(block.text for block in self.blocks(element)):
                yield Block(title, "heading", 1)
        elif not name.endswith(SKIPPED):
            yield from self.blocks(element)

    def _runs(self, parent: Element, asides: list[Block]) -> Iterator[str]:
        yield (parent.text or "").replace("\n", " ")
        for element in parent:
            name = local_name(element)
            if name in SPACES:
                yield SPACES[name]
            elif name in ("annotation", "note") or (":drawing:" in str(element.tag) and name != "a"):
                asides += self._element(element)
            elif not name.endswith(SKIPPED):
                yield RAISED if attribute(element, "style-name") in self._raised else ""
                yield from self._runs(element, asides)
            yield (element.tail or "").replace("\n", " ")

    def _table(self, table: Element) -> list[Block]:
        rows = [row for row in table.iter("{*}table-row") if next(row.iterancestors("{*}table")) is table]
        if all(len(row.findall("{*}table-cell")) <= 1 for row in rows):  # a frame around ordinary text
            return [block for row in rows for block in self.blocks(row)]
        grid: list[list[Span]] = []
        count = 0
        for row in rows:
            cells = [
                (self._cell(cell), integer(cell, "number-columns-repeated")) for cell in row.iterfind("{*}table-cell")
            ]
            repeats = integer(row, "number-rows-repeated")
            count += repeats * max(1, sum(times for _, times in cells))
            check_cells(count)
            grid += [[span for span, times in cells for _ in range(times)]] * repeats
        return table_blocks(lay_out(grid), header_rows=len(table.findall("{*}table-header-rows/*")) or None)

    def _cell(self, cell: Element) -> Span:
        text = "\n".join(block.text for block in self.blocks(cell))
        return Span(text, integer(cell, "number-columns-spanned"), integer(cell, "number-rows-spanned"))
