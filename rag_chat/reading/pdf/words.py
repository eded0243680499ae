"""The words of a text layer, measured. Only a word's first and last characters are, unless it looks odd."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rag_chat.reading.pdf.characters import Characters, Floats
from rag_chat.reading.pdf.page import Rect

# In line heights. A space is about 0.25, and rarely 0.7 in justified text; columns are seldom closer than that.
WIDE_GAP = 0.7
FIGURE_GAP = 0.4  # between two figures, which crowded tables set closer
NO_GAP = 0.1
OVERPRINT = -0.8  # further back than any kerning or accent
WIDEST_LETTERS = 0.62  # on average; a wider word may be several cells with no space between them
SUPERSCRIPT = 0.85

_SPACES = "\t\n\r \xa0\u2002\u2003\u3000"
_LINE_END_HYPHENS = "\x02\ufffe"  # PDFium's marks, after which it leaves out the line break
_DIGITS = "0123456789"
_CURRENCIES = "$€£¥"
_FIGURE_ENDS = _DIGITS + ")%—"
_FIGURE_STARTS = _DIGITS + _CURRENCIES + "(—"
_CLOSING = ",.;:%)"
_RAISED = str.maketrans("0123456789-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻")
_LEADER = re.compile(r"\.(?: ?\.){4,}")  # the dots that lead the eye to a page number or an amount

Ranges = NDArray[np.intp]  # where each word starts and ends in the text
Flags = NDArray[np.bool_]


def find_words(characters: Characters) -> Ranges:
    ink = ~_among(characters.codes, _SPACES)
    for leader in _LEADER.finditer(characters.text):
        ink[leader.start() : leader.end()] = False
    goes_on = ink[:-1] & ink[1:] & ~_among(characters.codes[:-1], _LINE_END_HYPHENS)
    inner = np.concatenate([[False], goes_on, [False]])[: len(ink) + 1]
    return np.column_stack([np.flatnonzero(ink & ~inner[:-1]), np.flatnonzero(ink & ~inner[1:]) + 1])


class Words:
    """The words that `turns` stand upright. `breaks` says, for each but the last, whether the next starts a new run."""

    def __init__(self, characters: Characters, ranges: Ranges, turns: int, rules: Sequence[Rect]) -> None:
        self._characters, self._turns = characters, turns
        self._measure(ranges)
        if len(cuts := self._hidden_gaps()):
            self._measure(np.sort(np.concatenate([ranges.ravel(), cuts, cuts])).reshape(-1, 2))
        starts, ends = self.ranges.T
        firsts, lasts = characters.codes[starts], characters.codes[ends - 1]
        gaps = _gaps(self.boxes, rules)
        figures = _among(lasts[:-1], _FIGURE_ENDS) & _among(firsts[1:], _FIGURE_STARTS)
        self.breaks: Flags = (gaps > np.where(figures, FIGURE_GAP, WIDE_GAP)) | (gaps < OVERPRINT)
        # A currency sign at the left edge of its cell belongs to the amount at the right edge.
        stranded = (_among(firsts, _CURRENCIES) & (ends - starts == 1))[1:-1] & self.breaks[1:] & np.isfinite(gaps[1:])
        self.breaks[:-1] |= stranded
        # Each has its space, but PDFium puts one wherever the font changes, even before a comma.
        self.texts = [characters.text[start:end] + " " for start, end in self.ranges.tolist()]
        raised = self._mark_superscripts(_among(lasts, _DIGITS))
        for word in np.flatnonzero((gaps < NO_GAP) & (_among(firsts[1:], _CLOSING) | raised[1:])).tolist():
            self.texts[word] = self.texts[word][:-1]

    def _measure(self, ranges: Ranges) -> None:
        self.ranges = ranges
        self._heads = self._characters.boxes(ranges[:, 0].tolist(), self._turns)
        self._tails = self._characters.boxes((ranges[:, 1] - 1).tolist(), self._turns)
        self.boxes = np.hstack(
            [np.minimum(self._heads, self._tails)[:, :2], np.maximum(self._heads, self._tails)[:, 2:]]
        )

    def _hidden_gaps(self) -> NDArray[np.intp]:
        """The characters that start a new word although no space comes before them."""
        lengths = self.ranges[:, 1] - self.ranges[:, 0]
        width, height = (self.boxes[:, 2:] - self.boxes[:, :2]).T
        wide = (width > WIDEST_LETTERS * height * lengths) & (lengths > 1)
        odd = self.ranges[wide | (height > 1.5 * (self._heads[:, 3] - self._heads[:, 1]))]
        indices = np.array([at for start, end in odd.tolist() for at in range(start, end)], np.intp)
        if not len(indices):
            return indices
        apart = _gaps(self._characters.boxes(indices.tolist(), self._turns), ()) > FIGURE_GAP
        return indices[1:][apart & ~np.isin(indices[1:], odd[:, 0])]

    def _mark_superscripts(self, ends_in_digit: Flags) -> Flags:
        """Write raised digits as such, or a footnote mark turns 750¹ into 7501. Says which words are wholly raised."""
        wholly = _is_raised(self._heads, np.roll(self._tails, 1, axis=0))
        for word in np.flatnonzero(wholly & ends_in_digit).tolist():
            self.texts[word] = self.texts[word].translate(_RAISED)
        for word in np.flatnonzero(ends_in_digit & _is_raised(self._tails, self._heads)).tolist():
            letters = self._characters.boxes(range(*self.ranges[word]), self._turns)
            cut = _is_raised(letters, letters[:1]).argmax()
            self.texts[word] = self.texts[word][:cut] + self.texts[word][cut:].translate(_RAISED)
        return wholly


def _gaps(boxes: Floats, rules: Sequence[Rect]) -> Floats:
    """From each box to the next, in line heights. It is infinite to another line, or across a rule."""
    left, top, right, bottom = boxes.T
    height = np.maximum(np.minimum((bottom - top)[1:], (bottom - top)[:-1]), 1)
    apart = np.minimum(bottom[1:], bottom[:-1]) - np.maximum(top[1:], top[:-1]) < height / 3
    near, far = np.minimum(right[1:], right[:-1]), np.maximum(left[1:], left[:-1])
    middle = (top + bottom)[1:] / 2
    for rule in rules:
        if not rule.width:
            apart |= (near - 1 < rule.left) & (rule.left < far + 1) & (rule.top < middle) & (middle < rule.bottom)
    return np.where(apart, np.inf, (far - near) / height)


def _is_raised(marks: Floats, bases: Floats) -> Flags:
    """Whether each mark is smaller than its base, after it, and lifted by a quarter to two thirds of a line."""
    height = np.maximum(bases[:, 3] - bases[:, 1], 1)
    lift = (bases[:, 3] - marks[:, 3]) / height
    smaller = marks[:, 3] - marks[:, 1] < SUPERSCRIPT * height
    return smaller & (lift > 1 / 4) & (lift < 2 / 3) & (marks[:, 0] > bases[:, 0])


def _among(codes: NDArray[np.uint32], characters: str) -> Flags:
    return _lookup(characters)[np.minimum(codes, 0xFFFF)]


@lru_cache
def _lookup(characters: str) -> Flags:
    return np.isin(np.arange(0x10000), [*map(ord, characters)])
