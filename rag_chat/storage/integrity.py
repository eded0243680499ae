"""Checks that the indexes and originals agree with the database, and mends them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select, text, update
from sqlalchemy.exc import DatabaseError

from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.documents import count_removal, index_keywords, load_passages
from rag_chat.storage.originals import Originals, content_hash
from rag_chat.storage.schema import documents, passages, spaces, vectors


@dataclass(frozen=True, slots=True)
class Problem:
    description: str
    repaired: bool


def check(database: Database, originals: Originals, repair: bool) -> list[Problem]:
    with database.write() as connection:
        problems = [*_keywords(connection, repair), *_vectors(connection, repair)]
    with database.read() as connection:
        if connection.scalar(text("PRAGMA quick_check(1)")) != "ok":
            problems.append(Problem("The database file is damaged. Restore a backup.", repaired=False))
        stored = connection.execute(select(documents.c.name, documents.c.path, documents.c.content_hash)).all()
    for name, path, digest in stored:
        if _read_if_intact(originals.path(digest), digest) is None:
            data = _read_if_intact(Path(path), digest) if path and repair else None
            if data is not None:
                with database.write():
                    originals.put(digest, data)
            problems.append(Problem(f"The stored original of {name} is missing or damaged.", data is not None))
    return problems


def _keywords(connection: Connection, repair: bool) -> Iterator[Problem]:
    index = keywords.index
    try:
        connection.execute(insert(index), {"keywords": "integrity-check"})
    except DatabaseError:
        if repair:
            connection.execute(insert(index), {"keywords": "rebuild"})
        yield Problem("The keyword index is damaged.", repair)
    stray = index.c.rowid.not_in(select(passages.c.id))
    if count := connection.scalar(select(func.count()).select_from(index).where(stray)):
        if repair:
            connection.execute(delete(index).where(stray))
        yield Problem(f"The keyword index holds {count} passages that no longer exist.", repair)
    for document_id, name in connection.execute(select(documents.c.id, documents.c.name)).all():
        own = passages.c.document_id == document_id
        expected = {tuple(keywords.entry(p.id, name, p.title, p).values()) for p in load_passages(connection, own)}
        entries = select(index.c.rowid, index.c.label, index.c.body)
        if expected != set(
            map(tuple, connection.execute(entries.where(index.c.rowid.in_(select(passages.c.id).where(own)))))
        ):
            if repair:
                index_keywords(connection, document_id)
            yield Problem(f"The keywords of {name} are out of date.", repair)


def _vectors(connection: Connection, repair: bool) -> Iterator[Problem]:
    for space in connection.execute(select(spaces)).all():
        first, count = connection.execute(
            select(func.min(passages.c.id), func.count()).where(
                passages.c.collection_id == space.collection_id,
                passages.c.id <= space.filled_to,
                passages.c.id.not_in(select(vectors.c.passage_id).where(vectors.c.space_id == space.id)),
            )
        ).one()
        if count:
            if repair:  # the worker fills the space again from there, and reuses the vectors that it finds
                connection.execute(update(spaces).where(spaces.c.id == space.id), {"filled_to": first - 1})
                count_removal(connection, space.collection_id)
            yield Problem(f"{count} passages have lost their vectors.", repair)


def _read_if_intact(path: Path, digest: str) -> bytes | None:
    with suppress(OSError):
        if content_hash(data := path.read_bytes()) == digest:
            return data
    return None
