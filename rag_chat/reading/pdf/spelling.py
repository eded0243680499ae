"""Undoing what typesetting did to words: ligatures, loose accents and hyphens at line ends."""

import re
import unicodedata
from collections.abc import Iterable

_LIGATURES = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]+")  # also Arabic letter shapes and CJK radicals
_UNPRINTED = re.compile("[\x00-\x1f\x7f-\x9f\xad\u200b\ufeff\uffff]")
_LOST_LETTERS = re.compile("(?<=[A-Za-z])[\x00-\x1f](?=[a-z])|(?<!\\S)[\x0b-\x1f](?=[a-z]{2})")  # see ligatures.py
_TICK_BOXES = str.maketrans("\uf0fe\uf0fd\uf078\uf0a8\uf06f\uf0fc", "☑☒☒☐☐✓")  # as Wingdings has them
_SYMBOL_BULLET = re.compile("^[\ue000-\uf8ff](?= |$)")  # dingbat fonts use private code points
_FRACTION = re.compile("([⁰¹²³⁴-⁹]+) ?[⁄/] ?(?=[0-9])")  # its numerator is raised, but is no power
_ACCENTS = {"´": "\u0301", "¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "¸": "\u0327", "ˇ": "\u030c", "˚": "\u030a"}
_LOOSE_ACCENT = re.compile(f"(?<=[a-zA-Z])([{''.join(_ACCENTS)}])([aeiouıcnAEIOU])")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")  # Thai, Lao, Chinese and Japanese
_BROKEN_WORD = re.compile(r"([^\W\d_]+)[-\u2010]$")
_FIRST_WORD = re.compile(r"[^\W\d_]*")
_PUNCTUATION = ".,;:!?()[]\"'“”‘’«»"
_SHORTEST_PART = 4  # shorter words, such as "in" and "for", are as often syllables


def clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = re.sub("[\x02\ufffe\xad]$", "-", text).replace("\ufffe", "-")
    text = _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = _FRACTION.sub(lambda found: f" {unicodedata.normalize('NFKC', found[1])}/", text)
    text = _LOOSE_ACCENT.sub(lambda found: found[2].replace("ı", "i") + _ACCENTS[found[1]], text)
    text = _LOST_LETTERS.sub("\ufffd", re.sub("[\t\r\n]", " ", text)).translate(_TICK_BOXES)
    text = _SYMBOL_BULLET.sub("•", _UNPRINTED.sub("", " ".join(text.split())))
    return unicodedata.normalize("NFC", re.sub("^•(?=\\S)", "• ", text)).strip()


class Speller:
    """Joins wrapped lines. The document's own words tell a hyphen that belongs from one that the line's end made."""

    def __init__(self, lines: Iterable[str]) -> None:
        words: set[str] = set()
        broken = False
        for line in lines:
            words.update(line.split()[broken:])  # the tail of a broken word is not a word
            broken = line.endswith("-")
        self._words = {word.strip(_PUNCTUATION).lower() for word in words}

    def join(self, line: str, following: str) -> str:
        """The line as it should stand before the following one: with a space, as it is, or without its hyphen."""
        if _UNSPACED.match(line[-1]) and _UNSPACED.match(following):
            return line
        if line[-1] not in "-\u2010–—/" or line[-2:-1] in ("", " "):
            return line + " "
        broken, rest = _BROKEN_WORD.search(line[-40:]), _FIRST_WORD.match(following)
        if not broken or not rest or not rest[0]:
            return line
        head, tail = broken[1].lower(), rest[0].lower()
        if f"{head}-{tail}" in self._words:
            return line
        if head + tail in self._words:
            return line[:-1]
        if tail in ("and", "or", "und", "oder"):  # "short- and long-term"
            return line + " "
        if following[0].isupper() != broken[1].isupper() or "-" in line.rsplit(" ", 1)[-1][:-1]:
            return line
        if len(head) == 1 or following[len(tail) :].startswith("-"):  # "X-" before "ray", "state-" before "of-the-art"
            return line
        whole = all(len(part) >= _SHORTEST_PART and part in self._words for part in (head, tail))
        return line if whole else line[:-1]
