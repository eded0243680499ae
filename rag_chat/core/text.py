"""Sentences and words."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import regex
import sentencex
import Stemmer

Span = tuple[int, int]

STOP_WORDS = frozenset(
    """a about again all also am an and any are as at be because been being but by can could d did do does doing for
    from had has have having he her here hers him his how i if in into is it its just ll m may me might must my of
    on or our ours please re s shall she should so some such t than that the their theirs them then there these they
    this those to too us ve very was we were what whats when where which while who whom whose why will with would you
    your yours""".split()  # noqa: SIM905
)

NUMBER_WORDS = {
    word: str(value)
    for value, word in enumerate("two three four five six seven eight nine ten eleven twelve".split(), 2)  # noqa: SIM905
}

YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)")

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED_RUN = regex.compile(rf"[{_UNSPACED}ー]{{2,}}")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{2,3}(?!\d))")
_PHRASE = re.compile(r'"([^"]+)"|“([^”]+)”|(\b(?=[\w./-]*\d)\w+(?:[-./]\w+)+)')
_LINE = re.compile(r"[^\n]+")


def sentence_spans(text: str) -> list[Span]:
    """Each sentence without the space around it. A line break always ends one."""
    spans: list[Span] = []
    for line in _LINE.finditer(text):
        start = line.start()
        for found in sentencex.get_sentence_boundaries("en", line[0]):
            end = line.start() + found["end_index"]
            piece = text[start:end]
            if end == line.end() or any(map(str.isalpha, piece)):  # a list's "1." belongs to what follows
                if piece.strip():
                    spans.append((end - len(piece.lstrip()), start + len(piece.rstrip())))
                start = end
    return spans


def searchable(text: str) -> str:
    """Text as keyword search sees it. Scripts without spaces between words become overlapping pairs of characters."""
    text = _THOUSANDS.sub("", text)
    if text.isascii():
        return text
    return _UNSPACED_RUN.sub(
        lambda run: f" {' '.join(run[0][i : i + 2] for i in range(len(run[0]) - 1))} ",
        unicodedata.normalize("NFKC", text),
    )


def words(text: str) -> list[str]:
    return _WORD.findall(searchable(text).lower())


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def phrases(text: str) -> list[str]:
    """The words that must stand together: what is in quotation marks, and codes such as "A-113/b"."""
    found = (words("".join(groups)) for groups in _PHRASE.findall(text))
    return [" ".join(phrase) for phrase in found if len(phrase) > 1]


def stems(text: str) -> set[str]:
    """The content words of a text, with endings and accents removed."""
    return set(map(_stem, content_words(text)))


def matching_words(text: str, query: str) -> list[Span]:
    wanted = stems(query)
    return [word.span() for word in _WORD.finditer(text) if stems(word[0]) & wanted]


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    return str(Stemmer.Stemmer("english", 0).stemWord(unaccented(word)))  # one cannot be shared between threads


def unaccented(text: str) -> str:
    return text if text.isascii() else regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", text))


def folded(text: str) -> str:
    """Its words alone, without case or accents."""
    return " ".join(words(unaccented(text)))


def name_words(name: str) -> str:
    """A file's name as words: "AnnualReport_2021.pdf" gives "Annual Report 2021"."""
    stem = re.sub(r"\.\w{1,5}$", "", name)
    return " ".join(_WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", stem)))


def shorten(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else text[:limit].rsplit(" ", 1)[0] + "…"


def as_markdown_text(text: str) -> str:
    """One line that Markdown shows as it is written."""
    escaped = re.sub(r"[\\`*_\[\]<>$&~|#:@]|^[-+=]|(?<=www)\.", r"\\\g<0>", " ".join(text.split()), flags=re.IGNORECASE)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(items[:-1])} {joint} {items[-1]}" if items[1:] else "".join(items)


def is_latin(text: str) -> bool:
    """Whether most of its letters are in the Latin script."""
    return text.isascii() or 2 * len(regex.findall(r"\p{Latin}", text)) >= sum(map(str.isalpha, text))
