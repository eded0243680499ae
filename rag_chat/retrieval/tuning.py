"""What search can learn for a collection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rag_chat.models.encoder import Floats
from rag_chat.retrieval.fusion import WEIGHTS


@dataclass(frozen=True, slots=True)
class Tuning:
    weights: Sequence[float] = WEIGHTS
    embed: Callable[[list[str]], Floats] | None = None  # questions, into the usual space. Passages keep their vectors
    rerank: Callable[[str, Sequence[str]], list[float]] | None = None
    known: dict[int, float] | None = None  # the built-in reranker's logits by passage, for one question that recurs
