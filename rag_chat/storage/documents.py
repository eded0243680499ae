"""The documents of one collection, and their passages."""

import hashlib
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from struct import Struct
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, insert, select, update

from rag_chat.core.blocks import Box
from rag_chat.core.people import LOCAL
from rag_chat.core.records import Chunk, Contents, Document, Passage, described
from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.originals import PASSAGES, discard
from rag_chat.storage.schema import collections, discarded, documents, jobs, passages

BOX = Struct("<iiffff")
MAX_POSITION = 2**31 - 1
MAX_IDS = 10_000  # in one statement. SQLite takes 32,766

_UPDATE = update(documents).where(documents.c.id == bindparam("document"))


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a file came from, and what it held."""

    name: str
    path: str | None = None
    stamp: str | None = None
    content_hash: str | None = None
    size: int = 0


class DocumentStore:
    def __init__(self, database: Database, collection_id: int) -> None:
        self._database = database
        self._collection_id = collection_id
        self._mine = documents.c.collection_id == collection_id

    def all(self) -> list[Document]:
        return self._documents()

    def matching(self, name: str) -> list[Document]:
        """The document with this id or path, or else all with this name."""
        exact = self._documents(documents.c.id == name) or self._documents(documents.c.path == name)
        return exact or self._documents(documents.c.name == name)

    def is_empty(self) -> bool:
        with self._database.read() as connection:
            return connection.scalar(select(documents.c.id).where(self._mine).limit(1)) is None

    def origins(self) -> dict[str, Origin]:
        """The documents that have a path, by id."""
        columns = [documents.c[name] for name in Origin.__slots__]
        with self._database.read() as connection:
            rows = connection.execute(select(documents.c.id, *columns).where(self._mine, documents.c.path.is_not(None)))
            return {row[0]: Origin(*row[1:]) for row in rows}

    def passages(self, ids: Iterable[int]) -> dict[int, Passage]:
        with self._database.read() as connection:
            return {passage.id: passage for passage in load_passages(connection, passages.c.id.in_(ids))}

    def stretch(self, document_id: str, start: int, stop: int) -> list[Passage]:
        with self._database.read() as connection:
            within = passages.c.position.between(min(start, MAX_POSITION), min(stop - 1, MAX_POSITION))
            found = load_passages(connection, self._mine, passages.c.document_id == document_id, within)
        return sorted(found, key=lambda passage: passage.position)

    def move(self, document_id: str, origin: Origin) -> None:
        """Follow a file that was renamed or touched, without reading it again."""
        with self._database.write(self._collection_id) as connection:
            this = self._mine & (documents.c.id == document_id)
            renamed = connection.scalar(select(documents.c.name).where(this)) != origin.name
            connection.execute(
                update(documents).where(this), {"name": origin.name, "path": origin.path, "stamp": origin.stamp}
            )
            if renamed:
                index_keywords(connection, document_id)

    def remove(self, document_ids: Sequence[str]) -> None:
        with self._database.write(self._collection_id) as connection:
            for start in range(0, len(document_ids), MAX_IDS):
                batch = document_ids[start : start + MAX_IDS]
                remove_documents(connection, self._collection_id, documents.c.id.in_(batch))

    def _documents(self, *conditions: ColumnElement[bool]) -> list[Document]:
        with self._database.read() as connection:
            found = map(_document, connection.execute(select(documents).where(self._mine, *conditions)))
            return sorted(found, key=lambda document: (document.name, document.added))


def save_document(
    connection: Connection,
    collection_id: int,
    previous_id: str | None,
    origin: Origin,
    contents: Contents,
    added_by: str = LOCAL,
) -> str:
    """Add a document, or a new version of one. Passages that have not changed keep their ids, and so their vectors."""
    values = {name: getattr(origin, name) for name in Origin.__slots__} | {
        "title": contents.title,
        "pages": contents.pages,
        "passages": len(contents.chunks),
        "notes": contents.notes,
        "added": time.time(),
        "added_by": added_by,
    }
    document_id = previous_id or secrets.token_hex(6)
    own_passages = passages.c.document_id == document_id
    old: dict[str, list[int]] = defaultdict(list)
    if previous_id:
        this = documents.c.id == document_id
        version, digest = connection.execute(select(documents.c.version, documents.c.content_hash).where(this)).one()
        discard(connection, digest)
        if version:  # a skimmed text holds nothing that has gone
            discard(connection, PASSAGES)
        connection.execute(update(documents).where(this).values(version=documents.c.version + 1, **values))
        keywords.of(connection).remove(connection, select(passages.c.id).where(own_passages))
        for passage_id, fingerprint in connection.execute(
            select(passages.c.id, passages.c.fingerprint).where(own_passages)
        ):
            old[fingerprint].append(passage_id)
    else:
        connection.execute(
            insert(documents), values | {"id": document_id, "collection_id": collection_id, "version": 1}
        )

    new, kept = [], []
    for position, chunk in enumerate(contents.chunks):
        row = _row(chunk, contents.title, position)
        if same := old.get(row["fingerprint"]):
            kept.append(row | {"passage": same.pop()})
        else:
            new.append(row | {"collection_id": collection_id, "document_id": document_id})
    one_passage = passages.c.id == bindparam("passage")
    if gone := [{"passage": passage_id} for ids in old.values() for passage_id in ids]:
        connection.execute(delete(passages).where(one_passage), gone)
        count_removal(connection, collection_id)
    if kept:
        connection.execute(update(passages).where(one_passage), kept)
    if new:
        connection.execute(insert(passages), new)
    ids = connection.scalars(select(passages.c.id).where(own_passages).order_by(passages.c.position)).all()
    connection.execute(_UPDATE, {"document": document_id, "last_passage": max(ids, default=0)})
    pairs = zip(ids, contents.chunks, strict=True)
    entries = [keywords.entry(id_, origin.name, contents.title, chunk) for id_, chunk in pairs]
    keywords.of(connection).add(connection, collection_id, entries)
    return document_id


def remove_documents(connection: Connection, collection_id: int, *conditions: ColumnElement[bool]) -> None:
    """Passages, vectors and the copies of passages in chats go with them, through their foreign keys."""
    conditions = (documents.c.collection_id == collection_id, *conditions)
    keywords.of(connection).remove(connection, select(passages.c.id).join(documents).where(*conditions))
    names = jobs.c.document_id.in_(select(documents.c.id).where(*conditions))
    connection.execute(delete(jobs).where(names, jobs.c.state.in_(["added", "updated", "unchanged"])))
    hashes = select(documents.c.content_hash).where(*conditions)
    connection.execute(insert(discarded).from_select(["content_hash"], hashes))
    connection.execute(delete(documents).where(*conditions))
    discard(connection, PASSAGES)
    count_removal(connection, collection_id)


def index_keywords(connection: Connection, document_id: str) -> None:
    if collection_id := connection.scalar(select(documents.c.collection_id).where(documents.c.id == document_id)):
        index = keywords.of(connection)
        index.remove(connection, select(passages.c.id).where(passages.c.document_id == document_id))
        index.add(connection, collection_id, keyword_entries(connection, passages.c.document_id == document_id))


def keyword_entries(connection: Connection, which: ColumnElement[bool]) -> list[keywords.Entry]:
    found = load_passages(connection, which)
    return [keywords.entry(passage.id, passage.document, passage.title, passage) for passage in found]


def load_passages(connection: Connection, *conditions: ColumnElement[bool]) -> list[Passage]:
    statement = select(passages, documents.c.name, documents.c.version, documents.c.title).join(documents)
    return [
        Passage(
            row.text,
            tuple(row.headings),
            row.page,
            row.location,
            tuple(map(Box._make, BOX.iter_unpack(row.boxes))),
            id=row.id,
            position=row.position,
            document_id=row.document_id,
            document=row.name,
            version=row.version,
            title=row.title,
        )
        for row in connection.execute(statement.where(*conditions))
    ]


def count_removal(connection: Connection, collection_id: int) -> None:
    this = collections.c.id == collection_id
    connection.execute(update(collections).where(this).values(removals=collections.c.removals + 1))


def _row(chunk: Chunk, title: str, position: int) -> dict[str, Any]:
    return {
        "position": position,
        "fingerprint": hashlib.blake2b(described(chunk, title).encode(), digest_size=12).hexdigest(),
        "page": chunk.page,
        "location": chunk.location,
        "headings": chunk.headings,
        "text": chunk.text,
        "boxes": b"".join(BOX.pack(*box) for box in chunk.boxes),
    }


def _document(row: Row[Any]) -> Document:
    fields: dict[str, Any] = {name: getattr(row, name) for name in Document.__slots__}
    fields.update(notes=tuple(row.notes), added=datetime.fromtimestamp(row.added, UTC))
    return Document(**fields)
