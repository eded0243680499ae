"""Checks that the indexes and originals agree with the database, and mends them."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select, update

from rag_chat.core.text import plural
from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.documents import count_removal, index_keywords, keyword_entries
from rag_chat.storage.originals import PASSAGES, Originals, content_hash, discard
from rag_chat.storage.schema import collections, documents, lessons, passages, spaces, vectors


@dataclass(frozen=True, slots=True)
class Problem:
    description: str
    repaired: bool


def check(database: Database, originals: Originals, repair: bool) -> list[Problem]:
    if database.is_damaged():
        return [Problem("The database file is damaged. Move its folder away, and restore a backup.", False)]
    originals.erase()  # a removal that was cut short is not a fault
    with database.storage_errors(), originals.erasing():
        problems = [Problem(fault, repair) for fault in (*_keywords(database, repair), *_vectors(database, repair))]
        if unused := originals.unused():
            problems.append(Problem(f"The library holds {plural(len(unused), 'file')} of no document.", repair))
        if repair:
            originals.delete(unused)
            with database.write() as connection:
                discard(connection, PASSAGES)
        problems += _originals(database, originals, repair)
    if repair:
        originals.erase(max_compacted_bytes=math.inf)
    return problems


def _originals(database: Database, originals: Originals, repair: bool) -> Iterator[Problem]:
    with database.read() as connection:
        stored = connection.execute(select(documents.c.name, documents.c.path, documents.c.content_hash)).all()
        learned = connection.execute(select(collections.c.name, lessons.c.content_hash).join(lessons)).all()
    for name, path, digest in stored:
        if originals.get(digest) is None:
            data = _read_if_intact(Path(path), digest) if path and repair else None
            if data is not None:
                with database.write(digest):
                    originals.put(digest, data)
            yield Problem(f"The stored original of {name} is missing or damaged.", data is not None)
    for name, digest in learned:
        if digest and originals.get(digest) is None:
            yield Problem(f"What “{name}” learned is missing or damaged. `rag-chat learn --undo` removes it.", False)


def _keywords(database: Database, repair: bool) -> Iterator[str]:
    with database.write() as connection:
        faults = list(keywords.of(connection).faults(connection, repair))
        stored = connection.execute(select(documents.c.id, documents.c.collection_id, documents.c.name)).all()
    yield from faults
    for document_id, collection_id, name in stored if repair or not faults else ():
        own = passages.c.document_id == document_id
        with database.write(collection_id) as connection:
            ids, entries = select(passages.c.id).where(own), keyword_entries(connection, own)
            if not keywords.of(connection).holds(connection, collection_id, ids, entries):
                if repair:
                    index_keywords(connection, document_id)
                yield f"The keywords of {name} are out of date."


def _vectors(database: Database, repair: bool) -> Iterator[str]:
    with database.read() as connection:
        stored = connection.execute(select(spaces)).all()
    for space in stored:
        vector = select(vectors.c.passage_id).where(
            vectors.c.space_id == space.id, vectors.c.passage_id == passages.c.id
        )
        unfilled = select(func.min(passages.c.id), func.count()).where(
            passages.c.collection_id == space.collection_id, passages.c.id <= space.filled_to, ~vector.exists()
        )
        with database.write(space.collection_id) as connection:
            first, count = connection.execute(unfilled).one()
            if count and repair:  # the worker looks for gaps from there
                connection.execute(update(spaces).where(spaces.c.id == space.id), {"filled_to": first - 1})
                count_removal(connection, space.collection_id)
        if count:
            yield f"Vectors are missing for {plural(count, 'passage')}."


def _read_if_intact(path: Path, digest: str) -> bytes | None:
    with suppress(OSError):
        if content_hash(data := path.read_bytes()) == digest:
            return data
    return None
