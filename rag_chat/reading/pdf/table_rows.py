"""The lines of a borderless table as rows, with the lines of each wrapped cell brought together."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rag_chat.reading.pdf.column_headers import Span, nearest, overlapped
from rag_chat.reading.pdf.page import Line, Rect, around
from rag_chat.reading.pdf.paragraphs import first_word_width
from rag_chat.reading.pdf.table import Cell, holds_figure

# In font sizes.
WRAP_GAP = 0.55  # between the lines of one cell
PADDING = 0.25  # the least by which rows are further apart than such lines, where they are at all
OVERLAP = -0.3  # of a value centred beside a label of two lines

_UNFINISHED = re.compile(r"(?:[,/&-]|\b(?:and|of|to|for|in|from|on))$")


def into_rows(lines: Sequence[Line], columns: Sequence[Span], rules: Sequence[Rect]) -> list[list[Cell]]:
    gaps = [0, *(below[0].top - above[0].bottom for above, below in pairwise(lines))]
    spacing = sorted(gaps)[len(gaps) * 7 // 8]
    rows: list[list[Cell]] = []
    for index, line in enumerate(lines):
        row: list[Cell] = [[] for _ in columns]
        spanned = overlapped(line[0], columns)
        if len(line) == 1 and len(spanned) > 1 and spanned[0]:
            rows.append([line if at in spanned else [] for at in range(len(columns))])
            continue
        for run in line:
            row[0 if len(line) == 1 and 0 in spanned else nearest(run, columns)].append(run)
        gap = gaps[index] / line[0].size
        tighter = spacing - gaps[index] > PADDING * line[0].size
        wraps = rows and gap < WRAP_GAP and _goes_on(rows[-1], row, gap < OVERLAP, tighter, columns[1][0])
        if wraps and not rule_between(around(lines[index - 1]), around(line), rules):
            rows[-1] = [above + below for above, below in zip(rows[-1], row, strict=True)]
        else:
            rows.append(row)
    return rows


def _goes_on(row: Sequence[Cell], line: Sequence[Cell], overlaps: bool, tighter: bool, margin: float) -> bool:
    """Whether the line is more of the row above. `tighter` is than rows are spaced; labels wrap at `margin`."""
    if any(map(holds_figure, row[1:])) and any(map(holds_figure, line[1:])):
        return False
    if any(a is b for a, b in pairwise(row)):  # a note across columns
        return False
    if overlaps or (tighter and not row[0] and not any(map(holds_figure, row))):
        return True
    if row[0] and not any(row[1:]):  # a label, which heads a group or is too long for one line
        label = row[0][-1]
        if not line[0]:
            return not label.text.endswith(":")
        rest = line[0][0]
        full = label.right + first_word_width(rest) > margin and label.bold == rest.bold
        return bool(full or rest.text[0].islower() or _UNFINISHED.search(label.text)) and label.text[-1] != ":"
    if any(map(holds_figure, line[1:])):
        return False
    if not line[0]:
        return tighter or not all(line[1:]) or any(cell[0].text[0].islower() for cell in line if cell)
    return (line[0][0].text[0].islower() and (tighter or not all(line))) or (
        tighter and any(line[1:]) and not all(line)
    )


def rule_between(above: Rect, below: Rect, rules: Sequence[Rect]) -> bool:
    low, high = above.bottom - 3, below.top + 3
    return any(low < rule.top < high and rule.left < below.left + 3 < rule.right for rule in rules)
