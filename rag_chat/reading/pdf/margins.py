"""Running heads, feet and page numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rag_chat.reading.pdf.headings import LARGER, body_size
from rag_chat.reading.pdf.page import Line, Page, into_lines
from rag_chat.reading.pdf.paragraphs import whole

MARGIN = 0.15  # of the page's height
MOST_LINES = 4
SET_APART = 0.6  # font sizes of space between the margin and the body
DRIFT = 6  # points by which a running head may move, as in a scan
MEMORY = 2  # pages: books alternate their heads
FURTHEST_NUMBER = 60  # from the physical page, for a number among words; further off, it may be an invoice's

_BARE_NUMBER = re.compile(
    r"\W*(?:(?:page|seite|página|p\.) ?)?(\d{1,4})(?: ?(?:of|/|von|de|sur) ?\d+)?\W*", re.IGNORECASE
)
_ROMAN = re.compile(r"[ivx]{1,5}")
_NUMBER = re.compile(r"(?<![\d.,/:$€£])\d{1,4}(?![\d,:%]|\.\d|/\d+/)")


def drop_margins(pages: Sequence[Page]) -> None:
    """Remove page numbers and running lines. The first of each running line is kept, outside the page's layout."""
    margins = [list(_margin_lines(page)) for page in pages]
    offsets = Counter(offset for page, lines in zip(pages, margins, strict=True) for offset in _offsets(page, lines))
    largest = body_size(pages) * LARGER
    seen: dict[str, tuple[Page, Line]] = {}
    dropped: set[int] = set()
    for page, lines in zip(pages, margins, strict=True):
        for line in lines:
            text = _text(line)
            if bare := _BARE_NUMBER.fullmatch(text):
                offset = int(bare[1]) - page.number
                dropped.update(map(id, line if offset == 0 or offsets[offset] > 1 else ()))
            elif _ROMAN.fullmatch(text):
                dropped.update(map(id, line))
            # Many cells are a table's header, and large type is a heading: each page needs its own.
            elif len(line) <= 2 + bool(_NUMBER.search(text)) and line[0].size <= largest:
                keys = list(_keys(text, page.number))
                for other, same in (seen[key] for key in keys if key in seen):
                    if 0 < page.number - other.number <= MEMORY and abs(same[0].top - line[0].top) < DRIFT:
                        if id(same[0]) not in dropped:
                            (other.heads if same[0].top < other.height / 2 else other.remarks).append(whole(same))
                        dropped.update(map(id, same + line))
                seen.update(dict.fromkeys(keys, (page, line)))
    for page in pages:
        page.runs = [run for run in page.runs if id(run) not in dropped]


def _margin_lines(page: Page) -> Iterator[Line]:
    lines = into_lines(run for run in page.runs if not run.sideways)
    for edge in lines[: MOST_LINES + 1], lines[: -MOST_LINES - 2 : -1]:
        count = 0
        for depth, (outer, inner) in enumerate(pairwise(edge), 1):
            # A page printed from a browser may end early, with its number straight after the text.
            inside = MARGIN < outer[0].middle / page.height < 1 - MARGIN
            if inside and not (depth == 1 and _BARE_NUMBER.fullmatch(_text(outer))):
                break
            if abs(inner[0].middle - outer[0].middle) > (1.1 + SET_APART) * outer[0].size:
                count = depth
        yield from edge[:count]


def _offsets(page: Page, lines: Sequence[Line]) -> set[int]:
    return {int(bare[1]) - page.number for line in lines if (bare := _BARE_NUMBER.fullmatch(_text(line)))}


def _keys(text: str, page: int) -> Iterator[str]:
    """The line as it is, and with each number that may count pages replaced by its distance from this page."""
    yield text
    for number in _NUMBER.finditer(text):
        if abs(offset := int(number[0]) - page) <= FURTHEST_NUMBER:
            yield f"{text[: number.start()]}\0{offset}\0{text[number.end() :]}"


def _text(line: Line) -> str:
    return " ".join(run.text for run in line)
