"""The words that a PDF page holds as text, gathered into runs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from rag_chat.reading.pdf.characters import Characters
from rag_chat.reading.pdf.garbage import is_unmapped
from rag_chat.reading.pdf.graphics import Graphics
from rag_chat.reading.pdf.page import REACH, Page, Run, as_drawn, turn, turned_size
from rag_chat.reading.pdf.right_to_left import RIGHT_TO_LEFT, logical_order
from rag_chat.reading.pdf.spelling import clean
from rag_chat.reading.pdf.words import Words, find_words

FEW_WORDS = 4

_BOLD = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|bx\d|-bd|,b$|t[bz]i?$", re.IGNORECASE)
_TYPED_RULE = re.compile(r"[-=_*─━]{5,}")


def read_text_layer(characters: Characters, number: int, graphics: Graphics) -> Page:
    """The page, turned so that most of its words are upright."""
    sheet = characters.sheet
    ranges = find_words(characters)
    directions = characters.turns(ranges[:, 0].tolist())
    upright = int(np.bincount(directions, ranges[:, 1] - ranges[:, 0]).argmax()) if len(ranges) else sheet.rotation
    page = Page(number, *turned_size(upright, sheet.width, sheet.height), (sheet.rotation - upright) % 4, [])
    page.rules = [sheet.turned(rule, upright) for rule in graphics.rules]
    page.bands = [sheet.turned(band, upright) for band in graphics.bands]
    page.pictures = [sheet.turned(picture, upright) for picture in graphics.pictures]
    printed: dict[str, Run] = {}
    for turns in set(directions.tolist()):
        words = Words(characters, ranges[directions == turns], turns, page.rules if turns == upright else ())
        for run in _runs(characters, words, turns):
            if turns != upright:
                area = turn(run.area, upright - turns, *turned_size(turns, sheet.width, sheet.height))
                run = Run(run.text, *area, run.size, run.bold, run.order, sideways=True)
            if run.right < 0 or run.left > page.width or not 0 < run.middle < page.height:
                continue  # cropped off
            twin = printed.get(run.text)
            if twin and abs(twin.left - run.left) + abs(twin.top - run.top) < run.size / 3:
                continue  # printed twice, for a shadow or for weight
            printed[run.text] = run
            if not run.text:
                page.unmapped.append(run.area)
            elif not _TYPED_RULE.fullmatch(run.text):
                page.runs.append(run)
    if len(ranges) and characters.is_invisible(int(ranges[len(ranges) // 2, 0])):  # laid over a scan by some other OCR
        page.runs = as_drawn(page.runs)
    return page


def _runs(characters: Characters, words: Words, turns: int) -> Iterator[Run]:
    """A run whose font does not say which letters it draws has no text."""
    starts, ends = words.ranges.T.tolist()
    lengths = (words.ranges[:, 1] - words.ranges[:, 0]).tolist()
    left, top, right, _ = words.boxes.T.tolist()
    heights = (words.boxes[:, 3] - words.boxes[:, 1]).tolist()
    for first, stop in pairwise([0, *(np.flatnonzero(words.breaks) + 1).tolist(), len(starts)]):
        # One word speaks for the run, and it must not be a bullet, an initial, a footnote mark or a bit of code.
        if stop - first > FEW_WORDS:
            usual = sorted(range(first, stop), key=heights.__getitem__)[(stop - first) // 2]
        else:
            usual = max(range(first, stop), key=lengths.__getitem__)
        sample, height = (starts[usual] + ends[usual] - 1) // 2, heights[usual]
        size = characters.size(sample)
        size = max(round(size if height / 3 < size < height * 2 else height, 1), 1)  # bitmap fonts state any size
        middle = top[usual] + height / 2
        area = min(left[first:stop]), middle - size * REACH, max(right[first:stop]), middle + size * REACH
        text = "".join(words.texts[first:stop]).rstrip(" ")
        if not text.isascii() and RIGHT_TO_LEFT.search(text):
            edges = characters.boxes(range(starts[first], ends[stop - 1]), turns)[:, ::2]
            text = logical_order(characters.text[starts[first] : ends[stop - 1]], edges.tolist(), size)
        if is_unmapped(text):
            yield Run("", *area, size)
        elif text := clean(text):
            bold = all(_is_bold(characters.font(at)) for at in (sample, starts[first], starts[stop - 1]))
            yield Run(text, *area, size, bold, starts[first])


@lru_cache(maxsize=256)
def _is_bold(font: bytes) -> bool:
    return bool(_BOLD.search(font))
