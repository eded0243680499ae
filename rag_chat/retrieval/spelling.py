"""Mends typing mistakes, from the documents' own words."""

import re
from collections.abc import Callable, Iterable

from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from rag_chat.core.text import STOP_WORDS, stems

MIN_LETTERS = 5  # a shorter word is one slip away from too many others
LONG_WORD = 10  # may have two slips
STEMS_TRIED = 3

_PLAIN_WORD = re.compile(rf"(?<![\w-])[A-Za-z][a-z]{{{MIN_LETTERS - 1},}}(?![\w-])")


def respell(
    query: str,
    is_word: Callable[[str], bool],
    terms: Callable[[str], list[str]],
    texts_with: Callable[[str], Iterable[str]],
) -> str:
    """Only what is neither a known word nor in the documents is changed: "Austria" must not become "Australia"."""

    def mend(found: re.Match[str]) -> str:
        typed = found[0].lower()
        if typed in STOP_WORDS or is_word(typed.removesuffix("s")) or is_word(typed) or any(texts_with(typed)):
            return found[0]
        slips = 2 if len(typed) >= LONG_WORD else 1
        # A stem is the start of its word, so it is compared with as much of what was typed.
        near = {
            term: OSA.distance(term, typed[: len(term) + 1]) for term in terms(typed[0]) if len(term) >= len(typed) - 5
        }
        near = {
            term: min(cost, OSA.distance(term, typed[: len(term)])) for term, cost in near.items() if cost <= slips + 1
        }
        likely = sorted(near, key=lambda term: 2 * near[term] - len(term))[:STEMS_TRIED]
        printed = {word for term in likely for text in texts_with(term) for word in re.findall(r"[^\W\d_]+", text)}
        matches = extract(typed, sorted(printed), scorer=OSA.distance, processor=str.lower, score_cutoff=slips)
        best = {word.lower(): word for word, cost, _ in matches if cost == matches[0][1]}
        if len(stems(" ".join(best))) != 1:  # nothing is near, or two words are
            return found[0]
        word: str = next(iter(best.values()))
        return word.lower() if found[0].islower() else word.capitalize()

    return _PLAIN_WORD.sub(mend, query)
