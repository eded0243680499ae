"""Runs a question's keyword and vector searches, each in the space whose embedder can read it."""

from collections.abc import Sequence

from rag_chat.core.errors import NotFoundError
from rag_chat.core.language import is_english
from rag_chat.core.records import Passage
from rag_chat.models.encoder import Floats
from rag_chat.models.suite import Models
from rag_chat.retrieval.fusion import (
    Probes,
    Scores,
    Signals,
    as_asked,
    best_first,
    keyword_signal,
    meaning_signal,
)
from rag_chat.retrieval.tuning import Tuning
from rag_chat.storage.database import Database
from rag_chat.storage.documents import DocumentStore
from rag_chat.storage.search import SearchIndex
from rag_chat.storage.spaces import Space, SpaceStore

SEARCH_DEPTH = 200
FOREIGN_CANDIDATES = 8  # for an English question: the nearest in meaning, of which the foreign ones are reranked


class Searches:
    def __init__(self, database: Database, collection_id: int, models: Models) -> None:
        self._collection_id, self._models = collection_id, models
        self._documents, self._spaces = DocumentStore(database, collection_id), SpaceStore(database)
        self.index, self._languages_index = SearchIndex(database, collection_id), SearchIndex(database, collection_id)

    def load_index(self) -> None:
        """A large one takes some seconds, which the first question need not wait for."""
        if space := self.own_spaces()[0]:
            self.index.load(space.id)

    def nearest(self, space: Space, vector: Floats, scope: Sequence[str] | None, limit: int) -> list[Passage]:
        """By one vector alone, the nearest first."""
        (cosines,) = self.index.by_vectors(space.id, vector, scope, limit)
        found = self._documents.passages(cosines)
        return [found[id_] for id_ in best_first(cosines) if id_ in found]

    def space_for(self, text: str) -> Space:
        """The space whose embedder can read this text."""
        space, languages = self.own_spaces()
        if space is None:
            raise NotFoundError("This collection has been deleted.")
        return languages if languages and not is_english(text) else space

    def own_spaces(self) -> tuple[Space | None, Space | None]:
        """The usual space, and the one for other languages once it can be searched."""
        spaces = self._spaces.all(self._collection_id)
        if own := self._models.own_embedder:
            return next((space for space in spaces if space.embedder == own), None), None
        by_role = {space.role: space for space in spaces}
        languages = by_role.get("languages")
        ready = languages and languages.filled_to and self._models.reads_any_language
        return by_role.get("active"), languages if ready else None

    def signals(
        self, probes: Probes, space: Space, scope: Sequence[str] | None, tuning: Tuning, depth: int = SEARCH_DEPTH
    ) -> Signals:
        def keywords(*texts: str) -> Scores:
            return keyword_signal(*(self.index.by_keywords(text, scope, depth) for text in texts if text))

        meaning, in_context = self._meanings(probes, space, scope, tuning, depth)
        return Signals(keywords(*probes.asked), meaning, keywords(probes.recent), keywords(probes.older), in_context)

    def _meanings(
        self, probes: Probes, space: Space, scope: Sequence[str] | None, tuning: Tuning, depth: int = SEARCH_DEPTH
    ) -> tuple[Scores, Scores]:
        """Of the question, and of the question with the last exchange."""
        embed = tuning.embed if space.role == "active" else None
        vectors = embed(probes.embedded) if embed else self._models.embed_queries(space.embedder, probes.embedded)
        index = self._languages_index if space.role == "languages" else self.index
        cosines = index.by_vectors(space.id, vectors, scope, depth)
        return meaning_signal(*cosines[: len(probes.asked)]), meaning_signal(*cosines[len(probes.asked) :])

    def foreign(self, probes: Probes, signals: Signals, languages: Space, scope: Sequence[str] | None) -> Signals:
        """The passages in other languages that are near an English question."""
        meaning, in_context = self._meanings(probes, languages, scope, Tuning())
        nearest = self._documents.passages(best_first(as_asked(signals._replace(meaning=meaning)))[:FOREIGN_CANDIDATES])
        foreign = [id_ for id_, passage in nearest.items() if not is_english(passage.text)]
        meaning, in_context = ({id_: signal.get(id_, 0.0) for id_ in foreign} for signal in (meaning, in_context))
        return Signals({}, meaning, meaning_in_context=in_context)
