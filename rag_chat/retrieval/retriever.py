"""Finds the passages that bear on a question, in the light of the conversation."""

from collections.abc import Sequence

from rag_chat.core.records import Message, Passage, Source, described
from rag_chat.core.text import is_latin, name_words
from rag_chat.models.suite import Models
from rag_chat.retrieval.fusion import RERANKER_WEIGHT, Probe, Scores, best_first, fuse, history_probes, question_probes
from rag_chat.storage.documents import DocumentStore
from rag_chat.storage.search import SearchIndex
from rag_chat.storage.spaces import SpaceStore

SOURCES = 10
SEARCH_DEPTH = 200
RERANK_DEPTH = 12
FRESH_CANDIDATES = 4  # the best for the question alone, in case the topic has changed
DISTINCT_DEPTH = 100  # how far down to look for passages that are not copies


class Retriever:
    def __init__(
        self, index: SearchIndex, documents: DocumentStore, spaces: SpaceStore, collection_id: int, models: Models
    ) -> None:
        self._index, self._documents, self._spaces = index, documents, spaces
        self._collection_id, self._models = collection_id, models

    def search(
        self, query: str, as_typed: str, history: Sequence[Message], scope: Sequence[str] | None
    ) -> list[Source]:
        asked = question_probes(query, as_typed)
        searches = self._searches([*asked, *history_probes(history)], scope)
        fused = fuse(searches)
        fresh = best_first(fuse(searches[: len(asked)]))[:FRESH_CANDIDATES]
        candidates = self._distinct(list(dict.fromkeys(fresh + best_first(fused)[:DISTINCT_DEPTH])))
        logits = self._models.reranker.score(query, [_as_read(passage) for passage in candidates])
        sources = [Source(passage, logit) for passage, logit in zip(candidates, logits, strict=True)]
        weight = RERANKER_WEIGHT if is_latin(query) else 0.0  # the reranker cannot read other scripts
        return sorted(sources, key=lambda source: -fused[source.passage.id] - weight * source.relevance)[:SOURCES]

    def _searches(self, probes: list[Probe], scope: Sequence[str] | None) -> list[tuple[Probe, Scores, Scores]]:
        own = self._models.own_embedder
        spaces = self._spaces.all(self._collection_id)
        space = next((space for space in spaces if (space.embedder == own if own else space.role == "active")), None)
        if space is None:  # the collection has just been deleted
            return []
        vectors = self._models.embed_queries(space.embedder, [probe.text for probe in probes])
        cosines = self._index.by_vectors(space.id, vectors, scope, SEARCH_DEPTH)
        bm25 = [self._index.by_keywords(probe.text, scope, SEARCH_DEPTH) for probe in probes]
        return list(zip(probes, bm25, cosines, strict=True))

    def _distinct(self, ids: list[int]) -> list[Passage]:
        """The first passages that are not copies of a better one."""
        kept: dict[str, Passage] = {}
        for start in range(0, len(ids), RERANK_DEPTH):
            batch = ids[start : start + RERANK_DEPTH]
            found = self._documents.passages(batch)
            for passage in (found[id_] for id_ in batch if id_ in found):
                kept.setdefault(" ".join(passage.text.split()), passage)
            if len(kept) >= RERANK_DEPTH:
                break
        return list(kept.values())[:RERANK_DEPTH]


def _as_read(passage: Passage) -> str:
    return described(passage, passage.title or name_words(passage.document))
