"""Adds the evidence of keywords, vectors and the reranker into one score.

Scores are added rather than ranks, so that a clear winner in one search is not pulled level with the near ties of
another. Each signal counts twice: for the passage, and at its best anywhere in the passage's document. The history
mostly counts in the second way, because a conversation stays with a document and moves on from a passage.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rag_chat.core.records import Message, Passage, Source

Scores = Mapping[int, float]
Row = NDArray[np.float64]

NONE: Scores = MappingProxyType({})
STRONG_BM25 = 12.0  # a best match that is weaker than this is not scaled up to look like a strong one
HISTORY_MESSAGES = 6
MESSAGE_CHARS = 400


class Signals(NamedTuple):
    """Each is by passage id."""

    keywords: Scores
    meaning: Scores
    recent_keywords: Scores = NONE
    older_keywords: Scores = NONE
    meaning_in_context: Scores = NONE


# Rounded from a listwise logistic fit on the tune halves of squad, doc2dial, mtrag, scifact and library.
_OF_PASSAGE, _OF_DOCUMENT, _OF_RERANKER = (1.3, 3.3, 0.3, 0.3, 1.5), (1.4, 3.5, 2.0, 2.9, 3.5), 0.55
WEIGHTS = (*_OF_PASSAGE, *_OF_DOCUMENT, _OF_RERANKER)


class Probes(NamedTuple):
    """The texts that are searched for."""

    asked: tuple[str, ...]  # as rewritten and as typed, so a poor rewrite cannot lose what the user's words would find
    recent: str = ""
    older: str = ""

    @property
    def embedded(self) -> list[str]:
        return [*self.asked, *([f"{self.asked[-1]} {self.recent}"] if self.recent else [])]


class Candidate(NamedTuple):
    passage: Passage
    row: Row  # its signals, in the order of the weights
    relevance: float
    bonus: float


def ranked(candidates: Sequence[Candidate], weights: Sequence[float]) -> list[Source]:
    sources = (Source(c.passage, c.relevance, score=float(c.row @ weights) + c.bonus) for c in candidates)
    return sorted(sources, key=lambda source: -source.score)


def probes_for(query: str, as_typed: str, history: Sequence[Message] = ()) -> Probes:
    latest_first = [(message.query or message.content)[:MESSAGE_CHARS] for message in reversed(history)]
    recent, older = " ".join(latest_first[:2]), " ".join(latest_first[2:HISTORY_MESSAGES])
    return Probes(tuple(dict.fromkeys([query, as_typed])), recent.strip(), older.strip())


def keyword_signal(*searches: Scores) -> dict[int, float]:
    return _mean([(bm25, 0.0, max([STRONG_BM25, *bm25.values()])) for bm25 in searches])


def meaning_signal(*searches: Scores) -> dict[int, float]:
    """A passage that is not listed is at most as close as the last that is."""
    return _mean([(cosines, min(cosines.values(), default=0.0), 1.0) for cosines in searches])


def strongest(one: Signals, other: Signals) -> Signals:
    pairs = zip(one, other, strict=True)
    return Signals(
        *({**first, **{id_: max(s, first.get(id_, 0)) for id_, s in second.items()}} for first, second in pairs)
    )


def ids_in(signals: Signals) -> list[int]:
    return sorted(set().union(*signals))


def rows_of(signals: Signals, ids: Sequence[int], document_of: Mapping[int, str]) -> Row:
    """A row for each id, in the order of the weights. The reranker's column is left at zero."""
    own = np.array([[signal.get(id_, 0.0) for id_ in ids] for signal in signals]).T
    _, groups = np.unique([document_of.get(id_, "") for id_ in ids], return_inverse=True)
    best = np.zeros_like(own)
    np.maximum.at(best, groups, own)
    return np.hstack([own, best[groups], np.zeros((len(ids), 1))])


def as_asked(signals: Signals) -> dict[int, float]:
    """Scores from the question alone."""
    keywords, meaning = (_OF_PASSAGE[place] + _OF_DOCUMENT[place] for place in range(2))
    ids = {*signals.keywords, *signals.meaning}
    return {id_: keywords * signals.keywords.get(id_, 0) + meaning * signals.meaning.get(id_, 0) for id_ in ids}


def best_first(scores: Scores) -> list[int]:
    return sorted(scores, key=lambda passage_id: (-scores[passage_id], passage_id))


def _mean(searches: Sequence[tuple[Scores, float, float]]) -> dict[int, float]:
    """Takes each search with its floor and its scale."""
    mean: dict[int, float] = {}
    for scores, floor, scale in searches:
        for id_, score in scores.items():
            mean[id_] = mean.get(id_, 0.0) + (score - floor) / scale / len(searches)
    return mean
