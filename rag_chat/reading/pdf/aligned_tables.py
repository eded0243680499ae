"""Tables that only the alignment of their cells shows. The body is found first, and then the headers above it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rag_chat.reading.pdf.column_headers import Span, header_rows, nearest, overlapped
from rag_chat.reading.pdf.page import Line, Rect, around
from rag_chat.reading.pdf.paragraphs import BULLET, first_word_width, whole
from rag_chat.reading.pdf.table import MOST_HEADER_LINES, Cell, Table, heads, holds_figure, is_bold, is_figure, is_year

# In font sizes.
WIDEST_ROW_GAP = 2.6
WRAP_GAP = 0.55  # between the lines of one cell
NARROWEST_GAP = 1  # somewhere in a table; justified prose has gaps nearly as wide

MOSTLY = 0.75
MOST_LABEL_LINES = 4  # in a row, with nothing beside them

_UNFINISHED = re.compile(r"(?:[,/&-]|\b(?:and|of|to|for|in|from|on))$")
_BEFORE_FIGURE = re.compile(r"[A-Z]{0,3}[$€£¥₹₩]|\(")
_AFTER_FIGURE = re.compile(r"\)?%?\)?|\(\w\)|pts?|bps|[*†‡⁰¹²³⁴-⁹]+")


def split_tables(lines: Sequence[Line], rules: Sequence[Rect]) -> Iterator[Table | Sequence[Line]]:
    """One column of a page as its tables and the lines between them."""
    cells = [_as_cells(line) for line in lines]
    across = [rule for rule in rules if rule.width]
    done = start = 0
    while start < len(lines):
        found = _table_at(cells, start, done, across) if len(cells[start]) > 1 else None
        if not found:
            start += 1
            continue
        first, start, table = found
        yield lines[done:first]
        yield table
        done = start
    yield lines[done:]


def _as_cells(line: Line) -> Line:
    """The line with bullets, currency signs and closing brackets put back on what they belong to."""
    cells = line[:1]
    for run in line[1:]:
        last = cells[-1]
        bullet = len(cells) == 1 and BULLET.fullmatch(last.text) and not is_figure(run.text)
        after = _AFTER_FIGURE.fullmatch(run.text) and run.left - last.right < 2 * run.size
        if bullet or after or _BEFORE_FIGURE.fullmatch(last.text) or run.left - last.right < 0.3 * run.size:
            cells[-1] = whole([last, run])
        else:
            cells.append(run)
    return cells


def _table_at(lines: Sequence[Line], start: int, floor: int, rules: Sequence[Rect]) -> tuple[int, int, Table] | None:
    """The table that has a row or a header at `start`, with the range of its lines, which is not above `floor`."""
    ahead = range(start, min(start + MOST_HEADER_LINES + 1, len(lines)))
    for at in ahead:
        if at > start and (_apart(lines[at - 1], lines[at]) or _is_prose(lines[at], lines[start])):
            break
        if _has_figures(lines[at]):
            if found := _table_of_figures(lines, at, floor, rules):
                return found if found[0] <= start else None
            break
    return _table_of_words(lines, start, rules)


def _table_of_figures(
    lines: Sequence[Line], start: int, floor: int, rules: Sequence[Rect]
) -> tuple[int, int, Table] | None:
    stop, columns = _body(lines, start, figures=True)
    values = [run for line in lines[start:stop] for run in line if run.left > columns[0][1]]
    if len(columns) < 2 or sum(is_figure(run.text) for run in values) < len(values) / 2:
        return None

    def is_label(line: Line) -> bool:
        return len(line) == 1 and line[0].left < columns[0][1] and line[0].right < columns[1][0]

    def is_header(line: Line) -> bool:
        straddles = any(run.left < columns[0][1] - run.size and run.right > columns[1][0] for run in line)
        return not straddles and not is_label(line) and not _has_figures(line)

    def reaches(at: int) -> bool:
        return at > floor and not _apart(lines[at - 1], lines[at])

    body = start
    while reaches(body) and start - body < MOST_LABEL_LINES and is_label(lines[body - 1]):
        body -= 1
    top = body
    while reaches(top) and body - top < MOST_HEADER_LINES and is_header(lines[top - 1]):
        top -= 1
    if top < body and lines[body - 1][0].left < columns[0][0] - 2 * lines[start][0].size:
        columns.insert(0, (lines[body - 1][0].left, min(lines[body - 1][0].right, columns[0][0] - 1)))
    rows, headers = _rows(lines[body:stop], columns, rules), header_rows(lines[top:body], columns, rules)
    edges = [left for left, _ in columns]
    if heads(headers, rows, set_off=False):
        return top, stop, Table(headers, rows, edges)
    return (start, stop, Table([], _rows(lines[start:stop], columns, rules), edges)) if top == body else None


def _table_of_words(lines: Sequence[Line], start: int, rules: Sequence[Rect]) -> tuple[int, int, Table] | None:
    stop, columns = _body(lines, start, figures=False)
    inside = lines[start:stop]
    wide = sum(any(b.left - a.right > NARROWEST_GAP * a.size for a, b in pairwise(line)) for line in inside)
    if len(columns) < 2 or wide < 2 or sum(line[0].text.endswith(":") for line in inside) >= wide / 2:
        return None
    shared = [line for line in inside if len(line) > 1]
    if sum(map(_is_level, shared)) < MOSTLY * len(shared):  # panels side by side
        return None
    rows, edges = _rows(inside, columns, rules), [left for left, _ in columns]
    count = 1
    while count < min(len(rows) - 1, 3) and is_bold(rows[count]) and is_bold(rows[0]) and not rows[count - 1][0]:
        count += 1
    ruled = [_rule_between(around(sum(a, [])), around(sum(b, [])), rules) for a, b in pairwise(rows[: count + 1])]
    if heads(rows[:count], rows[count:], set_off=any(ruled)):
        return start, stop, Table(rows[:count], rows[count:], edges)
    return start, stop, Table([], rows, edges)


def _body(lines: Sequence[Line], start: int, figures: bool) -> tuple[int, list[Span]]:
    """Where the rows from `start` end, and the columns that they share."""
    columns = _widened([], lines[start])
    stop = start + 1
    for at in range(start + 1, len(lines)):
        line = lines[at]
        if _apart(lines[at - 1], line) or line[0].size > 1.15 * lines[start][0].size:
            break
        label = len(line) == 1 and line[0].left < columns[0][1]
        if at - stop >= MOST_LABEL_LINES:
            break
        if any(len(overlapped(run, columns)) > 1 for run in line):
            if figures and len(line) == 1 and line[0].right < columns[-1][0]:  # a long label, or a note under a row
                continue
            break
        if not label and _starts_another(line, lines[start], columns, figures, after_label=at > stop):
            break
        if label and not (at == stop and line[0].text[0].islower() and _close(lines[at - 1], line)):
            continue
        widened = _widened(columns, line)
        if len(widened) < len(columns):
            break
        columns, stop = widened, at + 1
    return stop, columns


def _starts_another(line: Line, first: Line, columns: Sequence[Span], figures: bool, after_label: bool) -> bool:
    """Whether the line is the header of a new table, to whose rows the present headers would not apply."""
    if _has_figures(line):
        return False
    if not figures:
        return after_label and len(line) > 1 and sum(not overlapped(run, columns) for run in line) > 0
    under_figures = [column for column, run in zip(_widened([], first), first, strict=False) if is_figure(run.text)]
    return any(overlapped(run, under_figures) for run in line) or (len(line) == 1 and is_year(line[0].text))


def _widened(columns: Sequence[Span], line: Line) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*columns, *((run.left, run.right) for run in line)]):
        if merged and left < merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


def _rows(lines: Sequence[Line], columns: Sequence[Span], rules: Sequence[Rect]) -> list[list[Cell]]:
    """The lines as rows, with the lines of wrapped cells brought together."""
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
        tighter = spacing - gaps[index] > 0.25 * line[0].size
        wraps = rows and gap < WRAP_GAP and _goes_on(rows[-1], row, gap < -0.3, tighter, columns[1][0])
        if wraps and not _rule_between(around(lines[index - 1]), around(line), rules):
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
    if overlaps:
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


def _rule_between(above: Rect, below: Rect, rules: Sequence[Rect]) -> bool:
    low, high = above.bottom - 3, below.top + 3
    return any(low < rule.top < high and rule.left < below.left + 3 < rule.right for rule in rules)


def _is_level(line: Line) -> bool:
    """Whether its runs share a baseline and a size, as the cells of a row do."""
    first = line[0]
    slack = first.size * (0.4 if first.drawn else 0.15)
    return all(abs(run.middle - first.middle) < slack and abs(run.size - first.size) < slack for run in line)


def _has_figures(line: Line) -> bool:
    return any(is_figure(run.text) for run in line[1:])


def _is_prose(line: Line, row: Line) -> bool:
    return len(line) == 1 and len(overlapped(line[0], _widened([], row))) > 1 and line[0].left <= row[0].left


def _apart(above: Line, below: Line) -> bool:
    return below[0].top - above[0].bottom > WIDEST_ROW_GAP * below[0].size


def _close(above: Line, below: Line) -> bool:
    return below[0].top - above[0].bottom < WRAP_GAP * below[0].size
