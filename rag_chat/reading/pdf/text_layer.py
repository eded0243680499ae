"""The words that a PDF page holds as text, gathered into runs."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rag_chat.reading.pdf.characters import Characters, Floats
from rag_chat.reading.pdf.page import Page, Rect, Run, turn, turned_size
from rag_chat.reading.pdf.spelling import clean

# In line heights. A space is about 0.25, and rarely 0.7 in justified text; columns are seldom closer than that.
WIDE_GAP = 0.7

_SPACES = [0x09, 0x0A, 0x0D, 0x20, 0xA0, 0x2002, 0x2003, 0x3000]
_LINE_END_HYPHENS = [0x02, 0xFFFE]  # PDFium's marks, after which it leaves out the line break
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|bx\d|-bd|,b$", re.IGNORECASE)


def read_text_layer(characters: Characters, number: int, rules: Sequence[Rect] = ()) -> Page:
    """The page with its runs and `rules`, which are given on the sheet, turned so that most words are upright."""
    sheet = characters.sheet
    words, boxes = _words(characters)
    directions = characters.turns(words[:, 0].tolist())
    upright = int(np.bincount(directions, words[:, 1] - words[:, 0]).argmax()) if len(words) else sheet.rotation
    page = Page(number, *turned_size(upright, sheet.width, sheet.height), (sheet.rotation - upright) % 4, [])
    page.rules = [sheet.turned(rule, upright) for rule in rules]
    for turns in set(directions.tolist()):
        chosen = directions == turns
        rules = page.rules if turns == upright else []
        runs = _runs(characters, words[chosen], characters.turned(boxes[chosen], turns), rules)
        if turns == upright:
            page.runs += runs
            continue
        size = turned_size(turns, sheet.width, sheet.height)
        for run in runs:
            page.runs.append(Run(run.text, *turn(Rect(*run[1:5]), upright - turns, *size), *run[5:8], sideways=True))
    return page


def _words(characters: Characters) -> tuple[NDArray[np.intp], Floats]:
    """The range and the box of each word on the sheet. Only its first and last characters are measured."""
    codes = np.frombuffer(characters.text.encode("utf-32-le", "surrogatepass"), np.uint32)
    ink = ~np.isin(codes, _SPACES, kind="sort")
    goes_on = ink[:-1] & ink[1:] & ~np.isin(codes[:-1], _LINE_END_HYPHENS, kind="sort")
    firsts, lasts = np.flatnonzero(ink & ~np.r_[False, goes_on]), np.flatnonzero(ink & ~np.r_[goes_on, False])
    first, last = characters.boxes(firsts.tolist()), characters.boxes(lasts.tolist())
    boxes = np.hstack([np.minimum(first, last)[:, :2], np.maximum(first, last)[:, 2:]])
    sheet = characters.sheet
    shown = (boxes[:, 2] > 0) & (boxes[:, 0] < sheet.width) & (boxes[:, 3] > 0) & (boxes[:, 1] < sheet.height)
    return np.column_stack([firsts, lasts + 1])[shown], boxes[shown]


def _runs(characters: Characters, words: NDArray[np.intp], boxes: Floats, rules: Sequence[Rect]) -> Iterator[Run]:
    starts, ends = words.T.tolist()
    lengths = (words[:, 1] - words[:, 0]).tolist()
    left, top, right, bottom = boxes.T.tolist()
    for first, stop in pairwise([0, *(np.flatnonzero(_breaks(boxes, rules)) + 1).tolist(), len(words)]):
        text = clean(" ".join([characters.text[starts[word] : ends[word]] for word in range(first, stop)]))
        if not text:
            continue
        # The longest word speaks for the run, and not a bullet, an initial or a footnote mark.
        longest = lengths.index(max(lengths[first:stop]), first, stop)
        sample, height = (starts[longest] + ends[longest]) // 2, bottom[longest] - top[longest]
        size = characters.size(sample)
        if not height / 3 < size < height * 2:  # bitmap fonts state any size
            size = max(height, 1)
        bold = all(_BOLD.search(characters.font(at)) for at in (sample, starts[first], starts[stop - 1]))
        middle, reach = (top[longest] + bottom[longest]) / 2, size * 0.55
        area = min(left[first:stop]), middle - reach, max(right[first:stop]), middle + reach
        yield Run(text, *area, round(size, 1), bold, starts[first])


def _breaks(boxes: Floats, rules: Sequence[Rect]) -> NDArray[np.bool_]:
    """For each word but the last, whether the next is on another line, far off, or beyond a rule."""
    left, top, right, bottom = boxes.T
    height = np.minimum((bottom - top)[1:], (bottom - top)[:-1])
    shared = np.minimum(bottom[1:], bottom[:-1]) - np.maximum(top[1:], top[:-1])
    near, far = np.minimum(right[1:], right[:-1]), np.maximum(left[1:], left[:-1])
    breaks: NDArray[np.bool_] = (shared < height / 2) | (far - near > WIDE_GAP * height)
    middle = (top + bottom)[1:] / 2
    for rule in rules:
        if rule.height > rule.width:
            breaks |= (near - 1 < rule.left) & (rule.right < far + 1) & (rule.top < middle) & (middle < rule.bottom)
    return breaks
