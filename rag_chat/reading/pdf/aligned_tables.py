"""Tables that only the alignment of their cells shows. The body is found first, and then the headers above it."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from rag_chat.reading.pdf.column_headers import Span, header_rows, nearest, offset, overlapped
from rag_chat.reading.pdf.headings import LARGER
from rag_chat.reading.pdf.page import Line, Rect, around
from rag_chat.reading.pdf.paragraphs import BULLET, whole
from rag_chat.reading.pdf.table import MOST_HEADER_LINES, Table, heads, is_bold, is_figure, is_year
from rag_chat.reading.pdf.table_rows import WRAP_GAP, into_rows, rule_between

# In font sizes.
WIDEST_ROW_GAP = 2.6
JUMP = 0.4  # more space than any between the rows so far, which may start another table
HEADER_GAP = 1.8  # before any rows show how far apart they are
OUT_OF_LINE = 0.7
NARROWEST_GAP = 1  # somewhere in a table; justified prose has gaps nearly as wide

MOSTLY_LEVEL = 0.75  # of the rows
MOST_LABEL_LINES = 6  # in a row, with nothing beside them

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
        before = _BEFORE_FIGURE.fullmatch(last.text) and not _AFTER_FIGURE.fullmatch(run.text)
        after = _AFTER_FIGURE.fullmatch(run.text) and run.left - last.right < 2 * run.size and last.text != "$"
        if bullet or before or after or run.left - last.right < 0.3 * run.size:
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
        off_centre = abs(line[0].left + line[0].right - columns[0][0] - columns[-1][1]) / 2
        title = len(line) == 1 and len(columns) > 2 and off_centre < line[0].size and lines[start][0].text[0].isalpha()
        return not (straddles or title or is_label(line) or _has_figures(line))

    def reaches(at: int) -> bool:
        return at > floor and not _apart(lines[at - 1], lines[at])

    body = start
    while reaches(body) and start - body < MOST_LABEL_LINES and is_label(lines[body - 1]):
        body -= 1
    top = body
    while reaches(top) and body - top < MOST_HEADER_LINES and is_header(lines[top - 1]):
        top -= 1
    named = [line for line in lines[top:body] if len(line) == len(columns) and not is_year(line[-1].text)]
    if len(named) > 1 and is_bold([named[0]]) and not is_bold([named[-1]]):  # rows of words under the true header
        return None
    if top < body and lines[body - 1][0].left < columns[0][0] - 2 * lines[start][0].size:
        columns.insert(0, (lines[body - 1][0].left, min(lines[body - 1][0].right, columns[0][0] - 1)))
    rows, headers = into_rows(lines[body:stop], columns, rules), header_rows(lines[top:body], columns, rules)
    edges = [left for left, _ in columns]
    if heads(headers, rows, set_off=False):
        return top, stop, Table(headers, rows, edges)
    return (start, stop, Table([], into_rows(lines[start:stop], columns, rules), edges)) if top == body else None


def _table_of_words(lines: Sequence[Line], start: int, rules: Sequence[Rect]) -> tuple[int, int, Table] | None:
    stop, columns = _body(lines, start, figures=False)
    inside = lines[start:stop]
    wide = sum(any(b.left - a.right > NARROWEST_GAP * a.size for a, b in pairwise(line)) for line in inside)
    if len(columns) < 2 or wide < 2 or sum(line[0].text.endswith(":") for line in inside) >= wide / 2:
        return None
    shared = [line for line in inside if len(line) > 1]
    if sum(map(_is_level, shared)) < MOSTLY_LEVEL * len(shared):  # panels side by side
        return None
    rows, edges = into_rows(inside, columns, rules), [left for left, _ in columns]
    count = 1
    while count < min(len(rows) - 1, 3) and is_bold(rows[count]) and is_bold(rows[0]) and not rows[count - 1][0]:
        count += 1
    ruled = [rule_between(around([*chain(*a)]), around([*chain(*b)]), rules) for a, b in pairwise(rows[: count + 1])]
    if heads(rows[:count], rows[count:], set_off=any(ruled)):
        return start, stop, Table(rows[:count], rows[count:], edges)
    return start, stop, Table([], rows, edges)


def _body(lines: Sequence[Line], start: int, figures: bool) -> tuple[int, list[Span]]:
    """Where the rows from `start` end, and the columns that they share."""
    first = lines[start]
    columns = _widened([], first)
    stop, widest = start + 1, 0.0
    for at in range(start + 1, len(lines)):
        line = lines[at]
        if _apart(lines[at - 1], line) or line[0].size > LARGER * first[0].size or at - stop >= MOST_LABEL_LINES:
            break
        if any(len(overlapped(run, columns)) > 1 for run in line):
            if figures and len(line) == 1 and line[0].right < columns[-1][0]:  # a long label, or a note under a row
                continue
            break
        gap = _gap(lines[at - 1], line)
        jumps = at > start + 1 and gap > widest + JUMP
        if len(line) == 1 and line[0].left < columns[0][1]:  # a label, which counts only if more rows follow
            if not (at == stop and line[0].text[0].islower() and gap < WRAP_GAP):
                continue
        elif (figures and _heads_more_figures(line, first, set_apart=jumps or at > stop)) or (
            not figures
            and ((jumps if at > start + 2 else gap > HEADER_GAP) or not _fits(line, lines[start:stop], columns))
        ):
            break
        widened = _widened(columns, line)
        if len(widened) < len(columns):
            break
        columns, stop, widest = widened, at + 1, max(widest, gap)
    return stop, columns


def _heads_more_figures(line: Line, first: Line, set_apart: bool) -> bool:
    """Whether the line is the header of a new table, to whose rows the present headers would not apply."""
    if _has_figures(line):
        return False
    dated = any(is_year(run.text) for run in line)
    over_figures = any(overlapped(run, [(a.left, a.right) for a in first if is_figure(a.text)]) for run in line)
    unlabelled = line[0].left > first[0].right
    return (dated and len(line) == 1) or (over_figures and (set_apart or dated or unlabelled or line[-1].bold))


def _fits(line: Line, above: Sequence[Line], columns: Sequence[Span]) -> bool:
    """Whether a line of words is one more row: a cell to a column, each in line with one above, and no new header."""
    places = [nearest(run, columns) for run in line]
    if len(set(places)) < len(line) or (len(above) > 1 and is_bold([line]) and not is_bold([above[-1]])):
        return False
    recent = [other for row in above[1:][-MOST_HEADER_LINES:] for other in row]
    for run, place in zip(line, places, strict=True):
        left, right = columns[place]
        others = [other for other in recent if left <= other.left < right]
        if place and others and min(offset(run, other) for other in others) > OUT_OF_LINE * run.size:
            return False
    return True


def _widened(columns: Sequence[Span], line: Line) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*columns, *((run.left, run.right) for run in line)]):
        if merged and left < merged[-1][1]:
            merged[-1] = merged[-1][0], max(right, merged[-1][1])
        else:
            merged.append((left, right))
    return merged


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
    return _gap(above, below) > WIDEST_ROW_GAP


def _gap(above: Line, below: Line) -> float:
    return (below[0].top - above[0].bottom) / below[0].size
