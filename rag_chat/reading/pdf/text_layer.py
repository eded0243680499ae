"""The words that a PDF page holds as text, gathered into runs."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rag_chat.reading.pdf.characters import Characters, Floats
from rag_chat.reading.pdf.page import REACH, Page, Rect, Run, turn, turned_size
from rag_chat.reading.pdf.right_to_left import RIGHT_TO_LEFT, logical_order
from rag_chat.reading.pdf.spelling import clean

# In line heights. A space is about 0.25, and rarely 0.7 in justified text; columns are seldom closer than that.
WIDE_GAP = 0.7
FIGURE_GAP = 0.4  # between two figures, which crowded tables set closer
NO_GAP = 0.1
SUPERSCRIPT = 0.85  # of the size of its word

_SPACES = "\t\n\r \xa0\u2002\u2003\u3000"
_LINE_END_HYPHENS = "\x02\ufffe"  # PDFium's marks, after which it leaves out the line break
_DIGITS = "0123456789"
_FIGURE_ENDS = _DIGITS + ")%—"
_FIGURE_STARTS = _DIGITS + "($€£—"
_CLOSING = ",.;:%)"
_RAISED = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_LEADER = re.compile(r"\.(?: ?\.){4,}")  # the dots that lead the eye to a page number or an amount
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|bx\d|-bd|,b$", re.IGNORECASE)


def read_text_layer(characters: Characters, number: int, rules: Sequence[Rect] = ()) -> Page:
    """The page with its runs and `rules`, which are given on the sheet, turned so that most words are upright."""
    sheet = characters.sheet
    words = _words(characters)
    directions = characters.turns(words[:, 0].tolist())
    upright = int(np.bincount(directions, words[:, 1] - words[:, 0]).argmax()) if len(words) else sheet.rotation
    page = Page(number, *turned_size(upright, sheet.width, sheet.height), (sheet.rotation - upright) % 4, [])
    page.rules = [sheet.turned(rule, upright) for rule in rules]
    for turns in set(directions.tolist()):
        runs = _runs(characters, words[directions == turns], turns, page.rules if turns == upright else [])
        if turns == upright:
            page.runs += runs
            continue
        size = turned_size(turns, sheet.width, sheet.height)
        for run in runs:
            page.runs.append(Run(run.text, *turn(Rect(*run[1:5]), upright - turns, *size), *run[5:8], sideways=True))
    return page


def _words(characters: Characters) -> NDArray[np.intp]:
    """Where each word starts and ends in the text."""
    ink = ~_among(characters.codes, _SPACES)
    for leader in _LEADER.finditer(characters.text):
        ink[leader.start() : leader.end()] = False
    goes_on = ink[:-1] & ink[1:] & ~_among(characters.codes[:-1], _LINE_END_HYPHENS)
    inner = np.concatenate([[False], goes_on, [False]])[: len(ink) + 1]
    return np.column_stack([np.flatnonzero(ink & ~inner[:-1]), np.flatnonzero(ink & ~inner[1:]) + 1])


def _runs(characters: Characters, words: NDArray[np.intp], turns: int, rules: Sequence[Rect]) -> Iterator[Run]:
    """The runs of the words that `turns` stand upright. Only a word's first and last characters are measured."""
    heads, tails = characters.boxes(words[:, 0].tolist(), turns), characters.boxes((words[:, 1] - 1).tolist(), turns)
    boxes = np.hstack([np.minimum(heads, tails)[:, :2], np.maximum(heads, tails)[:, 2:]])
    starts, ends = words.T.tolist()
    lengths = (words[:, 1] - words[:, 0]).tolist()
    left, top, right, bottom = boxes.T.tolist()
    before, after = characters.codes[words[:-1, 1] - 1], characters.codes[words[1:, 0]]
    gaps = _gaps(boxes, rules)
    breaks = gaps > np.where(_among(before, _FIGURE_ENDS) & _among(after, _FIGURE_STARTS), FIGURE_GAP, WIDE_GAP)
    texts = [characters.text[start:end] + " " for start, end in zip(starts, ends, strict=True)]
    raised = _mark_superscripts(characters, words, texts, (heads, tails), turns)
    # PDFium puts a space wherever the font changes, even before a comma.
    for word in np.flatnonzero((gaps < NO_GAP) & (_among(after, _CLOSING) | raised[1:])).tolist():
        texts[word] = texts[word][:-1]
    width, height = turned_size(turns, characters.sheet.width, characters.sheet.height)
    for first, stop in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(words)]):
        # The longest word speaks for the run, and not a bullet, an initial or a footnote mark.
        longest = lengths.index(max(lengths[first:stop]), first, stop)
        sample, tall = (starts[longest] + ends[longest] - 1) // 2, bottom[longest] - top[longest]
        size = characters.size(sample)
        if not tall / 3 < size < tall * 2:  # bitmap fonts state any size
            size = tall
        size = max(round(size, 1), 1)
        middle = (top[longest] + bottom[longest]) / 2
        area = Rect(min(left[first:stop]), middle - size * REACH, max(right[first:stop]), middle + size * REACH)
        text = "".join(texts[first:stop])
        if not text.isascii() and RIGHT_TO_LEFT.search(text):
            edges = characters.boxes(range(starts[first], ends[stop - 1]), turns)[:, ::2]
            text = logical_order(characters.text[starts[first] : ends[stop - 1]], edges.tolist(), size)
        if (text := clean(text.strip())) and area.right > 0 and area.left < width and 0 < middle < height:
            bold = all(_is_bold(characters.font(at)) for at in (sample, starts[first], starts[stop - 1]))
            yield Run(text, *area, size, bold, starts[first])


