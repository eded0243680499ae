"""Vector spaces. Each holds one embedder's vectors for one collection, and is filled in the order of passage ids."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from rag_chat.core.records import described
from rag_chat.storage.database import Database
from rag_chat.storage.documents import MAX_IDS, load_passages
from rag_chat.storage.schema import collections, passages, spaces, vectors

STORED_TYPE = "<f2"  # half the size of float32, and cosines agree to three places

# Searched; takes over once it is full; searched when another language is involved; belongs to a program's own embedder.
Role = Literal["active", "next", "languages", "extra"]


@dataclass(frozen=True, slots=True)
class Space:
    id: int
    collection_id: int
    embedder: str
    role: Role
    filled_to: int


@dataclass(frozen=True, slots=True)
class Unembedded:
    passage_id: int
    text: str
    known: NDArray[np.float32] | None  # the vector of another passage with the same text


class SpaceStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, collection_id: int) -> list[Space]:
        statement = select(spaces).where(spaces.c.collection_id == collection_id).order_by(spaces.c.id)
        with self._database.read() as connection:
            return [Space(*row) for row in connection.execute(statement)]

    def request(self, collection_id: int, embedder: str, role: Role) -> None:
        with self._database.write(collection_id) as connection:
            mine, same = spaces.c.collection_id == collection_id, spaces.c.embedder == embedder
            if role == "next":
                connection.execute(delete(spaces).where(mine, ~same, spaces.c.role == "next"))
            exists = connection.scalar(select(collections.c.id).where(collections.c.id == collection_id))
            if exists and connection.scalar(select(spaces.c.id).where(mine, same)) is None:
                connection.execute(insert(spaces), {"collection_id": collection_id, "embedder": embedder, "role": role})

    def unfilled(self) -> list[Space]:
        """Those of any collection that lack vectors, or have yet to take over."""
        last = select(func.max(passages.c.id)).where(passages.c.collection_id == spaces.c.collection_id)
        statement = select(spaces).where((spaces.c.role == "next") | (last.scalar_subquery() > spaces.c.filled_to))
        with self._database.read() as connection:
            return [Space(*row) for row in connection.execute(statement.order_by(spaces.c.id))]

    def count_missing(self, space: Space, up_to: int | None = None) -> int:
        counted = select(func.count()).where(_unfilled(space))
        with self._database.read() as connection:
            return connection.scalar(counted if up_to is None else counted.where(passages.c.id <= up_to)) or 0

    def missing(self, space: Space, limit: int) -> list[Unembedded]:
        with self._database.read() as connection:
            first = select(passages.c.id, passages.c.fingerprint).where(_unfilled(space)).order_by(passages.c.id)
            fingerprints = dict(connection.execute(first.limit(limit)).all())
            texts = {p.id: described(p, p.title) for p in load_passages(connection, passages.c.id.in_(fingerprints))}
            twins = select(passages.c.fingerprint, vectors.c.vector).join_from(passages, vectors)
            # "+ 0" makes SQLite start from the few fingerprints, not from every vector in the space.
            twins = twins.where(passages.c.fingerprint.in_(fingerprints.values()), vectors.c.space_id + 0 == space.id)
            known = {fingerprint: unpack([blob])[0] for fingerprint, blob in connection.execute(twins)}
        return [Unembedded(id_, texts[id_], known.get(fingerprint)) for id_, fingerprint in fingerprints.items()]

    def vectors(self, space: Space, passage_ids: Sequence[int]) -> dict[int, NDArray[np.float32]]:
        found: dict[int, NDArray[np.float32]] = {}
        with self._database.read() as connection:
            for start in range(0, len(passage_ids), MAX_IDS):
                wanted = vectors.c.passage_id.in_(passage_ids[start : start + MAX_IDS])
                statement = select(vectors.c.passage_id, vectors.c.vector).where(vectors.c.space_id == space.id, wanted)
                found |= {id_: unpack([blob])[0] for id_, blob in connection.execute(statement)}
        return found

    def sample(self, space: Space, count: int) -> Sequence[int]:
        ids = select(vectors.c.passage_id).where(vectors.c.space_id == space.id)
        with self._database.read() as connection:
            return connection.scalars(ids.order_by(func.random()).limit(count)).all()

    def fill(self, space: Space, new: Mapping[int, NDArray[np.float32]]) -> None:
        """Store the vectors of the next passages. A space that is to take over does so once it is full."""
        with self._database.write(space.collection_id) as connection:
            this = spaces.c.id == space.id
            filled_to = max(new, default=space.filled_to)
            unchanged = this & (spaces.c.filled_to == space.filled_to)
            if not connection.execute(update(spaces).where(unchanged), {"filled_to": filled_to}).rowcount:
                return
            rows = [
                {"space_id": space.id, "passage_id": id_, "vector": new[id_].astype(STORED_TYPE).tobytes()}
                for id_ in connection.scalars(select(passages.c.id).where(passages.c.id.in_(new)))  # less any removed
            ]
            if rows:
                connection.execute(delete(vectors).where(vectors.c.space_id == space.id, vectors.c.passage_id.in_(new)))
                connection.execute(insert(vectors), rows)
            if space.role == "next" and not new:
                _activate(connection, space)
        self._database.index_vectors(space.id)


def as_stored(blobs: Sequence[bytes]) -> NDArray[np.float16]:
    return np.frombuffer(b"".join(blobs), STORED_TYPE).reshape(len(blobs), -1)


def unpack(blobs: Sequence[bytes]) -> NDArray[np.float32]:
    return as_stored(blobs).astype(np.float32)


def _unfilled(space: Space) -> ColumnElement[bool]:
    return (passages.c.collection_id == space.collection_id) & (passages.c.id > space.filled_to)


def _activate(connection: Connection, space: Space) -> None:
    connection.execute(delete(spaces).where(spaces.c.collection_id == space.collection_id, spaces.c.role == "active"))
    connection.execute(update(spaces).where(spaces.c.id == space.id), {"role": "active"})
