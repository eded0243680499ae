"""Reading order: a page cut into columns, without cutting its tables."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise

from rag_chat.reading.pdf.page import Line, Run, into_lines
from rag_chat.reading.pdf.right_to_left import reads_leftwards
from rag_chat.reading.pdf.table import is_figure

# In font sizes.
NARROWEST_GUTTER = 0.6
NARROWEST_COLUMN = 9
SECTION_GAP = 0.7
BAND_GAP = 2  # white across the whole page, which may separate one layout from another

FEWEST_PROSE_LINES = 3
MOST_CROSSINGS = 6  # layout programs write the frames of a page in any order, but a table crosses in every row
LINES_A_CROSSING = 5
LONGEST_PANEL = 8  # more short lines than in an address, all level with their neighbours, are a table
DEEPEST = 12


def into_columns(runs: Sequence[Run], depth: int = 0) -> list[list[Line]]:
    """The parts of the page in reading order, each as lines from the top."""
    lines = into_lines(runs)
    gutters = list(_gutters(lines)) if depth < DEEPEST else []
    sections = _sections(lines) if gutters else []
    splits = ((stretch, gutter) for gutter in gutters for stretch in _stretches(lines, sections, gutter))
    stretch, gutter = max(splits, key=lambda split: len(split[0]), default=(range(0), 0.0))
    if not stretch:
        return [lines] if lines else []
    left, right = _sides(lines[stretch.start : stretch.stop], gutter)
    sides = [right, left] if reads_leftwards(_flat(left + right)) else [left, right]
    parts = [lines[: stretch.start], *sides, lines[stretch.stop :]]
    return [column for part in parts for column in into_columns(_flat(part), depth + 1)]


def _sections(lines: Sequence[Line]) -> list[int]:
    """A number for each line, which rises at a gap where all above was written before all below."""
    latest = list(accumulate((max(run.order for run in line) for line in lines), max))
    earliest = list(accumulate((min(run.order for run in line) for line in reversed(lines)), min))[::-1]
    starts = (
        latest[at - 1] < earliest[at] and _far_apart(lines[at - 1], lines[at], SECTION_GAP)
        for at in range(1, len(lines))
    )
    return list(accumulate(starts, initial=0))


def _gutters(lines: Sequence[Line]) -> Iterator[float]:
    """Few places across the page that between them pass through every gap between neighbouring runs."""
    pairs = [pair for line in lines for pair in pairwise(line)]
    for above, below in pairwise(lines):  # columns need not share baselines
        if below[0].top < above[0].bottom:
            pairs += [(above[-1], below[0]), (below[-1], above[0])]
    groups: list[list[tuple[Run, Run]]] = []  # of gaps that have some place in common
    for a, b in sorted(pairs, key=lambda pair: pair[1].left):
        if b.left - a.right > NARROWEST_GUTTER * a.size:
            if not groups or a.right >= groups[-1][0][1].left:
                groups.append([])
            groups[-1].append((a, b))
    for group in groups:
        start, end, usual = max(a.right for a, _ in group), group[0][1].left, group[len(group) // 2][1]
        # Short of where the right column usually starts, as quotation marks hang out of it and scans are ragged.
        yield (inset := usual.left - usual.size / 2)
        if not start < inset < end:
            yield (start + end) / 2


def _stretches(lines: Sequence[Line], sections: Sequence[int], gutter: float) -> Iterator[range]:
    """The ranges of lines that are two columns, one on each side of the gutter."""
    crossed = [any(run.left < gutter < run.right for run in line) for line in lines]
    for (blocked, _), group in groupby(range(len(lines)), key=lambda at: (crossed[at], sections[at])):
        indices = list(group)
        if blocked or len(indices) < 2:
            continue
        start, stop = indices[0], indices[-1] + 1
        while stop < len(lines) and stop - start > 2 and _leads_into(lines[stop - 1], lines[stop], gutter):
            stop -= 1
        cuts = [at for at in range(start + 1, stop) if _far_apart(lines[at - 1], lines[at])]
        if cuts and cuts[0] == start + 1 == 1:  # a running head belongs to neither column
            start = cuts.pop(0)
        if stop - start > 2 and len(lines[stop - 1]) == 1 and _far_apart(lines[stop - 2], lines[stop - 1], SECTION_GAP):
            stop -= 1  # nor does a lone line under them: a foot, or the next heading
            cuts = [at for at in cuts if at < stop]
        if whole := _as_columns(lines, range(start, stop), gutter):
            yield whole
        elif cuts:
            yield from (_as_columns(lines, range(*band), gutter) for band in pairwise([start, *cuts, stop]))


def _as_columns(lines: Sequence[Line], stretch: range, gutter: float) -> range:
    """The part of the stretch that is columns, which is empty if it is a table or one flow of text."""
    inside = lines[stretch.start : stretch.stop]
    left, right = _sides(inside, gutter)
    if min(len(left), len(right)) < 2 or left[0][0].top > right[-1][0].bottom or right[0][0].top > left[-1][0].bottom:
        return range(0)
    written = [run.left > gutter for run in sorted(_flat(inside), key=lambda run: run.order)]
    crossings = sum(a != b for a, b in pairwise(written))
    prose = _is_prose([line[-1] for line in left]), _is_prose([line[0] for line in right])
    if all(prose):
        if not left[0][0].drawn and MOST_CROSSINGS < crossings < min(len(left), len(right)):  # written cell by cell
            return range(0)
    elif (
        crossings > max(2, min(len(left), len(right)) // LINES_A_CROSSING)
        or _pairs_up(inside, gutter)
        or (not any(prose) and _heads_figures(lines, stretch))
    ):
        return range(0)
    # What was written after the right column and lies below it, such as the next heading, follows both.
    stop, last = stretch.stop, max(run.order for run in _flat(right))
    while last and lines[stop - 1][0].order > last > left[0][0].order and lines[stop - 1][-1].left < gutter:
        stop -= 1
    return range(stretch.start, stop)


def _is_prose(runs: Sequence[Run]) -> bool:
    widths = sorted(run.width for run in runs)
    full = [run for run in runs if run.width > max(0.8 * widths[len(widths) * 3 // 4], NARROWEST_COLUMN * run.size)]
    running = sum(run.text[0].isalpha() and not run.text[0].isupper() for run in full if run.text)
    return len(full) >= max(FEWEST_PROSE_LINES, len(runs) / 3) and running >= len(full) / 3


def _pairs_up(lines: Sequence[Line], gutter: float) -> bool:
    """Whether what is right of the gutter are the values of what is left of it, though written later."""
    pairs = [(a, b) for line in lines for a, b in pairwise(line) if a.left < gutter <= b.left]
    if len(pairs) < 0.7 * sum(line[-1].left >= gutter for line in lines):
        return False
    if len({round(b.size) for _, b in pairs}) > 2:  # display type
        return False
    if len(pairs) > LONGEST_PANEL and all(b.width < NARROWEST_COLUMN * b.size for _, b in pairs):
        return True
    return sum(a.text.endswith(":") or is_figure(b.text) or len(a.text) < 5 for a, b in pairs) > len(pairs) / 2


def _heads_figures(lines: Sequence[Line], stretch: range) -> bool:
    """Whether the stretch is the head of a table: its cells, too, are written one after another."""
    for at in range(stretch.stop - 1, min(stretch.stop + LONGEST_PANEL, len(lines))):
        if len(stretch) > 2 * LONGEST_PANEL or (at >= stretch.stop and _far_apart(lines[at - 1], lines[at])):
            break
        if sum(is_figure(run.text) for run in lines[at]) > 1:
            return True
    return False


def _leads_into(line: Line, below: Line, gutter: float) -> bool:
    """Whether the line starts a paragraph that goes on across the gutter, and so is not the foot of a column."""
    wide = next((run for run in below if run.left < gutter < run.right), None)
    return wide is not None and any(
        wide.top - run.bottom < run.size / 2 and abs(wide.left - run.left) < 1 for run in line
    )


def _far_apart(above: Line, below: Line, gap: float = BAND_GAP) -> bool:
    return below[0].top - max(run.bottom for run in above) > gap * min(above[0].size, below[0].size)


def _sides(lines: Sequence[Line], gutter: float) -> tuple[list[Line], list[Line]]:
    left = [part for line in lines if (part := [run for run in line if run.left < gutter])]
    return left, [part for line in lines if (part := [run for run in line if run.left >= gutter])]


def _flat(lines: Sequence[Line]) -> list[Run]:
    return [run for line in lines for run in line]