def _mark_superscripts(
    characters: Characters, words: NDArray[np.intp], texts: list[str], ends: tuple[Floats, Floats], turns: int
) -> NDArray[np.bool_]:
    """Write raised digits as such, or a footnote mark would turn 750¹ into 7501. Says which words are wholly raised."""
    heads, tails = ends
    digit = _among(characters.codes[words[:, 1] - 1], _DIGITS)
    wholly = digit & _is_raised(heads, np.roll(tails, 1, axis=0))
    for word in np.flatnonzero(wholly).tolist():
        texts[word] = texts[word].translate(_RAISED)
    for word in np.flatnonzero(digit & _is_raised(tails, heads)).tolist():
        cut = _is_raised(characters.boxes(range(*words[word]), turns), heads[word : word + 1]).argmax()
        texts[word] = texts[word][:cut] + texts[word][cut:].translate(_RAISED)
    return wholly


def _is_raised(marks: Floats, bases: Floats) -> NDArray[np.bool_]:
    height = bases[:, 3] - bases[:, 1]
    lift = (bases[:, 3] - marks[:, 3]) / np.maximum(height, 1)
    return (
        (marks[:, 3] - marks[:, 1] < SUPERSCRIPT * height) & (lift > 0.25) & (lift < 0.7) & (marks[:, 0] > bases[:, 0])
    )


def _among(codes: NDArray[np.uint32], characters: str) -> NDArray[np.bool_]:
    return _lookup(characters)[np.minimum(codes, 0xFFFF)]


@lru_cache
def _lookup(characters: str) -> NDArray[np.bool_]:
    return np.isin(np.arange(0x10000), [*map(ord, characters)])


@lru_cache(maxsize=256)
def _is_bold(font: bytes) -> bool:
    return bool(_BOLD.search(font))


def _gaps(boxes: Floats, rules: Sequence[Rect]) -> Floats:
    """From each word to the next, in line heights. It is infinite to another line, or across a rule."""
    left, top, right, bottom = boxes.T
    height = np.maximum(np.minimum((bottom - top)[1:], (bottom - top)[:-1]), 1)
    apart = np.minimum(bottom[1:], bottom[:-1]) - np.maximum(top[1:], top[:-1]) < height / 3
    near, far = np.minimum(right[1:], right[:-1]), np.maximum(left[1:], left[:-1])
    middle = (top + bottom)[1:] / 2
    for rule in rules:
        if not rule.width:
            apart |= (near - 1 < rule.left) & (rule.left < far + 1) & (rule.top < middle) & (middle < rule.bottom)
    return np.where(apart, np.inf, (far - near) / height)
