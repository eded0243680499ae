"""The database as one SQLite file in the home."""

import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Table, create_engine, event, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from rag_chat.core.errors import NotFoundError, StorageError
from rag_chat.storage.database import JUST_DELETED, DamagedLibraryError, Database, HeldError, VectorSearch
from rag_chat.storage.sqlite import keywords
from rag_chat.storage.sqlite.vectors import FaissSearch

FILE_NAME = "library.db"
BUSY_TIMEOUT_S = 120  # longer than the largest file takes to write
ROOM_TO_COMPACT = 3  # times the file's size: a temporary copy, the log, and some to spare


class SqliteDatabase(Database):
    is_shared = False

    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": BUSY_TIMEOUT_S},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(home, str(home), engine, keywords)

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def write(self, *subjects: int | str) -> AbstractContextManager[Connection]:
        """Takes the write lock at once: SQLite fails, rather than waits, when a reading transaction starts to write."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[None]:
        lock = FileLock(self.home / f"{name}.lock", thread_local=False)
        with self.storage_errors():
            try:
                lock.acquire(blocking=wait)
            except Timeout:
                raise HeldError from None
        try:
            yield
        finally:
            lock.release()

    def vector_search(self, collection_id: int) -> VectorSearch:
        return FaissSearch(self, collection_id)

    def index_vectors(self, space_id: int) -> None:
        """Each process's index catches up by itself."""

    def wipe(self, keywords_too: bool, max_compacted_bytes: float) -> None:
        if keywords_too:
            keywords.purge(self.write)
        self.compact(max_compacted_bytes)
        self._empty_log()

    def is_damaged(self) -> bool:
        """Apart from the keyword index, which can be rebuilt, and which newer SQLite checks here too."""
        try:
            with self.read() as connection:
                faults = connection.scalars(text("PRAGMA quick_check")).all()
        except DamagedLibraryError:
            return True
        return any(fault != "ok" and "fts5" not in fault.lower() for fault in faults)

    def last_id(self, connection: Connection, table: Table) -> int:
        return connection.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}) or 0

    def set_last_id(self, connection: Connection, table: Table, last: int) -> None:
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), {"name": table.name})
        connection.execute(
            text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), {"name": table.name, "last": last}
        )

    def compact(self, max_bytes: float) -> None:
        """Write the file afresh. Deleted rows are zeroed, but a row that once moved leaves a copy in its old page."""
        with self.storage_errors():
            if self.path.stat().st_size <= min(max_bytes, shutil.disk_usage(self.home).free / ROOM_TO_COMPACT):
                self._run("VACUUM")

    def copy_to(self, target: Path) -> None:
        with self.storage_errors(), self._engine.connect() as connection, closing(sqlite3.connect(target)) as copy:
            source: Any = connection.connection.driver_connection
            source.backup(copy)

    @contextmanager
    def storage_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError as error:
            raise NotFoundError(JUST_DELETED) from error
        except (DatabaseError, sqlite3.DatabaseError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else getattr(error, "orig", error)
            message = f"The library in {self.home} could not be used: {cause}."
            if re.search("malformed|not a database|corrupt|vtable constructor", str(cause)):
                advice = "Run `rag-chat check --repair`. If that fails, move the folder away and restore a backup."
                raise DamagedLibraryError(f"{message} {advice}") from error
            advice = "Check that the disk has space and that the folder can be written, then try again."
            raise StorageError(f"{message} {advice}") from error

    def _empty_log(self) -> None:
        """Overwrite the write-ahead log, which still holds the pages of what was deleted."""
        deadline = time.monotonic() + BUSY_TIMEOUT_S
        while self._run("PRAGMA wal_checkpoint(TRUNCATE)"):  # busy: SQLite does not wait for another checkpoint
            if time.monotonic() > deadline:
                raise StorageError(
                    f"Another program is reading {self.path}, so deleted text is still on the disk. Close it, "
                    "then run `rag-chat check --repair`."
                )
            time.sleep(0.05)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.storage_errors(), self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def _run(self, statement: str) -> Any:
        """Outside any transaction."""
        with self.storage_errors(), self._engine.connect() as connection:
            result = connection.exec_driver_sql(statement)
            return result.scalar() if result.returns_rows else None

    @contextmanager
    def _migrating(self) -> Iterator[Connection]:
        # When two processes turn the log on at once, SQLite fails one of them rather than making it wait.
        with self.lock("migrating"):
            self._run("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                yield connection


def _configure(connection: sqlite3.Connection, record: object) -> None:
    connection.isolation_level = None  # transactions are begun by hand
    for pragma in ("synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
