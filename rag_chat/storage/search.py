"""Keyword and vector search over one collection. Filters apply inside the search."""

from collections.abc import Sequence

from rag_chat.core.text import content_words, folded, phrases
from rag_chat.storage import keywords
from rag_chat.storage.database import Database


class SearchIndex:
    def __init__(self, database: Database, collection_id: int) -> None:
        self._database = database
        self._collection_id = collection_id
        vectors = database.vector_search(collection_id)
        self.load, self.by_vectors = vectors.load, vectors.nearest

    def by_keywords(self, query: str, document_ids: Sequence[str] | None, limit: int) -> dict[int, float]:
        return self._by_terms(content_words(query), document_ids, limit)

    def by_name(self, name: str, document_ids: Sequence[str] | None, limit: int) -> dict[int, float]:
        return self._by_terms([folded(name)], document_ids, limit)

    def by_phrases(self, query: str, document_ids: Sequence[str] | None, limit: int) -> list[int]:
        """The passages that hold a quotation or code from the query, unless it is too common to single any out."""
        found = self._by_terms(phrases(query), document_ids, limit + 1)
        return list(found) if len(found) <= limit else []

    def _by_terms(self, terms: list[str], document_ids: Sequence[str] | None, limit: int) -> dict[int, float]:
        if not (terms := list(dict.fromkeys(filter(None, terms)))[: keywords.MAX_TERMS]):
            return {}
        with self._database.read() as connection:
            return keywords.of(connection).search(connection, terms, self._collection_id, document_ids, limit)
