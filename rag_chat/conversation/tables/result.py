"""Runs a query, and says what came out and how the question was read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rag_chat.conversation.check import numbers
from rag_chat.conversation.tables.mentions import Unsure
from rag_chat.conversation.tables.query import Engine, Query
from rag_chat.conversation.tables.table import Row, Table
from rag_chat.conversation.tables.values import written
from rag_chat.core.records import Grid
from rag_chat.core.text import listed, plural, shorten

SHOWN_ROWS = 100
SAID_VALUES = 8
CELL_CHARS = 160
NAMES = {"sum": "total", "avg": "average", "median": "median", "difference": "difference in"}


@dataclass(frozen=True, slots=True)
class Result:
    sentence: str
    note: str  # what it was worked out from, and what was left out
    cited: Sequence[Row]
    grids: tuple[Grid, ...]


def result_of(query: Query, table: Table, engine: Engine) -> Result:
    where = f" WHERE {query.where}" if query.conditions else ""
    used = [number - 1 for (number,) in engine.run(f"SELECT row FROM data{where} ORDER BY row", None)[1]]
    _, rows = engine.run(query.sql, None)
    if not rows or rows[0][-1] is None or (query.function == "difference" and len(used) != 2):
        raise Unsure
    if query.order in ("after", "before") and len(used) > 1:
        raise Unsure
    scope = f" where {' and '.join(condition.words for condition in query.conditions)}" if query.conditions else ""
    grids: tuple[Grid, ...] = ()
    cited, totals = used, table.totals[:0]
    if query.function is None:
        cited = [row[0] - 1 for row in rows]
        sentence = _picked(query, cited, scope)
    elif query.group:
        figures = [(_key(key), _figure(query, value)) for key, value in rows]
        sentence = _grouped(query, query.group.words, figures, scope)
        if rows[1:]:
            bars = tuple(float(value) for _, value in rows[:SHOWN_ROWS])
            grids = (Grid((query.group.words, _subject(query).capitalize()), tuple(figures[:SHOWN_ROWS]), bars=bars),)
    else:
        figure = _figure(query, rows[0][0])
        sentence = _scalar(query, figure, len(used), len(table.rows), scope)
        if printed := _other_total(query, table, figure):
            sentence = f"The table gives {printed} as the {_subject(query)}, but its rows add up to {figure}."
            totals = table.totals[-1:]
    workings = rows_grid(table, cited, query.sql)
    return Result(
        sentence,
        _note(query, table, used),
        [*totals, *(table.rows[index] for index in cited or [0])],
        (*grids, workings),
    )


def rows_grid(table: Table, indexes: Sequence[int], sql: str) -> Grid:
    rows = (tuple(shorten(column.cells[i], CELL_CHARS) for column in table.columns) for i in indexes[:SHOWN_ROWS])
    return Grid(tuple(column.name for column in table.columns), tuple(rows), len(indexes), sql)


def _other_total(query: Query, table: Table, figure: str) -> str | None:
    """The printed total, where it differs from the sum."""
    if query.function != "sum" or query.conditions or not query.measure or not table.totals:
        return None
    printed = table.totals[-1].cells.get(query.measure.name, "")
    return printed if numbers(printed) and numbers(printed) != numbers(figure) else None


def _key(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else shorten(str(value), CELL_CHARS)


def _figure(query: Query, value: float) -> str:
    if query.function == "share":
        return written(value, "%")
    return written(value, "".join(query.measure.units[:1]) if query.measure and query.function != "distinct" else "")


def _subject(query: Query) -> str:
    if query.measure is None:
        return "number of rows"
    if query.function == "sum" and query.measure.name.lower().startswith("total"):
        return f"sum of {query.measure.name}"
    return f"{NAMES.get(query.function or '', 'number of different values of')} {query.measure.name}"


def _scalar(query: Query, figure: str, used: int, size: int, scope: str) -> str:
    if query.function == "count":
        return f"There {'is' if used == 1 else 'are'} {plural(used, 'row')}{scope or ' in the table'}."
    if query.function == "share":
        return f"That is {figure}: {used:,} of the {size:,} rows are rows{scope}."
    if query.function == "distinct" and query.measure:
        return f"There are {figure} different values of {query.measure.name} in the {plural(used, 'row')}{scope}."
    if query.function == "sum" and query.measure and used == 1:
        return f"{query.measure.name} is {figure}{scope}."
    return f"The {_subject(query)} is {figure}{scope}."


def _grouped(query: Query, key: str, figures: list[tuple[str, str]], scope: str) -> str:
    said = some([f"{name} ({figure})" for name, figure in figures])
    if not query.order:
        return f"The {_subject(query)} for each {key}{scope}: {said}."
    return f"{said} {'have' if figures[1:] else 'has'} the {query.order} {_subject(query)}{scope}."


def _picked(query: Query, picked: list[int], scope: str) -> str:
    shown, measure = query.shown, query.measure
    if shown is None or not any(shown.cells[index] for index in picked):
        raise Unsure
    cells = [shorten(shown.cells[index], CELL_CHARS) or "(empty)" for index in picked]
    if measure and query.order in ("highest", "lowest"):
        said = some(
            [f"{measure.cells[index]} ({shown.name}: {cell})" for index, cell in zip(picked, cells, strict=True)]
        )
        return f"The {query.order} {measure.name} is {said}{scope}."
    said = some(list(dict.fromkeys(cells)))
    if query.order in ("after", "before"):
        return f"{shown.name} is {said} in the row {query.order} the one{scope}."
    if query.order:
        basis = measure.name if measure else "the order of the rows"
        return f"The {query.order} {shown.name} is {said}{scope}, going by {basis}."
    return f"{shown.name} is {said}{f' in the {len(picked):,} rows' if picked[1:] else ''}{scope}."


def some(items: list[str]) -> str:
    return listed([*items[:SAID_VALUES], f"{len(items) - SAID_VALUES:,} more"] if items[SAID_VALUES:] else items)


def _note(query: Query, table: Table, used: list[int]) -> str:
    start = table.rows[0].passage.label.rstrip(":.")
    parts = [f"Worked out from the {plural(len(table.rows), 'row')} of the table that starts in {start}."]
    omitted = [plural(len(table.totals), "total row")] if table.totals else []
    if (measure := query.measure) and (unread := sum(measure.values[index] is None for index in used)):
        omitted.append(f"{plural(unread, 'row')} without a usable {measure.name}")
    return " ".join([*query.assumed, *parts, *([f"Left out: {listed(omitted)}."] if omitted else [])])
