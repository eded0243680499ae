"""Lines into paragraphs, keeping the line breaks that the author meant."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rag_chat.reading.pdf.page import Line, Rect, Run, around
from rag_chat.reading.pdf.right_to_left import reads_leftwards

# All in font sizes.
PARAGRAPH_GAP = 0.35  # more space than the usual between lines ends a paragraph
USUAL_LEADING = 0.2
WIDEST_LEADING = 1.4  # the space between double-spaced lines
INDENT = 0.8
NARROWEST_PROSE = 12  # about five words; narrower stacks of lines are addresses, labels and the like
RAGGED_EDGE = 2  # how far short of the margin a line may stop when the next word might just have fitted
LONGEST_WORD = 8
SIZE_CHANGE = 0.1
BIG = 1.5  # a figure against its caption

CAPTION_LINES = 6
LONGEST_ENTRY = 36  # characters
FEWEST_LINES = 5  # from which to tell a column's line spacing

BULLET = re.compile(r"(?:[•◦▪■●○‣►▶✓✔➢❖·*–-]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|\[\d{1,3}\])(?: |$)|[•●▪]")
BIG_FIGURE = re.compile(r"[^\w\s]{0,2}\d[\d,.]*\S{0,3}(?: +[a-z]+)?")
_LABEL = re.compile(r"[^\W\d][^:.,;]{0,30}:(?: |$)")
_SENTENCE_END = re.compile(r"[.!?:。؟][\"'”’)]?$")

# A line, and whether it runs on into the next.
Paragraph = list[tuple[Run, bool]]


def into_paragraphs(lines: Sequence[Line]) -> Iterator[Paragraph]:
    """The lines are those of one column, from the top."""
    if not lines:
        return
    wholes = [whole(line) for line in lines]
    cells = [_has_cells(line) for line in lines]
    gaps = sorted(below.top - above.bottom for above, below in pairwise(wholes))
    leading = gaps[len(gaps) // 4] if gaps else 0
    column = around(wholes)
    paragraph: Paragraph = []
    for index, (above, below) in enumerate(pairwise(wholes)):
        usual = min(max(leading, USUAL_LEADING * above.size), WIDEST_LEADING * above.size)
        if len(lines) < FEWEST_LINES and _SENTENCE_END.search(above.text):
            usual = USUAL_LEADING * above.size
        apart = below.top - above.bottom > usual + PARAGRAPH_GAP * above.size
        in_prose = bool(paragraph) and paragraph[-1][1]
        wraps = not (apart or cells[index] or cells[index + 1])
        if wraps:
            # A quotation or an abstract has margins of its own, but a sentence alone on its line shows none.
            alone = not in_prose and _SENTENCE_END.search(above.text)
            wraps = _wraps(above, below, column if alone else around(wholes[max(index - 3, 0) : index + 4]), in_prose)
        paragraph.append((above, wraps))
        prose_ends = in_prose and (not _is_entry(above) or _SENTENCE_END.search(above.text))
        caption = len(paragraph) < CAPTION_LINES and _captions(paragraph[0][0], above, below)
        if (
            not wraps
            and not caption
            and (apart or prose_ends or BULLET.match(below.text) or _other_style(above, below))
        ):
            yield paragraph
            paragraph = []
    yield [*paragraph, (wholes[-1], False)]


def whole(line: Line) -> Run:
    """The line as one run, in the style of its longest."""
    if len(line) == 1:
        return line[0]
    return max(line, key=lambda run: len(run.text))._replace(
        text=" ".join(run.text for run in (line[::-1] if reads_leftwards(line) else line)),
        left=min(run.left for run in line),
        right=max(run.right for run in line),
    )


def continues(above: Run, below: Run) -> bool:
    """Whether a sentence plainly goes on from one line to the other."""
    return below.text[0].islower() and not _SENTENCE_END.search(above.text) and not BULLET.match(below.text)


def first_word_width(run: Run) -> float:
    return run.width * (len(run.text.split(" ", 1)[0]) + 1) / len(run.text)


def _wraps(above: Run, below: Run, margins: Rect, in_prose: bool) -> bool:
    size = above.size
    change = abs(size - below.size) / size
    long = above.text[-1] == "-" or (above.width > margins.width / 2 and above.text.count(" ") > 1)
    if long and continues(above, below) and not _LABEL.match(below.text) and above.text[-1] != ";":
        return change < 2 * SIZE_CHANGE
    ended = _SENTENCE_END.search(above.text)
    if change > SIZE_CHANGE or (above.bold != below.bold and not in_prose) or above.width < NARROWEST_PROSE * size:
        return False
    if _is_entry(above) and not (in_prose and ended):
        return False
    if BULLET.match(below.text) and (ended or not below.text[0].isalnum() or BULLET.match(above.text)):
        return False
    if _LABEL.match(below.text) and (ended or _LABEL.match(above.text)):
        return False
    if ended and in_prose and (below.left - above.left > INDENT * size or above.bold != below.bold):
        return False
    room = above.left - margins.left if reads_leftwards([above]) else margins.right - above.right
    return room < min(first_word_width(below), LONGEST_WORD * size) + (0 if ended else RAGGED_EDGE * size)


def _is_entry(line: Run) -> bool:
    """A short line that ends in a name or a number, as on a receipt or in an address."""
    last = line.text.rsplit(" ", 1)[-1]
    return len(line.text) < LONGEST_ENTRY and last.isascii() and not last.islower() and not last.endswith(",")


def _has_cells(line: Line) -> bool:
    """Whether the line has a gap too wide for justified text, other than after its bullet."""
    return any(b.left - a.right > 2 * a.size and not BULLET.fullmatch(a.text) for a, b in pairwise(line))


def _other_style(above: Run, below: Run) -> bool:
    return above.bold != below.bold or abs(above.size - below.size) > SIZE_CHANGE * above.size


def _captions(first: Run, above: Run, below: Run) -> bool:
    """Whether the line below belongs with a big figure, as in a brochure."""
    if below.top - above.bottom > max(above.size, below.size):
        return False
    if below.size > BIG * above.size:
        return first is above and len(above.text) < 40 and bool(BIG_FIGURE.fullmatch(below.text))
    return first.size > BIG * below.size and bool(BIG_FIGURE.fullmatch(first.text))
