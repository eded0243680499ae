"""Checks that the indexes and originals agree with the database, and mends them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select, text, update
from sqlalchemy.exc import DatabaseError

from rag_chat.core.text import plural
from rag_chat.storage import keywords
from rag_chat.storage.database import DamagedLibraryError, Database
from rag_chat.storage.documents import count_removal, index_keywords, load_passages
from rag_chat.storage.originals import PASSAGES, Originals, content_hash, discard
from rag_chat.storage.schema import documents, passages, spaces, vectors


@dataclass(frozen=True, slots=True)
class Problem:
    description: str
    repaired: bool


def check(database: Database, originals: Originals, repair: bool) -> list[Problem]:
    if is_damaged(database):
        return [Problem("The database file is damaged. Move its folder away, and restore a backup.", False)]
    originals.erase()  # a removal that was cut short is not a fault
    with database.storage_errors(), originals.erasing():
        with database.write() as connection:
            problems = [*_keywords(connection, repair), *_vectors(connection, repair)]
            if unused := originals.unused(connection):
                problems.append(Problem(f"The library holds {plural(len(unused), 'file')} of no document.", repair))
            if repair:
                discard(connection, PASSAGES)
        problems += _originals(database, originals, repair)
    if repair:
        originals.erase(max_compacted_bytes=math.inf)
    return problems


def is_damaged(database: Database) -> bool:
    """Apart from the keyword index, which can be rebuilt, and which newer SQLite checks here too."""
    try:
        with database.read() as connection:
            faults = connection.scalars(text("PRAGMA quick_check")).all()
    except DamagedLibraryError:
        return True
    return any(fault != "ok" and "fts5" not in fault.lower() for fault in faults)


def _originals(database: Database, originals: Originals, repair: bool) -> Iterator[Problem]:
    with database.read() as connection:
        stored = connection.execute(select(documents.c.name, documents.c.path, documents.c.content_hash)).all()
    for name, path, digest in stored:
        if not originals.holds(digest):
            data = _read_if_intact(Path(path), digest) if path and repair else None
            if data is not None:
                with database.write():
                    originals.put(digest, data)
            yield Problem(f"The stored original of {name} is missing or damaged.", data is not None)


def _keywords(connection: Connection, repair: bool) -> Iterator[Problem]:
    index = keywords.index
    try:
        connection.execute(insert(index), {"keywords": "integrity-check"})
    except DatabaseError:
        yield Problem("The keyword index is damaged.", repair)
        if not repair:
            return
        connection.execute(insert(index), {"keywords": "rebuild"})
    stray = index.c.rowid.not_in(select(passages.c.id))
    if count := connection.scalar(select(func.count()).select_from(index).where(stray)):
        if repair:
            connection.execute(delete(index).where(stray))
        yield Problem(f"The keyword index holds {plural(count, 'passage')} of no document.", repair)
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
            yield Problem(f"Vectors are missing for {plural(count, 'passage')}.", repair)


def _read_if_intact(path: Path, digest: str) -> bytes | None:
    with suppress(OSError):
        if content_hash(data := path.read_bytes()) == digest:
            return data
    return None
