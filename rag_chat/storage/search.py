"""Keyword and vector search over one collection. Filters apply inside the search."""

import threading
from collections.abc import Sequence

import faiss
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from rag_chat.core.text import content_words, folded, phrases
from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.schema import collections, passages, spaces, vectors
from rag_chat.storage.spaces import unpack

LOAD_BATCH = 10_000


class SearchIndex:
    """The FAISS index lives in memory, and catches up with the database before each search, whoever wrote to it."""

    def __init__(self, database: Database, collection_id: int) -> None:
        self._database = database
        self._collection_id = collection_id
        self._lock = threading.Lock()
        self._index: faiss.IndexIDMap | None = None
        self._space_id = self._removals = self._loaded_to = 0

    def by_keywords(self, query: str, document_ids: Sequence[str] | None, limit: int) -> dict[int, float]:
        return self._by_terms(content_words(query), document_ids, limit)

    def by_name(self, name: str, document_ids: Sequence[str] | None, limit: int) -> dict[int, float]:
        return self._by_terms([folded(name)], document_ids, limit)

    def by_phrases(self, query: str, document_ids: Sequence[str] | None, limit: int) -> list[int]:
        """The passages that hold a quotation or code from the query, unless it is too common to single any out."""
        found = self._by_terms(phrases(query), document_ids, limit + 1)
        return list(found) if len(found) <= limit else []

    def _by_terms(self, terms: list[str], document_ids: Sequence[str] | None, limit: int) -> dict[int, float]:
        with self._database.read() as connection:
            return keywords.search(connection, terms, self._collection_id, document_ids, limit)

    def by_vectors(
        self, space_id: int, queries: NDArray[np.float32], document_ids: Sequence[str] | None, limit: int
    ) -> list[dict[int, float]]:
        """For each query, cosines by passage id."""
        with self._lock, self._database.read() as connection:
            self._catch_up(connection, space_id)
            if self._index is None:
                return [{} for _ in queries]
            parameters = None
            if document_ids is not None:
                allowed = connection.scalars(select(passages.c.id).where(passages.c.document_id.in_(document_ids)))
                selector = faiss.IDSelectorBatch(np.fromiter(allowed, np.int64))
                parameters = faiss.SearchParameters()
                parameters.sel = selector
            faiss.omp_set_num_threads(1)  # its idle threads would spin on the cores that the reranker needs next
            scores, ids = self._index.search(queries, limit, params=parameters)
        return [
            {id_: score for id_, score in zip(row_ids, row_scores, strict=True) if id_ >= 0}
            for row_ids, row_scores in zip(ids.tolist(), scores.tolist(), strict=True)
        ]

    def _catch_up(self, connection: Connection, space_id: int) -> None:
        removals = connection.scalar(select(collections.c.removals).where(collections.c.id == self._collection_id)) or 0
        in_space = vectors.c.space_id == space_id
        filled_to = connection.scalar(select(spaces.c.filled_to).where(spaces.c.id == space_id)) or 0
        if space_id != self._space_id or filled_to < self._loaded_to:
            self._index, self._loaded_to = None, 0
        elif self._index is not None and removals != self._removals:
            stored = np.fromiter(connection.scalars(select(vectors.c.passage_id).where(in_space)), np.int64)
            gone = np.setdiff1d(faiss.vector_to_array(self._index.id_map), stored)
            self._index.remove_ids(faiss.IDSelectorBatch(gone))
            if self._index.ntotal != (stored <= self._loaded_to).sum():  # a repair has filled a gap
                self._index, self._loaded_to = None, 0
        self._space_id, self._removals = space_id, removals

        new = select(vectors.c.passage_id, vectors.c.vector).where(
            in_space, vectors.c.passage_id.between(self._loaded_to + 1, filled_to)
        )
        for rows in connection.execute(new.order_by(vectors.c.passage_id)).partitions(LOAD_BATCH):
            ids, blobs = zip(*rows, strict=True)
            matrix = unpack(blobs)
            if self._index is None:
                self._index = faiss.IndexIDMap(faiss.IndexFlatIP(matrix.shape[1]))
            self._index.add_with_ids(matrix, np.array(ids, np.int64))
            self._loaded_to = ids[-1]
