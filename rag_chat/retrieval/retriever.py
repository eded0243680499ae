"""Finds the passages that bear on a question, in the light of the conversation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from rag_chat.core.errors import NotFoundError
from rag_chat.core.language import is_english
from rag_chat.core.records import Message, Passage, Source, described
from rag_chat.core.text import is_latin, name_words, words
from rag_chat.models.suite import Models
from rag_chat.retrieval.fusion import RERANKER_WEIGHT, Probe, Scores, best_first, fuse, history_probes, question_probes
from rag_chat.retrieval.links import Step, next_steps
from rag_chat.retrieval.naming import named_in
from rag_chat.retrieval.spelling import respell
from rag_chat.retrieval.survey import Survey
from rag_chat.storage.database import Database
from rag_chat.storage.documents import DocumentStore
from rag_chat.storage.lookups import Lookups
from rag_chat.storage.search import SearchIndex
from rag_chat.storage.spaces import Space, SpaceStore

SOURCES = 10
SEARCH_DEPTH = 200
WIDE_DEPTH, WIDE_BEST = 5000, 30  # when every document counts
LINK_DEPTH = 5  # passages that are looked at for each name
LINK_RELEVANCE = -3.0  # the names in a passage that has little to do with the question lead nowhere
NAMED_BONUS = 2.0
EXACT_BONUS = 3.0  # for holding a quoted phrase or a code, word for word
RERANK_DEPTH = 12
FRESH_CANDIDATES = 4  # the best for the question alone, in case the topic has changed
FOREIGN_CANDIDATES = 8  # for an English question: the nearest in meaning, of which the foreign ones are reranked
DISTINCT_DEPTH = 100  # how far down to look for passages that are not copies

Search = tuple[Probe, Scores, Scores]


class Retriever:
    def __init__(self, database: Database, collection_id: int, models: Models) -> None:
        self._collection_id, self._models = collection_id, models
        self._documents, self._lookups = DocumentStore(database, collection_id), Lookups(database, collection_id)
        self._spaces = SpaceStore(database)
        self.survey = Survey(self._documents, self._spaces, models)
        self._index, self._languages_index = SearchIndex(database, collection_id), SearchIndex(database, collection_id)

    def respell(self, query: str) -> str:
        def texts_with(word: str) -> list[str]:
            found = self._documents.passages(self._index.by_keywords(word, None, 2))
            return [f"{passage.subject} {passage.text}" for passage in found.values()]

        if not is_english(query):
            return query
        return respell(query, self._models.reranker.knows, self._lookups.terms, texts_with)

    def search(
        self, query: str, as_typed: str, history: Sequence[Message], scope: Sequence[str] | None
    ) -> list[Source]:
        space, languages = self._own_spaces()
        if space is None:  # the collection has just been deleted
            return []
        if languages and not is_english(query):
            space = languages
        named = named_in(query, self._lookups.names())
        focus = [id_ for id_ in named.document_ids if scope is None or id_ in scope]
        if focus and named.certain:
            scope, focus = focus, []
        asked = question_probes(query, as_typed)
        searches = self._searches([*asked, *history_probes(history)], space, scope)
        fused = fuse(searches)
        first = best_first(fuse(searches[: len(asked)]))[:FRESH_CANDIDATES]
        if focus:
            # Within the files that it names, the name tells no passage from another.
            rest = " ".join(word for word in query.split() if not set(words(word)) & named.words)
            within = fuse(self._searches(question_probes(rest or query, query), space, focus))
            first = first[:1] + best_first(within)[: RERANK_DEPTH - FRESH_CANDIDATES]
            for passage_id, score in within.items():
                fused[passage_id] = max(fused[passage_id], score) + NAMED_BONUS
        for passage_id in self._index.by_phrases(query, scope, FRESH_CANDIDATES):
            first.insert(0, passage_id)
            fused[passage_id] += EXACT_BONUS
        if languages and space != languages:
            for passage_id, score in self._foreign(searches, languages, scope).items():
                first.append(passage_id)
                fused[passage_id] = max(fused[passage_id], score)
        candidates = self._distinct(list(dict.fromkeys(first + best_first(fused)[:DISTINCT_DEPTH])))
        logits = self._rerank(query, candidates, mixed=languages is not None)
        weight = RERANKER_WEIGHT if languages or is_latin(query) else 0.0  # the English one cannot read other scripts
        sources = [
            Source(passage, logits[passage.id], score=fused[passage.id] + weight * logits[passage.id])
            for passage in candidates
        ]
        return sorted(sources, key=lambda source: -source.score)[:SOURCES]

    def follow_links(
        self, query: str, sources: list[Source], scope: Sequence[str] | None
    ) -> tuple[list[Source], list[Step]]:
        """The sources again, with what a further search for the names in the best one finds behind the first two."""

        def holding(name: str) -> Iterable[Passage]:
            return self._documents.passages(self._index.by_name(name, scope, LINK_DEPTH)).values()

        if not sources or sources[0].relevance < LINK_RELEVANCE or not is_english(query):
            return sources, []
        steps = next_steps(query, sources[0].passage, holding)
        known = {source.passage.id: source for source in sources}
        logits = self._rerank(query, [step.found for step in steps if step.found.id not in known], mixed=False)
        found = [known.get(step.found.id) or Source(step.found, logits[step.found.id]) for step in steps]
        merged = {source.passage.id: source for source in (*sources[:2], *found, *sources[2:])}
        return list(merged.values())[:SOURCES], steps

    def everywhere(
        self, query: str, scope: Sequence[str] | None, limit: int, check_stop: Callable[[], None]
    ) -> list[Source]:
        """The best passages of all, and the best one of each document, so that no document is crowded out."""
        fused = fuse(self._searches(question_probes(query, query), self.space_for(query), scope, WIDE_DEPTH))
        order, owners = best_first(fused), self._lookups.documents_of(list(fused))
        each = {owners[id_]: id_ for id_ in reversed(order) if id_ in owners}
        wanted = {*order[:WIDE_BEST], *each.values()}
        passages = list(self._documents.passages([id_ for id_ in order if id_ in wanted][: 2 * limit]).values())
        sources = []
        for start in range(0, len(passages), RERANK_DEPTH):
            check_stop()
            batch = passages[start : start + RERANK_DEPTH]
            logits = self._rerank(query, batch, mixed=False)
            sources += [Source(p, logits[p.id], score=fused[p.id] + RERANKER_WEIGHT * logits[p.id]) for p in batch]
        return sorted(sources, key=lambda source: -source.score)[:limit]

    def space_for(self, text: str) -> Space:
        """The space whose embedder can read this text."""
        space, languages = self._own_spaces()
        if space is None:
            raise NotFoundError("This collection has been deleted.")
        return languages if languages and not is_english(text) else space

    def _own_spaces(self) -> tuple[Space | None, Space | None]:
        """The usual space, and the one for other languages once it can be searched."""
        spaces = self._spaces.all(self._collection_id)
        if own := self._models.own_embedder:
            return next((space for space in spaces if space.embedder == own), None), None
        by_role = {space.role: space for space in spaces}
        languages = by_role.get("languages")
        ready = languages and languages.filled_to and self._models.reads_any_language
        return by_role.get("active"), languages if ready else None

    def _searches(
        self, probes: list[Probe], space: Space, scope: Sequence[str] | None, depth: int = SEARCH_DEPTH
    ) -> list[Search]:
        bm25 = [self._index.by_keywords(probe.text, scope, depth) for probe in probes]
        return list(zip(probes, bm25, self._cosines(probes, space, scope, depth), strict=True))

    def _cosines(
        self, probes: list[Probe], space: Space, scope: Sequence[str] | None, depth: int = SEARCH_DEPTH
    ) -> list[dict[int, float]]:
        vectors = self._models.embed_queries(space.embedder, [probe.text for probe in probes])
        index = self._languages_index if space.role == "languages" else self._index
        return index.by_vectors(space.id, vectors, scope, depth)

    def _foreign(self, searches: list[Search], languages: Space, scope: Sequence[str] | None) -> dict[int, float]:
        """Passages in other languages that are near an English question, with their scores."""
        cosines = self._cosines([probe for probe, _, _ in searches], languages, scope)
        fused = fuse((probe, bm25, near) for (probe, bm25, _), near in zip(searches, cosines, strict=True))
        nearest = best_first(fused)[:FOREIGN_CANDIDATES]
        found = self._documents.passages(nearest)
        return {id_: fused[id_] for id_ in nearest if id_ in found and not is_english(found[id_].text)}

    def _rerank(self, query: str, passages: list[Passage], mixed: bool) -> dict[int, float]:
        """Each passage's logit, from the reranker that can read both it and the question."""
        groups = defaultdict(list)
        for passage in passages:
            groups[self._models.reranker_for(query, passage.text) if mixed else self._models.reranker].append(passage)
        return {
            passage.id: logit
            for reranker, group in groups.items()
            for passage, logit in zip(group, reranker.score(query, list(map(_as_read, group))), strict=True)
        }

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
