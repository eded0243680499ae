"""Which paragraphs are headings, and at what level."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from rag_chat.reading.pdf.page import Page, Run

LARGER = 1.15  # than the body text; less is within what one font differs from another
LONGEST = 140  # characters
LONGEST_BOLD = 90
MOST_LINES = 3
DEEPEST = 6

_NUMBERING = re.compile(r"^(?:chapter |section |appendix )?(\d{1,2}(?:\.\d{1,2})*|[a-z](?=\.))\.? ", re.IGNORECASE)
_NOT_A_HEADING = re.compile(r"^(?:[•(“\"]|(?:table|figure|fig\.|note:) ?\d)|[,;]$|(?:\. ?){4}|@|://", re.IGNORECASE)

Style = tuple[int, bool, int]  # larger sorts higher: size, capitals, and less deep numbering


class Headings:
    def __init__(self, pages: Sequence[Page], outline: Mapping[int, Mapping[str, int]]) -> None:
        sizes: Counter[float] = Counter()
        bold = 0
        for page in pages:
            for run in page.runs:
                sizes[run.size] += len(run.text)
                bold += run.bold * len(run.text)
        self._body = max(sizes, key=sizes.__getitem__, default=0)
        self._bold_stands_out = bold < sizes.total() / 2
        self._outline = {
            page: {_key(title): level for title, level in titles.items()} for page, titles in outline.items()
        }

    def bookmarked(self, text: str, page: int) -> int:
        """The level of the bookmark with this title, or 0."""
        return self._outline.get(page, {}).get(_key(text), 0) if len(text) <= LONGEST and _key(text) else 0

    def style(self, text: str, lines: Sequence[Run], page: Page) -> Style | None:
        """How prominent the paragraph is, if it looks like a heading."""
        if len(text) > LONGEST or len(lines) > MOST_LINES or _NOT_A_HEADING.search(text) or text[0].islower():
            return None
        if lines[0].sideways or sum(map(str.isalpha, text)) < max(len(text) / 2, 2):
            return None
        size = min(line.size for line in lines)
        sentence = text.endswith(".") and len(text.split()) > 7
        larger = size >= self._body * (LARGER + 0.25 * page.scanned)  # OCR measures sizes roughly
        bold = self._bold_stands_out and all(line.bold for line in lines) and size >= self._body * 0.95
        if sentence or not (larger or (bold and len(text) <= LONGEST_BOLD and ": " not in text)):
            return None
        numbering = _NUMBERING.match(text)
        return round(size), text.isupper(), -numbering[1].count(".") if numbering else 0


def levels(styles: Sequence[Style], bookmarked: Sequence[int]) -> list[int]:
    """A level for each heading, in order: its bookmark's, or one below the last more prominent heading."""
    found = []
    above: list[tuple[Style, int]] = []
    for style, level in zip(styles, bookmarked, strict=True):
        while above and (above[-1][1] >= level if level else above[-1][0] <= style):
            above.pop()
        level = level or (above[-1][1] + 1 if above else 1)
        above.append((style, level))
        found.append(min(level, DEEPEST))
    return found


def _key(title: str) -> str:
    return re.sub(r"\W", "", _NUMBERING.sub("", title.strip())).casefold()
