"""Vector search with FAISS, over the vectors that SQLite stores."""

import json
import threading
from bisect import bisect
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Integer, Select, column, func, select

from rag_chat.storage.database import Database
from rag_chat.storage.schema import collections, passages, spaces, vectors
from rag_chat.storage.spaces import as_stored
from rag_chat.storage.sqlite.vector_index import Ids, Mask, VectorIndex

LOAD_BATCH = 10_000


class FaissSearch:
    """The index lives in memory, and catches up with the database before each search, whoever wrote to it."""

    def __init__(self, database: Database, collection_id: int) -> None:
        self._database = database
        self._collection_id = collection_id
        self._lock = threading.Lock()
        self._index: VectorIndex | None = None
        self._allowed: tuple[object, Mask] | None = None
        self._space_id = self._removals = self._loaded_to = 0
        self._ahead: list[int] = []  # those beyond `_loaded_to` that the index holds

    def load(self, space_id: int) -> None:
        with self._lock, self._database.read() as connection:
            self._catch_up(connection, space_id)

    def nearest(
        self, space_id: int, queries: NDArray[np.float32], document_ids: Sequence[str] | None, limit: int
    ) -> list[dict[int, float]]:
        with self._lock, self._database.read() as connection:
            self._catch_up(connection, space_id)
            if self._index is None:
                return [{} for _ in queries]
            if document_ids is None:
                return self._index.search(queries, limit)
            key = tuple(document_ids), self._removals
            if self._allowed is None or self._allowed[0] != key:  # a chat keeps its scope from turn to turn
                within = select(passages.c.id).where(passages.c.document_id.in_(document_ids))
                self._allowed = key, self._index.among(_ids(connection, within))
            return self._index.search(queries, limit, self._allowed[1])

    def _catch_up(self, connection: Connection, space_id: int) -> None:
        removals = connection.scalar(select(collections.c.removals).where(collections.c.id == self._collection_id)) or 0
        filled_to = connection.scalar(select(spaces.c.filled_to).where(spaces.c.id == space_id)) or 0
        in_space = select(vectors.c.passage_id).where(vectors.c.space_id == space_id)
        held = select(column("value", Integer)).select_from(func.json_each(json.dumps(self._ahead)))
        is_new = (vectors.c.passage_id > self._loaded_to) & vectors.c.passage_id.not_in(held)
        is_stale = self._index is None or space_id != self._space_id or filled_to < self._loaded_to
        if not is_stale and self._index is not None and removals != self._removals:
            stored = _ids(connection, in_space.where(~is_new))
            self._index.keep(self._index.among(stored))
            is_stale = self._index.is_sparse or len(self._index) != len(stored)  # or a repair has filled a gap
        new = in_space.add_columns(vectors.c.vector).order_by(vectors.c.passage_id)
        if is_stale:
            self._index, self._ahead = None, []
        else:
            new, self._ahead = new.where(is_new), [id_ for id_ in self._ahead if id_ > filled_to]

        self._space_id = 0  # so that an error on the way leaves nothing half loaded
        for rows in connection.execute(new).partitions(LOAD_BATCH):
            ids, blobs = zip(*rows, strict=True)
            matrix = as_stored(blobs)
            if self._index is None:
                self._index = VectorIndex(matrix.shape[1])
            self._index.add(np.array(ids, np.int64), matrix)
            self._ahead += ids[bisect(ids, filled_to) :]
            self._allowed = None
        self._space_id, self._removals, self._loaded_to = space_id, removals, filled_to


def _ids(connection: Connection, statement: Select[int]) -> Ids:
    """As one text, because a million rows would take ten times as long to fetch."""
    joined = connection.scalar(select(func.group_concat(statement.subquery().c[0])))
    return np.fromstring(joined or "", np.int64, sep=",")
