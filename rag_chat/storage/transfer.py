"""Copies a whole library from one database to another, of either kind."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, true

from rag_chat.core.errors import InputError, StorageError
from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.documents import keyword_entries
from rag_chat.storage.originals import Originals, in_use
from rag_chat.storage.schema import INSTALLATION, chats, collections, discarded, metadata, passages, preferences, spaces
from rag_chat.storage.sqlite.database import FILE_NAME, SqliteDatabase

BATCH, KEYWORD_BATCH = 2000, 20_000
MISSING_ORIGINAL = "An original is missing or damaged. Run `rag-chat check`, then try again."

Report = Callable[[str], None]


def move(home: Path, location: str | None, target: Database, originals: Originals, report: Report) -> None:
    """The target's records appear in one step, at the end."""
    if not (home / FILE_NAME).is_file():
        raise InputError(f"There is no library in {home}. Give the folder that holds {FILE_NAME}.")
    if isinstance(target, SqliteDatabase) and target.path.samefile(home / FILE_NAME):
        raise InputError("Set RAG_CHAT_DATABASE to the PostgreSQL database that the library should move to.")
    with target.read() as connection:
        require_empty(target, connection)
    with closing(SqliteDatabase(home)) as source, source.lock("erasing"), originals.erasing(), source.read() as reading:
        places = Originals(source), Originals(source, location)
        for number, digest in enumerate(digests := in_use(reading), 1):
            report(f"Copying originals: {number:,} of {len(digests):,}")
            if (data := places[0].get(digest) or places[1].get(digest)) is None:
                raise StorageError(MISSING_ORIGINAL)
            originals.put(digest, data, only_copy=True)
        copy_records(source, reading, target, report)


def copy_records(source: Database, reading: Connection, target: Database, report: Report = lambda _: None) -> None:
    tables = [table for table in metadata.sorted_tables if table is not discarded]
    with target.write() as writing:
        require_empty(target, writing)
        for table in reversed(tables):
            writing.execute(delete(table).where(_travels(table)))
        for table in tables:
            _copy_table(table, reading, writing, report)
            if table.dialect_options["sqlite"]["autoincrement"]:  # an id that was given out must not come again
                target.set_last_id(writing, table, source.last_id(reading, table))
        _index_keywords(writing, report)
        space_ids = writing.scalars(select(spaces.c.id)).all()
    report("Indexing vectors")
    for space_id in space_ids:
        target.index_vectors(space_id)


def require_empty(database: Database, connection: Connection) -> None:
    if in_use(connection) or connection.scalar(select(chats.c.id).limit(1)):
        raise InputError(
            f"The library in {database.label} is not empty, and this would overwrite it. "
            f"Set {'RAG_CHAT_DATABASE' if database.is_shared else 'RAG_CHAT_HOME'} to a new one."
        )


def _copy_table(table: Table, reading: Connection, writing: Connection, report: Report) -> None:
    rows, copied = reading.execute(select(table).where(_travels(table)).execution_options(yield_per=BATCH)), 0
    for batch in rows.mappings().partitions():
        writing.execute(insert(table), list(map(dict, batch)))
        report(f"Copying {table.name}: {(copied := copied + len(batch)):,}")


def _index_keywords(connection: Connection, report: Report) -> None:
    """Many passages at a time, because PostgreSQL slows with each change that one transaction makes to a count."""
    done = 0
    for collection_id in connection.scalars(select(collections.c.id)).all():
        own = passages.c.collection_id == collection_id
        ids = connection.scalars(select(passages.c.id).where(own).order_by(passages.c.id)).all()
        for batch in (ids[start : start + KEYWORD_BATCH] for start in range(0, len(ids), KEYWORD_BATCH)):
            entries = keyword_entries(connection, own & passages.c.id.between(batch[0], batch[-1]))
            keywords.of(connection).add(connection, collection_id, entries)
            report(f"Indexing keywords: {(done := done + len(batch)):,}")


def _travels(table: Table) -> ColumnElement[bool]:
    return preferences.c.owner != INSTALLATION if table is preferences else true()
