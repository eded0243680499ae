"""Lines into paragraphs, keeping the line breaks that the author meant."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rag_chat.reading.pdf.page import Line, Run

# All in font sizes.
PARAGRAPH_GAP = 0.35  # more space than the usual between lines ends a paragraph
WIDEST_LEADING = 1.4  # the space between double-spaced lines
INDENT = 0.8
NARROWEST_PROSE = 12  # about five words; narrower stacks of lines are addresses, labels and the like
RAGGED_EDGE = 2  # how far short of the margin a line may stop when the next word might just have fitted
SIZE_CHANGE = 0.1

BULLET = re.compile(r"(?:[•◦▪■●○‣►▶✓✔➢❖·*–-]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|\[\d{1,3}\])(?: |$)|[•●▪]")
_LABEL = re.compile(r"[^\W\d][^:.,;]{0,30}:(?: |$)")
_LEADER = re.compile(r"(?:\. ?){4}")
_SENTENCE_END = re.compile(r"[.!?:。؟][\"'”’)]?$")

# A line, and whether it runs on into the next.
Paragraph = list[tuple[Line, bool]]


def into_paragraphs(lines: Sequence[Line]) -> Iterator[Paragraph]:
    """The lines are those of one column, from the top."""
    wholes = [whole(line) for line in lines]
    gaps = sorted(below.top - above.bottom for above, below in pairwise(wholes))
    leading = gaps[len(gaps) // 4] if gaps else 0
    paragraph: Paragraph = []
    for index, (above, below) in enumerate(pairwise(wholes)):
        usual = min(max(leading, 0.2 * above.size), WIDEST_LEADING * above.size)
        apart = below.top - above.bottom > usual + PARAGRAPH_GAP * above.size
        nearby = wholes[max(index - 3, 0) : index + 4]
        wraps = not apart and _wraps(above, below, nearby, first=not paragraph)
        wraps = wraps and not _has_cells(lines[index]) and not _has_cells(lines[index + 1])
        paragraph.append((lines[index], wraps))
        after_prose = len(paragraph) > 1 and paragraph[-2][1]
        if not wraps and (apart or after_prose or BULLET.match(below.text) or _other_style(above, below)):
            if not apart and _is_figure_and_label(above, below):
                continue
            yield paragraph
            paragraph = []
    if lines:
        yield [*paragraph, (lines[-1], False)]


def whole(line: Line) -> Run:
    """The line as one run, in the style of its longest."""
    if len(line) == 1:
        return line[0]
    return max(line, key=lambda run: len(run.text))._replace(
        text=" ".join(run.text for run in line),
        left=min(run.left for run in line),
        right=max(run.right for run in line),
    )


def continues(above: Run, below: Run) -> bool:
    """Whether a sentence plainly goes on from one line to the other."""
    return below.text[0].islower() and not _SENTENCE_END.search(above.text) and not BULLET.match(below.text)


def _wraps(above: Run, below: Run, nearby: Sequence[Run], first: bool) -> bool:
    size = above.size
    if abs(size - below.size) > SIZE_CHANGE * size or _LEADER.search(above.text):
        return False
    width = max(run.right for run in nearby) - min(run.left for run in nearby)
    if continues(above, below) and not _LABEL.match(below.text) and above.text[-1] != ";":
        if above.width > max(width / 2, NARROWEST_PROSE * size) or above.text[-1] == "-":
            return True
    ended = _SENTENCE_END.search(above.text)
    if above.bold != below.bold or above.width < NARROWEST_PROSE * size:
        return False
    if BULLET.match(below.text) and (ended or not below.text[0].isalnum() or BULLET.match(above.text)):
        return False
    if _LABEL.match(below.text) and (ended or _LABEL.match(above.text)):
        return False
    if ended and not first and below.left - above.left > INDENT * size:
        return False
    next_word = below.width * (len(below.text.split(" ", 1)[0]) + 1) / len(below.text)
    room = max(run.right for run in nearby) - above.right
    return room < min(next_word, 8 * size) + (0 if ended else RAGGED_EDGE * size)


def _has_cells(line: Line) -> bool:
    """Whether the line has a gap too wide for justified text, other than after its bullet."""
    return any(b.left - a.right > 2 * a.size and not BULLET.fullmatch(a.text) for a, b in pairwise(line))


def _other_style(above: Run, below: Run) -> bool:
    return above.bold != below.bold or abs(above.size - below.size) > SIZE_CHANGE * above.size


def _is_figure_and_label(above: Run, below: Run) -> bool:
    """A big number with its caption, as in a brochure."""
    big = max(above, below, key=lambda run: run.size)
    return above.size != below.size and len(big.text) < 16 and bool(re.match(r"[^\w\s]{0,2}\d[\d,.]*\S*$", big.text))
