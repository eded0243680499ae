"""Which paragraphs are headings, and at what level."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rag_chat.reading.pdf.page import Page, Run
from rag_chat.reading.pdf.paragraphs import BIG_FIGURE

LARGER = 1.15  # than the body text; less is within what one font differs from another
LARGER_IN_A_SCAN = 1.4  # OCR measures sizes roughly
SMALLER = 0.95
LONGEST = 140  # characters
LONGEST_BOLD = 90
MOST_LINES = 3
DEEPEST = 6

_NUMBERING = re.compile(r"^(?:chapter |section |appendix )?(\d{1,2}(?:\.\d{1,2})*|[a-z](?=\.))\.? ", re.IGNORECASE)
_NOT_A_HEADING = re.compile(r"^(?:[•(“\"]|(?:table|figure|fig\.|note:) ?\d)|[,;]$|@|://", re.IGNORECASE)


class Mark(NamedTuple):
    """What makes a paragraph a heading."""

    prominence: tuple[int, bool, int]  # size, capitals, and numbering that is less deep
    bookmark: int  # its level in the outline, or 0


class Headings:
    def __init__(self, pages: Sequence[Page], outline: Mapping[int, Mapping[str, int]]) -> None:
        self._body = body_size(pages)
        self._bold_stands_out = sum(len(run.text) * (1 if run.bold else -1) for page in pages for run in page.runs) < 0
        self._outline = {
            page: {_key(title): level for title, level in titles.items()} for page, titles in outline.items()
        }

    def mark(self, text: str, lines: Sequence[Run], page: Page) -> Mark | None:
        if len(text) > LONGEST or len(lines) > MOST_LINES or sum(map(str.isalpha, text)) < 2:
            return None
        size = min(line.size for line in lines)
        bookmark = self._outline.get(page.number, {}).get(_key(text), 0) if size >= self._body * SMALLER else 0
        if not bookmark and not self._stands_out(text, lines, size):
            return None
        numbering = _NUMBERING.match(text)
        return Mark((round(size), text.isupper(), -numbering[1].count(".") if numbering else 0), bookmark)

    def _stands_out(self, text: str, lines: Sequence[Run], size: float) -> bool:
        sentence = text.endswith((".", ":")) and len(text.split()) > 7
        if (
            sentence
            or _NOT_A_HEADING.search(text)
            or any(BIG_FIGURE.fullmatch(line.text) for line in lines)
            or sum(map(str.isalpha, text)) < len(text) / 2
        ):
            return False
        if size >= self._body * (LARGER_IN_A_SCAN if lines[0].drawn else LARGER):
            return True
        bold = self._bold_stands_out and all(line.bold for line in lines) and size >= self._body * SMALLER
        return bold and len(text) <= LONGEST_BOLD and ": " not in text and not text[0].islower()


def body_size(pages: Sequence[Page]) -> float:
    """The font size of the running text."""
    sizes: Counter[float] = Counter()
    for page in pages:
        for run in page.runs:
            sizes[run.size] += len(run.text)
    below = 0
    for size in sorted(sizes):
        below += sizes[size]
        if below >= sizes.total() * 0.6:  # above the middle, as notes and tables are smaller than the text
            return size
    return 0


def levels(marks: Iterable[Mark]) -> list[int]:
    """A level for each heading, in order: its bookmark's, or one below the last more prominent heading."""
    found = []
    above: list[tuple[Mark, int]] = []
    for mark in marks:
        while above and (
            above[-1][1] >= mark.bookmark if mark.bookmark else above[-1][0].prominence <= mark.prominence
        ):
            above.pop()
        level = mark.bookmark or (above[-1][1] + 1 if above else 1)
        above.append((mark, level))
        found.append(min(level, DEEPEST))
    return found


def _key(title: str) -> str:
    return re.sub(r"\W", "", _NUMBERING.sub("", title.strip())).casefold()
