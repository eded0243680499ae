"""Arabic and Hebrew in the order in which they are read. A PDF stores them as they are drawn."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from rag_chat.reading.pdf.page import Run

_LETTERS = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"  # without the Arabic digits
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")
_LEFT_TO_RIGHT = re.compile(f"[^\\W\\d_{_LETTERS}]")
# Over the classes R, L, N (digit), "." (within numbers), "%", "$" and " " (any other): what keeps its drawn order.
_LEFT_ISLAND = re.compile(r"L(?:[LN.%$ ]*[LN])?|\$?N(?:\.?N)*%?")
_RIGHT_ISLAND = re.compile(r"R(?:[RN.%$ ]*R)?")
SPACE = 0.12  # in font sizes: joined letters touch, and a space is about 0.25


def reads_leftwards(runs: Iterable[Run]) -> bool:
    text = "".join(run.text for run in runs)
    return bool(RIGHT_TO_LEFT.search(text)) and _mostly_right_to_left(text)


def logical_order(text: str, edges: Sequence[Sequence[float]], size: float) -> str:
    """A line from its characters, in any order, and the left and right edges of each."""
    glyphs = []
    for (left, right), group in groupby(zip(text, edges, strict=True), key=lambda pair: tuple(pair[1])):
        # The letters of a ligature share one box, and PDFium has reversed them along with their word.
        letters = "".join(letter for letter, _ in group).strip()
        if letters:
            glyphs.append((left, right, letters[::-1] if RIGHT_TO_LEFT.match(letters) else letters))
    drawn: list[str] = []
    reached = float("inf")
    for left, right, letters in sorted(glyphs, key=lambda glyph: glyph[0] + glyph[1]):
        if left - reached > SPACE * size:
            drawn.append(" ")
        reached = max(reached, right) if drawn else right
        drawn.append(letters)
    if _mostly_right_to_left(text):
        return _brackets_mended("".join(_leftwards(drawn)))
    for island in _RIGHT_ISLAND.finditer(_classes(drawn)):
        drawn[island.start() : island.end()] = _leftwards(drawn[island.start() : island.end()])
    return "".join(drawn)


def _leftwards(drawn: list[str]) -> list[str]:
    for island in _LEFT_ISLAND.finditer(_classes(drawn)):
        drawn[island.start() : island.end()] = drawn[island.start() : island.end()][::-1]
    return drawn[::-1]


def _brackets_mended(line: str) -> str:
    """Some fonts name a mirrored bracket by its shape and others by its meaning, so go by where it stands."""
    backwards = len(re.findall(r"(?<!\S)[)\]]|[(\[](?![^\s.,،])", line))
    forwards = len(re.findall(r"(?<!\S)[(\[]|[)\]](?![^\s.,،])", line))
    return line.translate(str.maketrans("()[]", ")(][")) if backwards > forwards else line


def _classes(drawn: Sequence[str]) -> str:
    return "".join(map(_class, drawn))


def _class(glyph: str) -> str:
    if RIGHT_TO_LEFT.match(glyph):
        return "R"
    if glyph[0].isalnum():
        return "N" if glyph[0].isdigit() else "L"
    return "." if glyph in ".,:/-٫٬" else "%" if glyph in "%٪" else "$" if glyph in "$€£₪" else " "


def _mostly_right_to_left(text: str) -> bool:
    # Twice, as these scripts leave out vowels, and quote Latin names far more often than the other way round.
    return 2 * len(RIGHT_TO_LEFT.findall(text)) > len(_LEFT_TO_RIGHT.findall(text))
