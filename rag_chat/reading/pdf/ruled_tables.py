"""Tables whose cells are boxed in by rules."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from rag_chat.reading.pdf.page import Page, Rect, Run, around, into_lines
from rag_chat.reading.pdf.table import Cell, Table, heads, holds_figure, is_figure

TOUCH = 3  # points by which rules may miss each other
HEADER_REACH = 25  # points above the top rule
MOST_RULES = 1500
LONGEST_CELL = 1500  # characters; more is a frame round a part of the page
MOST_HEADER_ROWS = 4


def ruled_tables(page: Page) -> Iterator[Table]:
    """Each run is in one table at most. Inner grids come first, so that a frame does not swallow them."""
    runs = page.runs
    for grid in sorted(_grids(page.rules), key=lambda grid: around(grid).width * around(grid).height):
        area = around(grid)
        if max(rule.height for rule in grid) < area.height / 2:  # the edges of shaded stripes
            continue
        grid += (band for band in page.bands if area.holds(band) and abs(band.width - area.width) < 2 * TOUCH)
        if table := _table(_cells([run for run in runs if area.holds(run)], grid, area)):
            above = area._replace(top=area.top - HEADER_REACH, bottom=area.top)
            if not table.headers and len(table.edges) > 2 and sum(map(above.holds, runs)) >= len(table.edges) - 1:
                continue  # its headers stand outside the rules, where only alignment ties them to the columns
            runs = [run for run in runs if not area.holds(run)]
            yield table


def _grids(rules: Sequence[Rect]) -> Iterator[list[Rect]]:
    """Groups of rules that touch."""
    across, down = [rule for rule in rules if rule.width], [rule for rule in rules if not rule.width]
    if len(across) < 2 or not down or len(rules) > MOST_RULES:
        return
    a, d = np.array(across)[:, None], np.array(down)[None]
    touch = ((a[..., :2] - TOUCH <= d[..., 2:]) & (d[..., :2] - TOUCH <= a[..., 2:])).all(axis=2)
    left = touch.any(axis=1)
    while left.any():
        group = np.arange(len(across)) == left.argmax()
        while (grown := touch[:, touch[group].any(axis=0)].any(axis=1)).sum() > group.sum():
            group = grown
        left &= ~group
        yield [across[i] for i in np.flatnonzero(group)] + [down[i] for i in np.flatnonzero(touch[group].any(axis=0))]


def _cells(runs: Sequence[Run], grid: Sequence[Rect], area: Rect) -> dict[Rect, Cell]:
    """The runs, by the nearest rules on their four sides."""
    across, down = [rule for rule in grid if rule.width], [rule for rule in grid if not rule.width]
    cells: dict[Rect, Cell] = {}
    for line in into_lines(runs):
        for run in line:
            x, y = (run.left + run.right) / 2, run.middle
            xs = [area.left, *sorted(rule.left for rule in down if rule.top <= y <= rule.bottom), area.right + 1]
            ys = [area.top, *sorted(rule.top for rule in across if rule.left <= x <= rule.right), area.bottom + 1]
            column, row = bisect(xs, x), bisect(ys, y)
            cells.setdefault(Rect(xs[column - 1], ys[row - 1], xs[column], ys[row]), []).append(run)
    return cells


def _table(cells: dict[Rect, Cell]) -> Table | None:
    lefts, tops = _distinct([box.left for box in cells]), _distinct([box.top for box in cells])
    if len(lefts) < 2 or len(tops) < 2 or any(map(_is_more_than_a_cell, cells.values())):
        return None
    rows: list[list[Cell]] = [[[] for _ in lefts] for _ in tops]
    for box, cell in cells.items():
        for row in range(bisect(tops, box.top) - 1, bisect(tops, box.bottom - TOUCH)):
            for column in range(bisect(lefts, box.left) - 1, bisect(lefts, box.right - TOUCH)):
                rows[row][column] = cell
    placed = {id(cell) for row in rows for cell in row}
    if any(id(cell) not in placed for cell in cells.values()):  # cells overlap, as in a chart
        return None
    if any(_holds_several_rows(row, len(rows)) for row in rows):
        return None
    count = _header_rows(rows)
    if not heads(rows[:count], rows[count:], set_off=True):
        count = 0
    return Table(rows[:count], rows[count:], lefts, ruled=True)


def _header_rows(rows: Sequence[Sequence[Cell]]) -> int:
    """The first row, and those that subdivide its cells."""
    for count, (row, below) in enumerate(pairwise(rows[: MOST_HEADER_ROWS + 1]), 1):
        divided = any(a is b and c is not d for (a, b), (c, d) in zip(pairwise(row), pairwise(below), strict=True))
        if not divided or any(holds_figure(cell) for cell in below[1:]):
            return count
    return 1


def _is_more_than_a_cell(cell: Cell) -> bool:
    """Whether it has columns of its own, or a page's worth of text."""
    apart = [(a, b) for a, b in pairwise(cell) if b.left - a.right > a.size and len(a.text) > 3]
    columns = sum(is_figure(b.text) for _, b in apart) > 1 or len(apart) > max(3, len(cell) / 6)
    return columns or sum(len(run.text) for run in cell) > LONGEST_CELL


def _holds_several_rows(row: Sequence[Cell], rows: int) -> bool:
    """Whether rules were left out between rows, which shows as cells with the same number of separate lines."""
    stacks = [into_lines(cell) for cell in {id(cell): cell for cell in row if cell}.values()]
    level = [stack for stack in stacks[1:] if len(stack) == len(stacks[0]) > 1]
    if any(all(is_figure(line[-1].text) for line in stack) for stack in level):
        return True
    return rows <= 3 and len(level) == len(stacks) - 1 > 0 and len(stacks[0]) > 3


def _distinct(places: list[float]) -> list[float]:
    distinct: list[float] = []
    for place in sorted(places):
        if not distinct or place - distinct[-1] > TOUCH:
            distinct.append(place)
    return distinct
