"""Word documents, as they read with every tracked change accepted."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.reading.office.container import open_office
from rag_chat.reading.office.drawings import linked_graphic
from rag_chat.reading.office.remarks import remark
from rag_chat.reading.office.word_styles import Styles, is_on, setting
from rag_chat.reading.package import Element, Package, attribute, damaged, integer, local_name
from rag_chat.reading.tables import Span, lay_out, table_blocks
from rag_chat.reading.text import RAISED, leading_title, tidy

KIND = "a Word document"
CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
SKIPPED = {"pPr", "del", "moveFrom", "rt", "sdtPr"}  # rt is the pronunciation above Japanese characters
NOTES = {"footnoteReference": "footnote", "endnoteReference": "endnote", "commentReference": "comment"}
# The Symbol font keeps these signs at other characters' codes.
SYMBOLS = {"6D": "µ", "A3": "≤", "B0": "°", "B1": "±", "B3": "≥", "B4": "×", "B9": "≠", "44": "Δ", "57": "Ω"}


def read_word(file: File) -> Reading:
    package = open_office(file, KIND)
    part = package.main_part()
    body = package.xml(part).find("{*}body")
    if body is None:
        raise damaged(KIND)
    document = _Document(package, part)
    blocks = list(document.blocks(body))
    margins = [
        replace(block, kind="text", level=0, place=f"page {kind}")
        for kind in ("header", "footer")
        for root in package.related_xml(part, kind)
        for block in document.blocks(root)
        if any(map(str.isalpha, block.text))
    ]
    notes = ("Text that was pasted in as a whole file was not read. Save it again in Word.",)
    # The margins come first, where they cannot be taken for part of the last section.
    return Reading(
        (*dict.fromkeys(margins), *blocks),
        leading_title(blocks),
        notes=notes if body.find(".//{*}altChunk") is not None else (),
    )


class _Document:
    def __init__(self, package: Package, part: str) -> None:
        self._package = package
        self._part = part
        self._styles = Styles(package, part)
        self._notes = {
            (kind, attribute(note, "id")): note
            for kind in NOTES.values()
            for root in package.related_xml(part, f"{kind}s")
            for note in root
        }

    def blocks(self, parent: Element) -> Iterator[Block]:
        asides: list[Block] = []
        for child in _children(parent, "p", "tbl"):
            yield from self._content(child, asides)
            yield from asides
            asides.clear()

    def _content(self, element: Element, asides: list[Block]) -> list[Block]:
        """A paragraph or table. Its text boxes, notes and comments are added to `asides`, to follow it."""
        if local_name(element) == "tbl":
            return self._table(element, asides)
        text = tidy("".join(self._runs(element, asides)))
        if not text and element.find("{*}pPr/{*}rPr/{*}del") is not None:
            return []
        number = self._styles.number(element)
        if not text:
            return []
        level = self._styles.heading_level(element)
        return [Block(f"{number} {text}".strip(), "heading" if level else "text", level)]

    def _runs(self, parent: Element, asides: list[Block]) -> Iterator[str]:
        for element in parent:
            name = local_name(element)
            if name == "t":
                yield element.text or ""
            elif name == "rPr":
                if is_on(element.find("{*}vanish")):
                    return
                if setting(element, "{*}vertAlign") == "superscript":
                    yield RAISED
            elif name in CHARACTERS:
                yield CHARACTERS[name]
            elif name == "sym" and attribute(element, "font") == "Symbol":
                yield SYMBOLS.get(attribute(element, "char")[-2:].upper(), " ")
            elif name in NOTES:
                asides += self._note(NOTES[name], attribute(element, "id"))
            elif name == "txbxContent":
                asides += self.blocks(element)
            elif name == "AlternateContent":  # the same thing, for newer and for older programs
                for choice in element[:1]:
                    yield from self._runs(choice, asides)
            elif name not in SKIPPED:
                if name == "graphicData":
                    asides += linked_graphic(self._package, self._part, element)
                text = "".join(self._runs(element, asides))
                yield {"den": f"/({text})", "num": f"({text})", "sup": text and f"^{text}"}.get(name, text)

    def _note(self, kind: str, key: str) -> list[Block]:
        note = self._notes.pop((kind, key), None)
        return (
            [] if note is None else remark(kind, (block.text for block in self.blocks(note)), attribute(note, "author"))
        )

    def _table(self, table: Element, asides: list[Block]) -> list[Block]:
        rows = [row for row in _children(table, "tr") if row.find("{*}trPr/{*}del") is None]
        contents = {
            cell: [block for child in _children(cell, "p", "tbl") for block in self._content(child, asides)]
            for row in rows
            for cell in _children(row, "tc")
        }
        if len(contents) <= len(rows):  # a frame around ordinary text
            return [block for blocks in contents.values() for block in blocks]
        above: dict[int, str] = {}
        grid = []
        for row in rows:
            column = integer(row.find("{*}trPr/{*}gridBefore"), "val", 0)
            spans = [Span("", column)] if column else []
            for cell in _children(row, "tc"):
                text = "\n".join(block.text for block in contents[cell])
                merge = cell.find("{*}tcPr/{*}vMerge")
                if text or merge is None or attribute(merge, "val") == "restart":
                    above[column] = text
                spans.append(Span(above.get(column, ""), integer(cell.find("{*}tcPr/{*}gridSpan"), "val")))
                column += spans[-1].columns
            grid.append(spans)
        marked = sum(1 for _ in takewhile(lambda row: is_on(row.find("{*}trPr/{*}tblHeader")), rows))
        # Two columns of words need some sign that the first row is a header.
        bold = len(rows) > 1 and _is_bold(rows[0]) and not _is_bold(rows[1])
        return table_blocks(lay_out(grid), header_rows=marked if 0 < marked < len(rows) else None, expect_header=bold)


def _children(parent: Element, *names: str) -> Iterator[Element]:
    """Children by name, also those that content controls and tracked insertions wrap."""
    for child in parent:
        name = local_name(child)
        if name in names:
            yield child
        elif name in ("sdt", "sdtContent", "customXml", "ins", "moveTo"):
            yield from _children(child, *names)


def _is_bold(row: Element) -> bool:
    return all(is_on(run.find("{*}rPr/{*}b")) for run in row.iter("{*}r") if run.findtext("{*}t", "").strip())
