"""Vector spaces. Each holds one embedder's vectors for one collection, and people take turns at filling it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from rag_chat.core.records import described
from rag_chat.storage.database import Database
from rag_chat.storage.documents import MAX_IDS, load_passages
from rag_chat.storage.schema import collections, documents, passages, spaces, vectors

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

    def count_missing(self, space: Space) -> int:
        later = select(func.count()).where(
            passages.c.collection_id == space.collection_id, passages.c.id > space.filled_to
        )
        ahead = select(func.count()).where(*_ahead(space))
        with self._database.read() as connection:
            return connection.scalar(select(later.scalar_subquery() - ahead.scalar_subquery())) or 0

    def lacks(self, space: Space, document_ids: Sequence[str]) -> bool:
        """Whether any passage of these documents has no vector."""
        batches = (document_ids[start : start + MAX_IDS] for start in range(0, len(document_ids), MAX_IDS))
        with self._database.read() as connection:
            return any(
                connection.scalar(_by_document(space).where(documents.c.id.in_(ids)).limit(1)) for ids in batches
            )

    def missing(self, space: Space, limit: int) -> list[Unembedded]:
        with self._database.read() as connection:
            next_ones = select(passages.c.id, passages.c.fingerprint).where(
                passages.c.id.in_(_next_ids(connection, space, limit))
            )
            fingerprints = dict(connection.execute(next_ones.order_by(passages.c.id)).all())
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
            if not (found := connection.execute(select(spaces).where(spaces.c.id == space.id)).first()):
                return
            space = Space(*found)  # a repair may have set it back
            rows = [
                {"space_id": space.id, "passage_id": id_, "vector": new[id_].astype(STORED_TYPE).tobytes()}
                for id_ in connection.scalars(select(passages.c.id).where(passages.c.id.in_(new)))  # less any removed
            ]
            if rows:
                connection.execute(delete(vectors).where(vectors.c.space_id == space.id, vectors.c.passage_id.in_(new)))
                connection.execute(insert(vectors), rows)
            first = connection.scalar(_oldest(space).limit(1))
            last = select(func.max(passages.c.id)).filter_by(collection_id=space.collection_id)
            filled_to = first - 1 if first else connection.scalar(last) or 0
            connection.execute(
                update(spaces).where(spaces.c.id == space.id), {"filled_to": max(filled_to, space.filled_to)}
            )
            if space.role == "next" and not (new or first):
                _activate(connection, space)
        self._database.index_vectors(space.id)


def as_stored(blobs: Sequence[bytes]) -> NDArray[np.float16]:
    return np.frombuffer(b"".join(blobs), STORED_TYPE).reshape(len(blobs), -1)


def unpack(blobs: Sequence[bytes]) -> NDArray[np.float32]:
    return as_stored(blobs).astype(np.float32)


def _next_ids(connection: Connection, space: Space, limit: int) -> list[int]:
    """Everyone whose passages wait has an equal part, so that a short file is not left behind someone's import."""
    people = connection.scalars(select(documents.c.added_by).where(*_recent(space)).distinct()).all()
    ids: list[int] = []
    for person in people if len(people) > 1 else ():
        own = _by_document(space).where(*_recent(space), documents.c.added_by == person)
        ids += connection.scalars(own.order_by(documents.c.last_passage).limit(max(1, limit // len(people))))
    return list(dict.fromkeys([*ids, *connection.scalars(_oldest(space).limit(limit))]))[:limit]


def _recent(space: Space) -> tuple[ColumnElement[bool], ...]:
    return documents.c.collection_id == space.collection_id, documents.c.last_passage > space.filled_to


def _ahead(space: Space) -> tuple[ColumnElement[bool], ...]:
    return vectors.c.space_id == space.id, vectors.c.passage_id > space.filled_to


def _oldest(space: Space) -> Select[int]:
    return _unembedded(space).where(passages.c.collection_id == space.collection_id).order_by(passages.c.id)


def _by_document(space: Space) -> Select[int]:
    return _unembedded(space).join(documents)


def _unembedded(space: Space) -> Select[int]:
    vector = select(vectors.c.passage_id).where(*_ahead(space), vectors.c.passage_id == passages.c.id)
    return select(passages.c.id).where(passages.c.id > space.filled_to, ~vector.exists())


def _activate(connection: Connection, space: Space) -> None:
    connection.execute(delete(spaces).where(spaces.c.collection_id == space.collection_id, spaces.c.role == "active"))
    connection.execute(update(spaces).where(spaces.c.id == space.id), {"role": "active"})
