"""Finds the files that a question names, in full or by a company, product or year in their names."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from rag_chat.core.text import STOP_WORDS, YEAR, name_words, words

MAX_JOINED = 3  # "Bank of America" may be BANKOFAMERICA in a name
MIN_LETTERS = 3


@dataclass(frozen=True, slots=True)
class Named:
    document_ids: tuple[str, ...] = ()
    certain: bool = False  # a whole file name was given
    words: frozenset[str] = frozenset()  # that did the naming


def named_in(question: str, names: tuple[tuple[str, str], ...]) -> Named:
    lowered = question.casefold()
    if re.search(r"\w\.[a-z]\w{1,4}\b", lowered):
        whole = [
            (id_, name) for id_, name in names if re.search(rf"(?<![\w.-]){re.escape(name.casefold())}\b", lowered)
        ]
        if whole:
            return Named(tuple(id_ for id_, _ in whole), True, frozenset(words(" ".join(name for _, name in whole))))

    index = _index(names)
    years = {id_ for year in YEAR.findall(question) for id_ in index.get(year, ())}
    chosen: set[str] = set()
    used: set[str] = set()
    for key, parts in _proper_names(question).items():
        if 0 < len(index.get(key, ())) < len(names):
            # Every company that is named stays in, and a year chooses among one company's files.
            chosen |= (index[key] & years) or index[key]
            used.update(parts)
    return Named(tuple(sorted(chosen)), False, frozenset(used))


def _proper_names(question: str) -> dict[str, list[str]]:
    """Runs of words that start with a capital, joined up. The question's first word has one anyway."""
    tokens = re.findall(r"[^\W\d_]+", question)
    runs = (
        [token.lower() for token in tokens[start:end]]
        for start in range(1, len(tokens))
        for end in range(start + 1, min(start + MAX_JOINED, len(tokens)) + 1)
        if tokens[start][0].isupper() and tokens[end - 1][0].isupper()
    )
    return {"".join(run): run for run in runs}


@lru_cache(maxsize=4)
def _index(names: tuple[tuple[str, str], ...]) -> dict[str, set[str]]:
    index = defaultdict(set)
    for document_id, name in names:
        for word in words(name_words(name)):
            if word.isalpha() and len(word) >= MIN_LETTERS and word not in STOP_WORDS:
                index[word].add(document_id)
        for year in YEAR.findall(name):
            index[year].add(document_id)
    return dict(index)
