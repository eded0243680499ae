"""Whole tables, put together again from the rows that a document's passages hold."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Literal, NamedTuple

from rag_chat.conversation.rows import cells_of
from rag_chat.conversation.tables import values
from rag_chat.core.records import MAX_PASSAGE_CHARS, Passage
from rag_chat.core.text import Span, folded

MIN_ROWS = 2
UNNAMED = "Name"  # a first column often has no header

_TOTAL = re.compile(
    r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|sum|summe|gesamt)(?::| \(.*| (?:for|of|all)\b.*)?|.* (?:sub)?total:?",
    re.IGNORECASE,
)
_IDENTIFIER = re.compile(r"(?:\b(?:id|no|nr|number|code|ref|zip|phone)\.?|#)$", re.IGNORECASE)


class Row(NamedTuple):
    cells: dict[str, str]
    passage: Passage
    span: Span


@dataclass(eq=False)
class Column:
    name: str
    cells: list[str]

    @cached_property
    def _numbers(self) -> tuple[list[float | None], list[str]] | None:
        return values.amounts(self.cells)

    @cached_property
    def _days(self) -> list[date | None] | None:
        return values.days(self.cells)

    @cached_property
    def kind(self) -> Literal["number", "date", "text"]:
        return "number" if self._numbers else "date" if self._days else "text"

    @cached_property
    def values(self) -> Sequence[float | date | str | None]:
        if self._numbers:
            return self._numbers[0]
        return self._days or [None if cell.lower() in values.BLANK else cell for cell in self.cells]

    @property
    def units(self) -> list[str]:
        return self._numbers[1] if self._numbers else []

    @cached_property
    def is_year(self) -> bool:
        years = (isinstance(value, float) and value.is_integer() and 1000 <= value <= 2200 for value in self.distinct)
        return self.kind == "number" and all(years) and not self.units and "," not in self.cells[0]

    @property
    def is_quantity(self) -> bool:
        return self.kind == "number" and not self.is_year and not _IDENTIFIER.search(self.name)

    @cached_property
    def distinct(self) -> list[float | date | str]:
        return [value for value in dict.fromkeys(self.values) if value is not None]

    @cached_property
    def spellings(self) -> dict[str, list[str]]:
        """The words of a text column's values, each with the ways in which it is written."""
        spellings = defaultdict(list)
        for value in self.distinct if self.kind == "text" else ():
            spellings[folded(str(value))].append(str(value))
        return spellings

    @cached_property
    def lines(self) -> str:
        """The spellings as one text, which is quicker to search."""
        return "\n".join(self.spellings)


@dataclass(eq=False)
class Table:
    title: str
    rows: list[Row] = field(default_factory=list)
    totals: list[Row] = field(default_factory=list)  # left out of every calculation
    headers: dict[str, None] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[Column]:
        taken = Counter(["row"])  # SQL ignores the case of names
        columns = []
        for header in self.headers:
            name = header or UNNAMED
            taken[name.lower()] += 1
            name += f" ({taken[name.lower()]})" if taken[name.lower()] > 1 else ""
            columns.append(Column(name, [row.cells.get(header, "") for row in self.rows]))
        return columns

    @cached_property
    def passage_ids(self) -> set[int]:
        return {row.passage.id for row in self.rows}

    @property
    def subject(self) -> str:
        passage = self.rows[0].passage
        return f"{passage.subject} {passage.location.partition(', row')[0]} {self.title}"

    @property
    def label(self) -> Column:
        """The column that tells best which row is meant."""
        first = [column for column in self.columns[:4] if not column.is_quantity] or self.columns[:1]
        return max(first, key=lambda column: (2 * len(column.distinct) > len(self.rows), column.kind == "text"))


def is_sheet(passage: Passage) -> bool:
    """A table in a report is more often a statement, whose rows do not add up, than a list of records."""
    return bool(re.search(r"\brows? \d", passage.location))


def tables_in(passages: Sequence[Passage]) -> list[Table]:
    tables: list[Table] = []
    table, title = None, ""
    for row in _lines(passages):
        cells = row.cells
        if len(cells) < 2:
            if table and cells.keys() & table.headers.keys() - {""} and len(table.headers) <= 2:
                table.rows.append(row)  # in a wider table, a lone cell names a group of rows
            elif "" in cells:
                title = cells[""]
            continue
        if table is None or not _continues(table, row, bool(title)):
            tables.append(table := Table(title))
        title = ""
        table.headers.update(dict.fromkeys(cells))
        (table.totals if _is_total(cells) else table.rows).append(row)
    return [table for table in tables if len(table.rows) >= MIN_ROWS]


def _continues(table: Table, row: Row, after_title: bool) -> bool:
    last = (table.rows or table.totals)[-1]
    shared = len(row.cells.keys() & table.headers.keys() - {""})
    if 2 * shared <= len(row.cells.keys() - {""}) or (after_title and table.totals):
        return False
    corner = next(iter(table.headers))
    if corner not in row.cells and next(iter(row.cells)) not in table.headers:  # "Sales 2023" above, "Sales 2022" here
        return False
    if row.passage is last.passage:
        return True
    return _place(row.passage) == _place(last.passage)


def _place(passage: Passage) -> tuple[object, ...]:
    """Tables with the same headers on two sheets, or under two headings, are two tables."""
    return passage.headings, re.sub(r"(?:, )?(?:rows?|p\.) [\d–]+", "", passage.location)


def _is_total(cells: dict[str, str]) -> bool:
    first, second, *_ = cells.values()
    return bool(_TOTAL.fullmatch(first) or _TOTAL.fullmatch(second) or first.lower().startswith("total "))


def _lines(passages: Sequence[Passage]) -> Iterator[Row]:
    """A row that was too long for one passage is joined up again."""
    previous: Row | None = None
    for passage in passages:
        start = 0
        for text in passage.text.split("\n"):
            row = Row(cells_of(text), passage, (start, start + len(text)))
            if previous and not start and _is_rest_of(previous, row):
                previous.cells.update({header: cell for header, cell in row.cells.items() if header})
            else:
                if previous:
                    yield previous
                previous = row
            start += len(text) + 1
    if previous:
        yield previous


def _is_rest_of(previous: Row, row: Row) -> bool:
    length = sum(len(header) + len(cell) + 4 for part in (previous, row) for header, cell in part.cells.items())
    return (
        len(previous.cells) > 1 and length > MAX_PASSAGE_CHARS and not previous.cells.keys() & row.cells.keys() - {""}
    )
