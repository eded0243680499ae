"""Finds the passages that bear on a question, in the light of the conversation."""

from collections.abc import Sequence

from rag_chat.core.language import is_english
from rag_chat.core.records import Message, Passage, Source, described
from rag_chat.core.text import is_latin, name_words, words
from rag_chat.models.suite import Models
from rag_chat.retrieval.fusion import RERANKER_WEIGHT, Probe, Scores, best_first, fuse, history_probes, question_probes
from rag_chat.retrieval.naming import named_in
from rag_chat.retrieval.spelling import respell
from rag_chat.storage.documents import DocumentStore
from rag_chat.storage.lookups import Lookups
from rag_chat.storage.search import SearchIndex
from rag_chat.storage.spaces import SpaceStore

SOURCES = 10
SEARCH_DEPTH = 200
NAMED_BONUS = 2.0
RERANK_DEPTH = 12
FRESH_CANDIDATES = 4  # the best for the question alone, in case the topic has changed
DISTINCT_DEPTH = 100  # how far down to look for passages that are not copies


class Retriever:
    def __init__(
        self, index: SearchIndex, documents: DocumentStore, spaces: SpaceStore, collection_id: int, models: Models
    ) -> None:
        self._index, self._documents, self._spaces = index, documents, spaces
        self._collection_id, self._models = collection_id, models
        self._lookups = Lookups(index._database, collection_id)

    def respell(self, query: str) -> str:
        def texts_with(word: str) -> list[str]:
            found = self._documents.passages(self._index.by_keywords(word, None, 2))
            return [f"{passage.subject} {passage.text}" for passage in found.values()]

        return (
            respell(
                query,
                lambda word: self._models.reranker._encoder._tokenizer.token_to_id(word) is not None,
                self._lookups.terms,
                texts_with,
            )
            if is_english(query)
            else query
        )

    def search(
        self, query: str, as_typed: str, history: Sequence[Message], scope: Sequence[str] | None
    ) -> list[Source]:
        named = named_in(query, self._lookups.names())
        focus = [id_ for id_ in named.document_ids if scope is None or id_ in scope]
        if focus and named.certain:
            scope, focus = focus, []
        asked = question_probes(query, as_typed)
        searches = self._searches([*asked, *history_probes(history)], scope)
        fused = fuse(searches)
        first = best_first(fuse(searches[: len(asked)]))[:FRESH_CANDIDATES]
        if focus:
            # Within the files that it names, the name tells no passage from another.
            rest = " ".join(word for word in query.split() if not set(words(word)) & named.words)
            within = fuse(self._searches(question_probes(rest or query, query), focus))
            first = first[:1] + best_first(within)[: RERANK_DEPTH - FRESH_CANDIDATES]
            for passage_id, score in within.items():
                fused[passage_id] = max(fused[passage_id], score) + NAMED_BONUS
        candidates = self._distinct(list(dict.fromkeys(first + best_first(fused)[:DISTINCT_DEPTH])))
        logits = self._models.reranker.score(query, [_as_read(passage) for passage in candidates])
        weight = RERANKER_WEIGHT if is_latin(query) else 0.0  # the reranker cannot read other scripts
        sources = [
            Source(passage, logit, score=fused[passage.id] + weight * logit)
            for passage, logit in zip(candidates, logits, strict=True)
        ]
        return sorted(sources, key=lambda source: -source.score)[:SOURCES]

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
