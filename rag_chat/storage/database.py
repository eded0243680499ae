"""The SQLite database, which is the truth: every index is derived from it."""

import re
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from rag_chat.core.errors import NotFoundError, StorageError
from rag_chat.storage.schema import REVISION

FILE_NAME = "library.db"
BUSY_TIMEOUT_S = 120  # longer than the largest file takes to write
ROOM_TO_COMPACT = 3  # times the file's size: a temporary copy, the log, and some to spare


class NewerLibraryError(StorageError):
    """A database that a later version has migrated."""


class DamagedLibraryError(StorageError):
    """A database that SQLite cannot make sense of."""


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        with self.storage_errors():
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": BUSY_TIMEOUT_S},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        try:
            self._migrate()
        except StorageError:
            self.close()
            raise

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """Takes the write lock at once: SQLite fails, rather than waits, when a reading transaction starts to write."""
        return self._transaction("BEGIN IMMEDIATE")

    def compact(self, max_bytes: float) -> None:
        """Write the file afresh. Deleted rows are zeroed, but a row that once moved leaves a copy in its old page."""
        with self.storage_errors():
            if self.path.stat().st_size <= min(max_bytes, shutil.disk_usage(self.path.parent).free / ROOM_TO_COMPACT):
                self._run("VACUUM")

    def empty_log(self) -> None:
        """Overwrite the write-ahead log, which still holds the pages of what was deleted."""
        deadline = time.monotonic() + BUSY_TIMEOUT_S
        while self._run("PRAGMA wal_checkpoint(TRUNCATE)"):  # busy: SQLite does not wait for another checkpoint
            if time.monotonic() > deadline:
                raise StorageError(
                    f"Another program is reading {self.path}, so deleted text is still on the disk. Close it, "
                    "then run `rag-chat check --repair`."
                )
            time.sleep(0.05)

    def copy_to(self, target: Path) -> None:
        with self.storage_errors(), self._engine.connect() as connection, closing(sqlite3.connect(target)) as copy:
            source: Any = connection.connection.driver_connection
            source.backup(copy)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def storage_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError as error:
            raise NotFoundError("That chat or collection has just been deleted.") from error
        except (DatabaseError, sqlite3.DatabaseError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else getattr(error, "orig", error)
            message = f"The library in {self.path.parent} could not be used: {cause}."
            if re.search("malformed|not a database|corrupt|vtable constructor", str(cause)):
                advice = "Run `rag-chat check --repair`. If that fails, move the folder away and restore a backup."
                raise DamagedLibraryError(f"{message} {advice}") from error
            advice = "Check that the disk has space and that the folder can be written, then try again."
            raise StorageError(f"{message} {advice}") from error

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

    def _migrate(self) -> None:
        with self.read() as connection:
            revision = _revision(connection)
        if revision == REVISION:
            return
        if revision and revision > REVISION:
            raise NewerLibraryError(f"{self.path} was written by a newer RAG Chat. Upgrade RAG Chat to open it.")
        from alembic import command  # slow to import, and seldom needed
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "rag_chat.storage:migrations")
        # When two processes turn the log on at once, SQLite fails one of them rather than making it wait.
        with self.storage_errors(), FileLock(self.path.with_name("migrating.lock")):
            self._run("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                config.attributes["connection"] = connection
                command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _configure(connection: sqlite3.Connection, record: object) -> None:
    connection.isolation_level = None  # transactions are begun by hand
    for pragma in ("synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
