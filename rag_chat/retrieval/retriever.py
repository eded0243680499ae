"""Finds the passages that bear on a question, in the light of the conversation."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from rag_chat.core.language import is_english
from rag_chat.core.records import Message, Passage, Source, as_read
from rag_chat.core.text import is_latin, stems, words
from rag_chat.models.suite import Models
from rag_chat.retrieval.fusion import (
    WEIGHTS,
    Candidate,
    as_asked,
    best_first,
    ids_in,
    probes_for,
    ranked,
    rows_of,
    strongest,
)
from rag_chat.retrieval.learned import Learned
from rag_chat.retrieval.links import Step, next_steps
from rag_chat.retrieval.marks import Marks, Recalled, reordered
from rag_chat.retrieval.naming import named_in
from rag_chat.retrieval.searches import Searches
from rag_chat.retrieval.spelling import respell
from rag_chat.retrieval.survey import Survey
from rag_chat.retrieval.tuning import Tuning
from rag_chat.storage.database import Database
from rag_chat.storage.documents import DocumentStore
from rag_chat.storage.feedback import FeedbackStore
from rag_chat.storage.lookups import Lookups
from rag_chat.storage.spaces import SpaceStore

SOURCES = 10
WIDE_DEPTH, WIDE_BEST = 5000, 30  # when every document counts
LINK_DEPTH = 5  # passages that are looked at for each name
LINK_RELEVANCE = -3.0  # the names in a passage that has little to do with the question lead nowhere
NAMED_BONUS = 2.0
EXACT_BONUS = 3.0  # for holding a quoted phrase or a code, word for word
HEADING_BONUS = 2.0
RERANK_DEPTH = 16
FRESH_CANDIDATES = 4  # the best for the question alone, in case the topic has changed
MAX_MARKS = 6
DISTINCT_DEPTH = 100  # how far down to look for passages that are not copies


class Retriever:
    def __init__(
        self, database: Database, collection_id: int, user: str, models: Models, searches: Searches, learned: Learned
    ) -> None:
        self._models, self.searches, self.learned, self.lessons = models, searches, learned, learned.lessons
        self._documents, self._lookups = DocumentStore(database, collection_id), Lookups(database, collection_id)
        self.feedback = FeedbackStore(database, collection_id, user)
        self._marks, self._corrections = Marks(models), Marks(models)
        self.survey = Survey(self._documents, SpaceStore(database), models)
        self._index = self.searches.index

    def respell(self, query: str) -> str:
        def texts_with(word: str) -> list[str]:
            found = self._documents.passages(self._index.by_keywords(word, None, 2))
            return [f"{passage.subject} {passage.text}" for passage in found.values()]

        if not is_english(query):
            return query
        return respell(query, self._models.reranker.knows, self._lookups.stems, texts_with)

    def search(
        self, query: str, as_typed: str, history: Sequence[Message], scope: Sequence[str] | None
    ) -> list[Source]:
        space, _ = self.searches.own_spaces()
        if space is None:  # the collection has just been deleted
            return []
        tuning = self.learned.tuning(space.embedder)
        sources = ranked(self.candidates(query, as_typed, history, scope, tuning), tuning.weights)
        return self._with_marks(query, sources, scope)[:SOURCES]

    def candidates(
        self, query: str, as_typed: str, history: Sequence[Message], scope: Sequence[str] | None, tuning: Tuning
    ) -> list[Candidate]:
        """The passages that are worth reranking, with all that is known of each."""
        space, languages = self.searches.space_for(query), self.searches.own_spaces()[1]
        named = named_in(query, self._lookups.names())
        focus = [id_ for id_ in named.document_ids if scope is None or id_ in scope]
        if focus and named.certain:
            scope, focus = focus, []
        probes = probes_for(query, as_typed, history)
        signals = self.searches.signals(probes, space, scope, tuning)
        first = best_first(as_asked(signals))[:FRESH_CANDIDATES]
        bonuses: dict[int, float] = defaultdict(float)
        if focus:
            # Within the files that it names, the name tells no passage from another.
            rest = " ".join(word for word in query.split() if not set(words(word)) & named.words)
            within = self.searches.signals(probes_for(rest or query, query), space, focus, tuning)
            first = first[:1] + best_first(as_asked(within))[: RERANK_DEPTH - FRESH_CANDIDATES]
            signals = strongest(signals, within)
            bonuses.update(dict.fromkeys(ids_in(within), NAMED_BONUS))
        for passage_id in (exact := self._index.by_phrases(query, scope, FRESH_CANDIDATES)):
            bonuses[passage_id] += EXACT_BONUS
        if languages and space != languages:
            foreign = self.searches.foreign(probes, signals, languages, scope)
            first, signals = first + ids_in(foreign), strongest(signals, foreign)
        ids = sorted({*ids_in(signals), *exact})
        rows = rows_of(signals, ids, self._lookups.documents_of(ids))
        # Learned weights only order the candidates: they were fitted among those that the built-in ones choose.
        fused = dict(zip(ids, rows @ WEIGHTS + [bonuses[id_] for id_ in ids], strict=True))
        passages = self._distinct(list(dict.fromkeys(exact + first + best_first(fused)[:DISTINCT_DEPTH])))
        logits = {} if tuning.known is None else tuning.known
        logits |= self._rerank(query, [p for p in passages if p.id not in logits], mixed=languages is not None)
        # The stages after search have thresholds for the built-in reranker's logits, so a trained one only orders.
        ordering = logits
        if tuning.rerank and passages and all(map(is_english, (query, *(passage.text for passage in passages)))):
            trained = tuning.rerank(query, list(map(as_read, passages)))
            ordering = {passage.id: logit for passage, logit in zip(passages, trained, strict=True)}
        found, asked = [], stems(query)
        for passage in passages:
            is_about = asked and asked == stems("".join(passage.headings[-1:]))  # "What is a lien?", and "Liens"
            bonus = bonuses[passage.id] + (HEADING_BONUS if is_about else 0.0)
            row = rows[bisect_left(ids, passage.id)]
            row[-1] = ordering[passage.id] if languages or is_latin(query) else 0.0  # or else it cannot read the script
            found.append(Candidate(passage, row, logits[passage.id], bonus))
        return found

    def correction_for(self, query: str) -> Recalled | None:
        written = [given for given in self.feedback.all() if given.kind == "correction"]
        return next((found for found in self._corrections.recall(query, written) if found.is_close), None)

    def follow_links(
        self, query: str, sources: list[Source], scope: Sequence[str] | None
    ) -> tuple[list[Source], list[Step]]:
        """The sources again, with what a further search for the names in the best one finds behind the first two."""

        def holding(name: str) -> Iterable[Passage]:
            return self._documents.passages(self._index.by_name(name, scope, LINK_DEPTH)).values()

        if not sources or sources[0].relevance < LINK_RELEVANCE or not is_english(query):
            return sources, []
        steps = next_steps(query, sources[0].passage, holding)
        found = self._as_sources(query, [step.found for step in steps], sources).values()
        merged = {source.passage.id: source for source in (*sources[:2], *found, *sources[2:])}
        return list(merged.values())[:SOURCES], steps

    def everywhere(
        self, query: str, scope: Sequence[str] | None, limit: int, check_stop: Callable[[], None]
    ) -> list[Source]:
        """The best passages of all, and the best one of each document, so that no document is crowded out."""
        fused = as_asked(
            self.searches.signals(probes_for(query, query), self.searches.space_for(query), scope, Tuning(), WIDE_DEPTH)
        )
        order, owners = best_first(fused), self._lookups.documents_of(list(fused))
        each = {owners[id_]: id_ for id_ in reversed(order) if id_ in owners}
        wanted = {*order[:WIDE_BEST], *each.values()}
        passages = list(self._documents.passages([id_ for id_ in order if id_ in wanted][: 2 * limit]).values())
        sources = []
        for start in range(0, len(passages), RERANK_DEPTH):
            check_stop()
            batch = passages[start : start + RERANK_DEPTH]
            logits = self._rerank(query, batch, mixed=False)
            sources += [Source(p, logits[p.id], score=fused[p.id] + WEIGHTS[-1] * logits[p.id]) for p in batch]
        return sorted(sources, key=lambda source: -source.score)[:limit]

    def _with_marks(self, query: str, sources: list[Source], scope: Sequence[str] | None) -> list[Source]:
        marks = [given for given in self.feedback.all() if given.is_mark and given.passage_id]
        if not (recalled := self._marks.recall(query, marks)[:MAX_MARKS]):
            return sources
        passages = self._documents.passages([mark.feedback.passage_id or 0 for mark in recalled])
        allowed = [passage for passage in passages.values() if scope is None or passage.document_id in scope]
        known = self._as_sources(query, allowed, sources)
        return reordered(
            sources, [(mark, known[id_]) for mark in recalled if (id_ := mark.feedback.passage_id) in known]
        )

    def _as_sources(self, query: str, passages: list[Passage], sources: list[Source]) -> dict[int, Source]:
        """By id. Those that are not among the sources already are reranked now."""
        known = {source.passage.id: source for source in sources}
        logits = self._rerank(query, [passage for passage in passages if passage.id not in known], mixed=False)
        return {passage.id: known.get(passage.id) or Source(passage, logits[passage.id]) for passage in passages}

    def _rerank(self, query: str, passages: list[Passage], mixed: bool) -> dict[int, float]:
        """Each passage's logit, from the reranker that can read both it and the question."""
        groups = defaultdict(list)
        for passage in passages:
            groups[self._models.reranker_for(query, passage.text) if mixed else self._models.reranker].append(passage)
        return {
            passage.id: logit
            for reranker, group in groups.items()
            for passage, logit in zip(group, reranker.score(query, list(map(as_read, group))), strict=True)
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
