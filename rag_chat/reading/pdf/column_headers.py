"""Which columns each header of a borderless table stands over."""

import re
from collections.abc import Sequence

from rag_chat.reading.pdf.page import Line, Rect, Run
from rag_chat.reading.pdf.table import Cell, is_year

OFF_CENTRE = 2  # font sizes by which a header may miss the middle of the columns that it spans

_UNITS = re.compile(r"\(.*\b(?:thousands|[mb]illions)\b.*\)", re.IGNORECASE)
_DAY = re.compile(r"\w+\.? \d\d?,")

Span = tuple[float, float]  # left and right


def overlapped(area: Run | Rect, columns: Sequence[Span]) -> list[int]:
    return [at for at, (left, right) in enumerate(columns) if area.left < right and left < area.right]


def header_rows(lines: Sequence[Line], columns: Sequence[Span], rules: Sequence[Rect]) -> list[list[Cell]]:
    """A row for each line. They are placed from the bottom, as what a header spans depends on those under it."""
    rows: list[list[Cell]] = []
    for line in reversed(lines):
        lowest = [next((cell[0].text for cell in column if cell), "") for column in zip(*rows, strict=True)]
        row: list[Cell] = [[] for _ in columns]
        if len(line) == 1 and _UNITS.fullmatch(line[0].text):  # for the whole table, wherever it is printed
            rows.append([line, *row[1:]])
            continue
        for run, spanned in zip(line, _spans(line, columns, rules, lowest[1:]), strict=True):
            for at in _wrapped_into(run, rows, columns, rules, only=len(line) == 1) or spanned:
                row[at].append(run)
        rows.append(row)
    return rows[::-1]


def _wrapped_into(
    run: Run, below: Sequence[list[Cell]], columns: Sequence[Span], rules: Sequence[Rect], only: bool
) -> list[int]:
    """The columns of the header that this is an earlier line of, if it is: close above, and in line with it."""
    under = [
        (at, other)
        for row in below
        for at, cell in enumerate(row)
        for other in cell
        if other.top - run.bottom < run.size / 2 and other.left < run.right and run.left < other.right
    ]
    if len({other for _, other in under}) != 1 or _underlined(run, columns, rules):
        return []
    other = under[0][1]
    in_line = offset(run, other) < run.size / 2
    alone = set(overlapped(run, columns)) <= {at for at, _ in under}
    # Over a year, only a day or another year is the same header; anything else heads several years.
    dated = is_year(run.text) or (is_year(other.text) and bool(_DAY.fullmatch(run.text)) and not only)
    return [at for at, _ in under] if in_line and alone and dated == is_year(other.text) else []


def _spans(line: Line, columns: Sequence[Span], rules: Sequence[Rect], below: Sequence[str]) -> list[list[int]]:
    spans = [overlapped(run, columns) or [nearest(run, columns)] for run in line]
    upper = [index for index, span in enumerate(spans) if span != [0]]
    if len(upper) >= len(columns) - 1:  # one header a column
        return [[nearest(run, columns)] for run in line]
    repeats = len(set(below)) < len(below) and all(below)
    groups = repeats or (below and all(map(is_year, below)))
    for place, index in enumerate(upper):
        run = line[index]
        others = {at for other, span in enumerate(spans) if other != index for at in span} | {0}
        underlined = _underlined(run, columns, rules)
        if underlined and not others.intersection(underlined):
            spans[index] = underlined
        elif groups and (equal := _equal_share(place, len(upper), below)) and set(spans[index]) <= set(equal):
            spans[index] = equal
        elif groups or len(spans[index]) > 1:
            if len(upper) > 1 and repeats and not is_year(run.text):  # a header that occurs once needs no group
                others |= {at for at, name in enumerate(below, 1) if below.count(name) == 1} - set(spans[index])
            spans[index] = _centred(run, columns, spans[index], others)
    return spans


def nearest(run: Run, columns: Sequence[Span]) -> int:
    """The column that the run overlaps most, or misses by least."""
    return max(range(len(columns)), key=lambda at: _shared(run, columns[at]))


def _shared(run: Run, column: Span) -> float:
    return min(run.right, column[1]) - max(run.left, column[0])


def _underlined(run: Run, columns: Sequence[Span], rules: Sequence[Rect]) -> list[int]:
    """The columns over which the header's own rule runs: one just under it, with it at the middle or at an end."""
    for rule in rules:
        under = run.middle < rule.top < run.bottom + run.size * 0.7
        if (
            under
            and rule.left - 3 < run.left
            and run.right < rule.right + 3
            and offset(run, rule) < OFF_CENTRE * run.size
        ):
            return overlapped(rule, columns)
    return []


def offset(run: Run, other: Run | Rect) -> float:
    """How far the two are from sharing a left edge, a right edge or a middle."""
    left, right = run.left - other.left, run.right - other.right
    return min(abs(left), abs(right), abs(left + right) / 2)


def _equal_share(place: int, count: int, below: Sequence[str]) -> list[int]:
    """The columns of one of `count` headers, if the headers under them come in as many like groups."""
    size, extra = divmod(len(below), count)
    if extra or list(below) != list(below[:size]) * count or len(set(below)) < size:
        return []
    return list(range(1 + place * size, 1 + (place + 1) * size))


def _centred(run: Run, columns: Sequence[Span], span: list[int], taken: set[int]) -> list[int]:
    """The widest range of free columns that has the header in its middle."""
    best = span
    for first in range(span[0], 0, -1):
        for last in range(span[-1], len(columns)):
            wider = list(range(first, last + 1))
            off = abs(columns[first][0] + columns[last][1] - run.left - run.right) / 2
            if len(wider) > len(best) and off < OFF_CENTRE * run.size and not taken.intersection(wider):
                best = wider
    return best
