"""Tables that stand side by side on a sheet, put one after the other."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rag_chat.reading.headers import Row, used_columns

DENSE = 0.7  # of a table's rows have several cells; labels beside a sparse column of notes do not
MAX_TABLES = 12  # side by side; more gaps than that are spacing
MAX_TOTAL_ROWS = 3  # subtotal, tax and total


def one_by_one(rows: Iterable[Row]) -> Iterator[Row]:
    """An empty column alone does not divide a table, since it is often just spacing: the sides' rows must differ."""
    for _, group in groupby(rows, key=lambda row: bool(row.cells)):
        run = list(group)
        columns = used_columns(run)
        for gap in sorted(column for column in columns if column - 1 not in columns)[1:MAX_TABLES]:
            left, right = _side(run, range(gap)), _side(run, range(gap, max(columns) + 1))
            if _are_apart(left, right):
                yield from (*left, Row([]))
                run = right
        yield from run


def _side(rows: list[Row], columns: range) -> list[Row]:
    parts = (Row([cell for cell in row.cells if cell.start in columns], row.number) for row in rows)
    return [row for row in parts if row.cells]


def _are_apart(left: list[Row], right: list[Row]) -> bool:
    first, second = ([row.number or 0 for row in side if len(row.cells) > 1] for side in (left, right))
    if len(first) < max(2, DENSE * len(left)) or len(second) < max(2, DENSE * len(right)):
        return False
    # One table's right side may start a row higher, run on for its totals, or be not yet filled in.
    return second[0] > first[0] + 1 or second[-1] > first[-1] + MAX_TOTAL_ROWS
