"""Tables, as rows that each carry their headers. Every format's tables go through `table_blocks`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile, zip_longest
from typing import NamedTuple

from rag_chat.core.blocks import Block
from rag_chat.reading.headers import Cell, Row, count_preamble, find_header, is_label_list, starts_new_table
from rag_chat.reading.regions import one_by_one

MAX_SPAN = 1000  # HTML's own limit for a cell's width

_WORD = re.compile(r"\w")


class Span(NamedTuple):
    """A cell as documents store it: with the columns and rows that it covers."""

    text: str
    columns: int = 1
    rows: int = 1


def row_text(headers: Sequence[str], cells: Sequence[str]) -> str:
    """A row as "Header: value; Header: value". Empty cells are left out, and a cell with no header stands alone."""
    parts = []
    for header, cell in zip_longest(headers, cells, fillvalue=""):
        if value := " ".join(cell.split()):
            label = " ".join(header.split()).rstrip(": ")
            parts.append(f"{label}: {value}" if label else value)
    return "; ".join(parts)


def grid_row(texts: Iterable[str], number: int | None = None) -> Row:
    """A row with no merged cells."""
    return Row([Cell(column, column + 1, text) for column, text in enumerate(map(str.strip, texts)) if text], number)


def lay_out(rows: Iterable[Iterable[Span]]) -> Iterator[Row]:
    """Give each cell its columns, where the places that merged cells cover are left out, as in HTML.

    A cell that is merged downwards is repeated in each of its rows.
    """
    hanging: dict[int, tuple[Cell, int]] = {}  # by first column, with the last row that it covers
    for index, spans in enumerate(rows):
        hanging = {start: entry for start, entry in hanging.items() if entry[1] >= index}
        cells = [cell for cell, _ in hanging.values()]
        column = 0
        for span in spans:
            while column in hanging:
                column = hanging[column][0].end
            cell = Cell(column, column + min(max(span.columns, 1), MAX_SPAN), span.text.strip())
            cells.append(cell)
            if span.rows > 1:
                hanging[column] = cell, index + span.rows - 1
            column = cell.end
        yield Row(sorted(cell for cell in cells if cell.text))


def table_blocks(rows: Iterable[Row], *, header_rows: int | None = None, expect_header: bool = False) -> list[Block]:
    """The titles and rows of a table, or of several that are stacked with empty rows between them.

    `header_rows` is how many rows the file marks as the header, where it does. With `expect_header`, as on a sheet,
    even two columns of words have one; in a document those are more often labels and their values.
    """
    if header_rows is not None:
        return _marked_table(list(rows), header_rows)
    blocks: list[Block] = []
    for titles, body in _tables(one_by_one(rows) if expect_header else rows):
        start = count_preamble(body)
        preamble, body = body[:start], body[start:]
        header = find_header(body, expect_header)
        blocks += (Block(row.cells[0].text, row=row.number) for row in titles)
        blocks += _unlabelled(preamble)
        blocks += _labelled(header, body[len(header) :])
    return blocks


def _marked_table(rows: list[Row], header_rows: int) -> list[Block]:
    header, body = ([row for row in part if row.cells] for part in (rows[:header_rows], rows[header_rows:]))
    titles = list(takewhile(lambda row: len(row.cells) == 1 and row.cells[0].start == 0, header[:-1]))
    return [*(Block(row.cells[0].text) for row in titles), *_labelled(header[len(titles) :], body)]


def _tables(rows: Iterable[Row]) -> Iterator[tuple[list[Row], list[Row]]]:
    """Each table's titles and body. Empty rows end a table only when another one follows them."""
    titles: list[Row] = []
    body: list[Row] = []
    lone: list[Row] = []  # rows of one cell, which are titles if a table follows
    for filled, group in groupby(rows, key=lambda row: bool(row.cells)):
        if not filled:
            continue
        run = list(group)
        start = next((index for index, row in enumerate(run) if len(row.cells) > 1), len(run))
        lone += run[:start]
        if start == len(run):
            continue
        if body and not starts_new_table(run[start:], body, both_titled=bool(titles and lone)):
            body += lone + run[start:]
        else:
            yield titles, body
            titles, body = lone, run[start:]
        lone = []
    yield titles, body
    yield lone, []


def _unlabelled(rows: Sequence[Row]) -> Iterator[Block]:
    pairs = is_label_list(rows)
    for row in rows:
        texts = [cell.text for cell in row.cells]
        text = row_text(texts[:1], texts[1:]) if pairs and len(texts) == 2 else row_text((), texts)
        yield Block(text, "row", row=row.number)


def _labelled(header: Sequence[Row], rows: Sequence[Row]) -> list[Block]:
    if not header:
        return list(_unlabelled(rows))
    above: dict[tuple[int, int], tuple[str, frozenset[Cell]]] = {}
    blocks = []
    for row in rows:
        labels: list[str] = []
        texts: list[str] = []
        previous: frozenset[Cell] = frozenset()
        for start, end, text in row.cells:
            if (start, end) not in above:
                above[start, end] = _label(header, start, end)
            label, heads = above[start, end]
            if heads and heads == previous:  # "$" and "1,200" in two cells under one header
                texts[-1] += f" / {text}" if all(map(_WORD.search, (texts[-1], text))) else text
            else:
                stands_alone = len(row.cells) == 1 and (end - start > 1 or text.endswith("."))
                labels.append("" if stands_alone else label)
                texts.append(text)
            previous = heads
        blocks.append(Block(row_text(labels, texts), "row", row=row.number))
    # The header of an empty column would otherwise be lost.
    used = {cell for _, heads in above.values() for cell in heads}
    return [*_unlabelled([row for row in header if not used.issuperset(row.cells)]), *blocks]


def _label(header: Sequence[Row], start: int, end: int) -> tuple[str, frozenset[Cell]]:
    """The header's words above some columns, and the cells that they are in."""
    levels = [[cell for cell in row.cells if cell.start < end and start < cell.end] for row in header]
    words = dict.fromkeys(" / ".join(cell.text for cell in level if cell.text != "-") for level in levels if level)
    return " ".join(filter(None, words)), frozenset(cell for level in levels for cell in level)
