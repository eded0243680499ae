"""What users said of earlier answers, for when the same question comes back in the same or other words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rag_chat.core.records import Feedback, Source
from rag_chat.core.text import stems, words
from rag_chat.models import catalog
from rag_chat.models.encoder import Floats
from rag_chat.models.suite import Models

# Cosines between two questions. Nine rewordings in ten score above RELATED, and questions on other matters below it.
RELATED, LIKELY, CLOSE = 0.45, 0.7, 0.85
CONVINCING = 4.0  # a relevance. A passage that a user chose for this very question is given at least this

_PIVOTS = frozenset("not no never t who when where why how which".split())  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class Recalled:
    feedback: Feedback
    query: str  # that it was recalled for
    cosine: float

    @property
    def is_close(self) -> bool:
        return self.cosine >= CLOSE and _figures(self.query) == _figures(self.feedback.query)

    @property
    def is_same(self) -> bool:
        return _gist(self.query) == _gist(self.feedback.query)


class Marks:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._vectors: dict[str, Floats] = {}

    def recall(self, query: str, feedback: Sequence[Feedback]) -> list[Recalled]:
        """The feedback on questions like this one: the nearest first, and of those the latest."""
        if not feedback:
            return []
        texts = {query, *(given.query for given in feedback)}
        vectors = {text: vector for text, vector in self._vectors.items() if text in texts}
        if new := list(texts - vectors.keys()):
            vectors.update(zip(new, self._models.embed(catalog.EMBEDDER.name, new), strict=True))
        self._vectors = vectors
        recalled = (Recalled(given, query, float(vectors[given.query] @ vectors[query])) for given in feedback)
        related = (found for found in recalled if found.cosine >= RELATED)
        return sorted(related, key=lambda found: (-found.cosine, -found.feedback.id))


def reordered(sources: list[Source], marked: Sequence[tuple[Recalled, Source]]) -> list[Source]:
    """For a question that is only related, one chosen passage comes third, so that its own best keep their places."""
    verdicts: dict[int, tuple[Recalled, Source]] = {}
    for recalled, source in marked:
        verdicts.setdefault(source.passage.id, (recalled, source))
    wrong = {id_ for id_, (recalled, _) in verdicts.items() if recalled.feedback.kind == "wrong" and recalled.is_close}
    right = [(recalled, source) for recalled, source in verdicts.values() if recalled.feedback.kind == "right"]
    rest = [source for source in sources if source.passage.id not in wrong]
    top = max((source.score for source in sources), default=0.0)
    first = [
        replace(s, relevance=max(s.relevance, CONVINCING), score=top) for recalled, s in right if recalled.is_close
    ]
    in_doubt = all(source.relevance < CONVINCING for source in rest[:1])
    third = [source for recalled, source in right if in_doubt or recalled.cosine >= LIKELY]
    ordered: dict[int, Source] = {}
    for source in (*first, *rest[:2], *third[:1], *rest[2:]):
        ordered.setdefault(source.passage.id, source)
    return list(ordered.values())


def _figures(question: str) -> set[str]:
    return set(re.findall(r"\d+", question))


def _gist(question: str) -> list[set[str]]:
    """In order, because "Did Ann pay Bob?" is not "Did Bob pay Ann?"."""
    return [meaning for word in words(question) if (meaning := stems(word) or {word} & _PIVOTS)]
