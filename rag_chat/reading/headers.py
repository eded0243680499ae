"""Which rows of a table are its header. Most files do not say, so it is judged from what the cells hold."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

SAMPLE_ROWS = 20  # enough to tell what a column holds
MAX_HEADER_ROWS = 5  # financial statements reach four
MAX_HEADER_CHARS = 200  # a survey's question fits, and a paragraph does not

_PERIOD = re.compile(r"(19|20)\d\d([-/–]\d{2,4})?|\d{1,4}([-/.])\d\d?\3\d{1,4}([ T][\d:.]+Z?)?")
_NUMBER = re.compile(r"[-+−(~<>$€£¥₹\s]*\.?\d[\d\s,.:'’]*([eE][-+]?\d+)?[-)%*$€£¥₹\s]*")
_UNIT = re.compile(r"[-%$€£¥₹]|[(\[]\D{1,12}[)\]]")
_PLACEHOLDER = re.compile(r"[\W_]+|n/?a|null|none|nan|tbd", re.IGNORECASE)

Kind = Literal["words", "number", "period", "nothing"]


class Cell(NamedTuple):
    """A cell that is not empty. It covers the columns from start up to end."""

    start: int
    end: int
    text: str


class Row(NamedTuple):
    cells: list[Cell]
    number: int | None = None


def find_header(rows: Sequence[Row], expect_header: bool) -> list[Row]:
    """The rows at the top that name the columns, if any do."""
    if len(rows) < 2 or not _is_header(rows, expect_header):
        return []
    count = 1
    while count < min(MAX_HEADER_ROWS, len(rows) - 1) and _continues_header(rows, count):
        count += 1
    if count > 1 and _is_caption(rows[0], rows[1]):
        corner = rows[0].cells[0]
        caption = Cell(corner.start, corner.start + 1, ", ".join(cell.text for cell in rows[0].cells))
        return [Row([caption], rows[0].number), *rows[1:count]]
    return [*(_spread(upper, lower) for upper, lower in pairwise(rows[:count])), rows[count - 1]]


def count_preamble(rows: Sequence[Row]) -> int:
    """How many rows such as "Exported, 1 May" stand right above the header of a wider table."""
    count = next((index for index, row in enumerate(rows[:SAMPLE_ROWS]) if row.cells[-1].end > 2), 0)
    if not count or len(rows[count].cells) < 3 or not is_label_list(rows[:count]):
        return 0
    for_header, against = _evidence(rows[count], rows[count + 1 : count + SAMPLE_ROWS])
    return count if for_header and not against else 0


def starts_new_table(rows: Sequence[Row], earlier: Sequence[Row], both_titled: bool) -> bool:
    """Whether rows that come after a gap have a header of their own, or go on with the earlier ones."""
    first = rows[0]
    if first.cells == earlier[0].cells:
        return True
    for_header, against = _evidence(first, rows[1 : SAMPLE_ROWS + 1])
    if against or len(rows) == 1:
        return False
    columns = used_columns(earlier[:SAMPLE_ROWS])
    if len(earlier) == 1 and first.cells[0].start > earlier[0].cells[0].start:
        return False  # the lower part of a header
    if not used_columns([first]) <= columns:
        return True
    unlike_earlier, _ = _evidence(first, earlier[1:SAMPLE_ROWS])
    narrower = used_columns(rows[:SAMPLE_ROWS]) < columns
    if for_header:
        return bool(unlike_earlier) or narrower or not _evidence(earlier[0], earlier[1:SAMPLE_ROWS])[0]
    return bool(unlike_earlier) or both_titled


def is_label_list(rows: Sequence[Row]) -> bool:
    """Whether the rows are pairs of a label and its value."""
    return all(len(row.cells) <= 2 for row in rows) and all(_kind(row.cells[0].text) == "words" for row in rows)


def _is_header(rows: Sequence[Row], expect_header: bool) -> bool:
    first, below = rows[0], rows[1 : SAMPLE_ROWS + 1]
    if any(len(cell.text) > MAX_HEADER_CHARS for cell in first.cells):
        return False
    for_header, against = _evidence(first, below)
    if is_label_list([first, *below]):
        kinds = {_kind(row.cells[1].text) for row in below if len(row.cells) == 2} - {"nothing"}
        if first.cells[0].text.endswith(":") or {"words"} < kinds:
            return False
        return not against and (expect_header or for_header > 0)
    return not against or for_header > against


def _continues_header(rows: Sequence[Row], index: int) -> bool:
    upper, row, below = rows[index - 1], rows[index], rows[index + 1 : index + 1 + SAMPLE_ROWS]
    for_header, against = _evidence(row, below)
    if all(_UNIT.fullmatch(cell.text) for cell in row.cells) and any(cell.text != "-" for cell in row.cells):
        return True
    if against or len(row.cells) == 1:
        return False
    divides_a_cell = any(sum(top.start <= cell.start < top.end for cell in row.cells) > 1 for top in upper.cells)
    fills_a_gap = not used_columns([row]) <= used_columns([upper])
    lacks_a_label = row.cells[0].start > min(other.cells[0].start for other in below)
    if for_header:
        return divides_a_cell or fills_a_gap or lacks_a_label or row.cells[0].text == "-"
    return divides_a_cell and (lacks_a_label or row.cells[0] == upper.cells[0])


def _is_caption(row: Row, lower: Row) -> bool:
    """Whether it is "In millions" on the left and a period on the right, which hold for every column."""
    if len(row.cells) != 2 or lower.cells[0].start <= row.cells[0].start:
        return False
    uncovered = sum(cell.end <= row.cells[1].start for cell in lower.cells)
    return uncovered > 1 or row.cells[0].end > lower.cells[0].start


def _evidence(row: Row, below: Sequence[Row]) -> tuple[int, int]:
    """How many of a row's cells look like a header over the others' values, and how many like values themselves."""
    kinds = [_kind(cell.text) for cell in row.cells]
    whole = [int(cell.text) for cell in row.cells if re.fullmatch(r"\d{1,2}", cell.text)]
    counts_up = len(whole) > 2 and whole == list(range(1, len(whole) + 1)) and "words" in kinds  # rounds, weeks
    for_header = against = 0
    for cell, kind in zip(row.cells, kinds, strict=True):
        column = _column_kind(cell, below)
        if (kind == "number" and not counts_up) or kind == column == "period":
            against += 1
        elif kind in ("words", "period") and column in ("number", "period"):
            for_header += 1
    return for_header, against


def _column_kind(head: Cell, rows: Sequence[Row]) -> Kind:
    kinds = Counter(_kind(cell.text) for row in rows for cell in row.cells if head.start <= cell.start < head.end)
    del kinds["nothing"]
    return kinds.most_common(1)[0][0] if kinds else "nothing"


def _kind(text: str) -> Kind:
    if _PERIOD.fullmatch(text):
        return "period"
    if _NUMBER.fullmatch(text):
        return "number"
    return "nothing" if _PLACEHOLDER.fullmatch(text) else "words"


def used_columns(rows: Sequence[Row]) -> set[int]:
    return {column for row in rows for cell in row.cells for column in range(cell.start, cell.end)}


def _spread(upper: Row, lower: Row) -> Row:
    """Widen "2023, , 2024, " over "Q1, Q2, Q1, Q2", which is how merged cells come out in CSV."""
    repeats = len({cell.text for cell in lower.cells}) < len(lower.cells)
    if not repeats or any(cell.end - cell.start > 1 for cell in upper.cells):
        return upper
    ends = [*(cell.start for cell in upper.cells[1:]), max(upper.cells[-1].end, lower.cells[-1].end)]
    return upper._replace(cells=[cell._replace(end=end) for cell, end in zip(upper.cells, ends, strict=True)])
