"""Adds the evidence of keywords, vectors and the reranker into one score.

Scores are added rather than ranks, so that a clear winner in one search is not pulled level with the near ties of
another. The weights are rounded from a listwise logistic fit on the tune halves of squad, doc2dial and mtrag.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rag_chat.core.records import Message

Scores = Mapping[int, float]

RERANKER_WEIGHT = (
    0.55  # for each logit. A new topic's passage gains more from it than the old topic's does from history
)
STRONG_BM25 = 12.0  # a best match that is weaker than this is not scaled up to look like a strong one
HISTORY_MESSAGES = 6
MESSAGE_CHARS = 400


@dataclass(frozen=True, slots=True)
class Probe:
    """A text to search for, and how much its keywords and its meaning count."""

    text: str
    keywords: float
    meaning: float


def question_probes(query: str, as_typed: str) -> list[Probe]:
    """Both forms count, so a poor rewrite cannot lose what the user's own words would find."""
    forms = list(dict.fromkeys([query, as_typed]))
    return [Probe(form, 2.4 / len(forms), 6.0 / len(forms)) for form in forms]


def history_probes(history: Sequence[Message]) -> list[Probe]:
    latest_first = [(message.query or message.content)[:MESSAGE_CHARS] for message in reversed(history)]
    recent, older = " ".join(latest_first[:2]), " ".join(latest_first[2:HISTORY_MESSAGES])
    return [probe for probe in (Probe(recent, 1.0, 2.5), Probe(older, 1.8, 1.5)) if probe.text.strip()]


def fuse(searches: Iterable[tuple[Probe, Scores, Scores]]) -> dict[int, float]:
    """Takes each probe with its BM25 scores and its cosines."""
    fused: dict[int, float] = defaultdict(float)
    for probe, bm25, cosines in searches:
        scale = max([STRONG_BM25, *bm25.values()])
        floor = min(cosines.values(), default=0.0)  # a passage that is not listed is at most this close
        for passage_id, score in bm25.items():
            fused[passage_id] += probe.keywords * score / scale
        for passage_id, cosine in cosines.items():
            fused[passage_id] += probe.meaning * (cosine - floor)
    return fused


def best_first(scores: Scores) -> list[int]:
    return sorted(scores, key=lambda passage_id: (-scores[passage_id], passage_id))
