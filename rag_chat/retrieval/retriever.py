"""Finds the passages that bear on a question, in the light of the conversation."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from rag_chat.core.errors import NotFoundError
from rag_chat.core.language import is_english
from rag_chat.core.records import Message, Passage, Source, described
from rag_chat.core.text import is_latin, name_words, words
from rag_chat.models.encoder import Floats
from rag_chat.models.suite import Models
from rag_chat.retrieval.fusion import (
    WEIGHTS,
    Candidate,
    Probes,
    Scores,
    Signals,
    as_asked,
    best_first,
    ids_in,
    keyword_signal,
    meaning_signal,
    probes_for,
    ranked,
    rows_of,
    strongest,
)
from rag_chat.retrieval.learned import Learned
from rag_chat.retrieval.links import Step, next_steps
from rag_chat.retrieval.marks import Marks, Recalled, reordered
from rag_chat.retrieval.naming import named_in
from rag_chat.retrieval.spelling import respell
from rag_chat.retrieval.survey import Survey
from rag_chat.retrieval.tuning import Tuning
from rag_chat.storage.database import Database
from rag_chat.storage.documents import DocumentStore
from rag_chat.storage.feedback import FeedbackStore, LessonStore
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
RERANK_DEPTH = 16
FRESH_CANDIDATES = 4  # the best for the question alone, in case the topic has changed
FOREIGN_CANDIDATES = 8  # for an English question: the nearest in meaning, of which the foreign ones are reranked
MAX_MARKS = 6
DISTINCT_DEPTH = 100  # how far down to look for passages that are not copies


class Retriever:
    def __init__(self, database: Database, collection_id: int, models: Models) -> None:
        self._collection_id, self._models = collection_id, models
        self._documents, self._lookups = DocumentStore(database, collection_id), Lookups(database, collection_id)
        self._spaces = SpaceStore(database)
        self.feedback, self.lessons = FeedbackStore(database, collection_id), LessonStore(database, collection_id)
        self.learned, self._marks, self._corrections = Learned(self.lessons), Marks(models), Marks(models)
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
        space, _ = self._own_spaces()
        if space is None:  # the collection has just been deleted
            return []
        tuning = self.learned.tuning(space.embedder)
        sources = ranked(self.candidates(query, as_typed, history, scope, tuning), tuning.weights)
        return self._with_marks(query, sources, scope)[:SOURCES]

    def candidates(
        self, query: str, as_typed: str, history: Sequence[Message], scope: Sequence[str] | None, tuning: Tuning
    ) -> list[Candidate]:
        """The passages that are worth reranking, with all that is known of each."""
        space, languages = self.space_for(query), self._own_spaces()[1]
        named = named_in(query, self._lookups.names())
        focus = [id_ for id_ in named.document_ids if scope is None or id_ in scope]
        if focus and named.certain:
            scope, focus = focus, []
        probes = probes_for(query, as_typed, history)
        signals = self._signals(probes, space, scope, tuning)
        first = best_first(as_asked(signals))[:FRESH_CANDIDATES]
        bonuses: dict[int, float] = defaultdict(float)
        if focus:
            # Within the files that it names, the name tells no passage from another.
            rest = " ".join(word for word in query.split() if not set(words(word)) & named.words)
            within = self._signals(probes_for(rest or query, query), space, focus, tuning)
            first = first[:1] + best_first(as_asked(within))[: RERANK_DEPTH - FRESH_CANDIDATES]
            signals = strongest(signals, within)
            bonuses.update(dict.fromkeys(ids_in(within), NAMED_BONUS))
        for passage_id in (exact := self._index.by_phrases(query, scope, FRESH_CANDIDATES)):
            bonuses[passage_id] += EXACT_BONUS
        if languages and space != languages:
            foreign = self._foreign(probes, signals, languages, scope)
            first, signals = first + ids_in(foreign), strongest(signals, foreign)
        ids = sorted({*ids_in(signals), *exact})
        rows = rows_of(signals, ids, self._lookups.documents_of(ids))
        fused = dict(zip(ids, rows @ tuning.weights + [bonuses[id_] for id_ in ids], strict=True))
        passages = self._distinct(list(dict.fromkeys(exact + first + best_first(fused)[:DISTINCT_DEPTH])))
        logits = self._rerank(query, passages, mixed=languages is not None)
        # The stages after search have thresholds for the built-in reranker's logits, so a trained one only orders.
        ordering = logits
        if tuning.rerank and passages and all(map(is_english, (query, *(passage.text for passage in passages)))):
            ordering = dict(
                zip([p.id for p in passages], tuning.rerank(query, list(map(as_read, passages))), strict=True)
            )
        found = []
        for passage in passages:
            row = rows[bisect_left(ids, passage.id)]
            row[-1] = ordering[passage.id] if languages or is_latin(query) else 0.0  # or else it cannot read the script
            found.append(Candidate(passage, row, logits[passage.id], bonuses[passage.id]))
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
        fused = as_asked(self._signals(probes_for(query, query), self.space_for(query), scope, Tuning(), WIDE_DEPTH))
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

    def load_index(self) -> None:
        """A large one takes some seconds, which the first question need not wait for."""
        if space := self._own_spaces()[0]:
            self._index.load(space.id)

    def nearest(self, space: Space, vector: Floats, scope: Sequence[str] | None, limit: int) -> list[Passage]:
        """By one vector alone, the nearest first."""
        (cosines,) = self._index.by_vectors(space.id, vector, scope, limit)
        found = self._documents.passages(cosines)
        return [found[id_] for id_ in best_first(cosines) if id_ in found]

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

    def _signals(
        self, probes: Probes, space: Space, scope: Sequence[str] | None, tuning: Tuning, depth: int = SEARCH_DEPTH
    ) -> Signals:
        def keywords(*texts: str) -> Scores:
            return keyword_signal(*(self._index.by_keywords(text, scope, depth) for text in texts if text))

        meaning, in_context = self._meanings(probes, space, scope, tuning, depth)
        return Signals(keywords(*probes.asked), meaning, keywords(probes.recent), keywords(probes.older), in_context)

    def _meanings(
        self, probes: Probes, space: Space, scope: Sequence[str] | None, tuning: Tuning, depth: int = SEARCH_DEPTH
    ) -> tuple[Scores, Scores]:
        """Of the question, and of the question with the last exchange."""
        embed = tuning.embed if space.role == "active" else None
        vectors = embed(probes.embedded) if embed else self._models.embed_queries(space.embedder, probes.embedded)
        index = self._languages_index if space.role == "languages" else self._index
        cosines = index.by_vectors(space.id, vectors, scope, depth)
        return meaning_signal(*cosines[: len(probes.asked)]), meaning_signal(*cosines[len(probes.asked) :])

    def _foreign(self, probes: Probes, signals: Signals, languages: Space, scope: Sequence[str] | None) -> Signals:
        """The passages in other languages that are near an English question."""
        meaning, in_context = self._meanings(probes, languages, scope, Tuning())
        nearest = self._documents.passages(best_first(as_asked(signals._replace(meaning=meaning)))[:FOREIGN_CANDIDATES])
        foreign = [id_ for id_, passage in nearest.items() if not is_english(passage.text)]
        meaning, in_context = ({id_: signal.get(id_, 0.0) for id_ in foreign} for signal in (meaning, in_context))
        return Signals({}, meaning, meaning_in_context=in_context)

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


def as_read(passage: Passage) -> str:
    return described(passage, passage.title or name_words(passage.document))
