"""What calamine does not tell of a sheet: its comments and number formats, and its size before it is loaded."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

from rag_chat.core.blocks import Block, File
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.limits import MAX_SHEET_AREA, check_cells
from rag_chat.reading.office.drawings import paragraphs
from rag_chat.reading.office.numbers import number_writer
from rag_chat.reading.office.opendocument import comment_text
from rag_chat.reading.office.remarks import remark
from rag_chat.reading.package import Element, Package, attribute, integer, local_name
from rag_chat.reading.text import tidy

BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}  # built-in currencies depend on the reader's country
REPORT_ROWS = 10_000

Writer = Callable[[float], str]


@dataclass
class Details:
    remarks: list[Block] = field(default_factory=list)
    writers: dict[tuple[int, int], Writer] = field(default_factory=dict)  # by row and column, from 0
    uncalculated: int = 0
    cells: int = 0


def xlsx_details(package: Package, file: File) -> dict[str, Details]:
    main = package.main_part()
    if not main.endswith(".xml"):
        return {}
    parts = package.related(main, "worksheet")
    writers = _writers(package, main)
    people = {
        person.get("id"): person.get("displayName") for root in package.related_xml(main, "person") for person in root
    }
    sheets: dict[str, Details] = {}
    for sheet in package.xml(main).iterfind("{*}sheets/{*}sheet"):
        if part := parts.get(attribute(sheet, "id")):
            name = sheet.get("name", "")
            sheets[name] = details = _scan(package.stream(part, "{*}row"), name, writers, file)
            check_cells(sum(other.cells for other in sheets.values()))
            details.remarks += _comments(package, part, people)
            for drawing in package.related_xml(part, "drawing"):
                details.remarks += map(Block, paragraphs(drawing))
    return sheets


def ods_details(package: Package) -> dict[str, Details]:
    sheets: dict[str, Details] = {}
    heights: dict[str, int] = {}
    widths: dict[str, int] = {}
    for row in package.stream("content.xml", "{*}table-row"):
        name = attribute(next(row.iterancestors("{*}table"), None), "name")
        details = sheets.setdefault(name, Details())
        top, repeats, column = heights.get(name, 0), integer(row, "number-rows-repeated"), 0
        heights[name] = top + repeats
        for cell in row:
            columns = integer(cell, "number-columns-repeated")
            column += columns
            if kind := attribute(cell, "value-type"):
                details.cells += repeats * columns
                widths[name] = max(widths.get(name, 0), column)
                check_cells(details.cells)
                _check_area(name, heights[name], widths[name])
            if kind in ("percentage", "currency"):
                writer = number_writer("0%" if kind == "percentage" else f"[${attribute(cell, 'currency')} ]0.00")
                spots = ((r, c) for r in range(top, top + repeats) for c in range(column - columns, column))
                details.writers |= {spot: writer for spot in spots if writer}
            for note in cell.iterfind("{*}annotation"):
                blocks = remark("comment", comment_text(note), note.findtext("{*}creator", ""))
                details.remarks += (replace(block, row=top + 1) for block in blocks)
    return sheets


def _scan(rows: Iterator[Element], name: str, writers: dict[str, Writer], file: File) -> Details:
    details = Details()
    number = width = 0
    for row in rows:
        number = integer(row, "r", number + 1)
        column = 0
        for cell in row:
            column = _column(reference.rstrip("0123456789")) if (reference := cell.get("r")) else column + 1
            if not len(cell):
                continue
            details.cells += 1
            width = max(width, column)
            if writer := writers.get(cell.get("s", "0")):
                details.writers[number - 1, column - 1] = writer
            if local_name(cell[0]) == "f" and cell.get("t") != "str" and not cell.findtext("{*}v"):
                details.uncalculated += 1
            if number * width > MAX_SHEET_AREA:
                _check_area(name, number, width)
        check_cells(details.cells)
        if number % REPORT_ROWS == 0:
            file.report(0, 1)
    return details


def _check_area(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_AREA:
        raise UnreadableFileError(
            f"Sheet {name} reaches row {rows:,} and column {columns:,}, past the limit of {MAX_SHEET_AREA:,} cells"
            " with the empty ones. Delete stray cells far from the data, or split the sheet."
        )


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _writers(package: Package, main: str) -> dict[str, Writer]:
    """By the index of the cell style."""
    writers = {}
    for styles in package.related_xml(main, "styles"):
        own = {item.get("numFmtId", ""): item.get("formatCode", "") for item in styles.iterfind("{*}numFmts/*")}
        codes = BUILT_IN_FORMATS | own
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            if writer := number_writer(codes.get(style.get("numFmtId", ""), "")):
                writers[str(index)] = writer
    return writers


def _comments(package: Package, part: str, people: dict[str | None, str | None]) -> Iterator[Block]:
    comments = [
        (comment.get("ref", ""), comment.findtext("{*}text", ""), people.get(comment.get("personId")) or "")
        for root in package.related_xml(part, "threadedComment")
        for comment in root
    ]
    # Excel copies each thread into an old-style note, behind a paragraph about versions.
    threads = {reference for reference, _, _ in comments}
    comments += (
        (note.get("ref", ""), "".join(run.text or "" for run in note.iter("{*}t")), "")
        for root in package.related_xml(part, "comments")
        for note in root.iter("{*}comment")
        if note.get("ref") not in threads
    )
    for reference, text, author in comments:
        row = re.search(r"\d+", reference)
        for block in remark(f"comment on {reference}", [tidy(text)], author):
            yield replace(block, row=int(row[0]) if row else None)
