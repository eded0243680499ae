"""The SQLite database, which is the truth: every index is derived from it."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DatabaseError, IntegrityError

from rag_chat.core.errors import NotFoundError, StorageError
from rag_chat.storage.schema import REVISION

FILE_NAME = "library.db"
BUSY_TIMEOUT_S = 120  # longer than the largest file takes to write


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
        with self.read() as connection:
            current = _revision(connection) == REVISION
        if not current:
            self._migrate()

    def read(self) -> AbstractContextManager[Connection]:
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Connection]:
        """Takes the write lock at once: SQLite fails, rather than waits, when a reading transaction starts to write."""
        return self._transaction("BEGIN IMMEDIATE")

    def empty_log(self) -> None:
        """Overwrite the write-ahead log, which still holds the pages of what was deleted."""
        with self.storage_errors(), self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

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
            advice = (
                "Restore a backup with `rag-chat restore`."
                if "malformed" in str(cause) or "not a database" in str(cause)
                else "Check that the disk has space and that the folder can be written, then try again."
            )
            raise StorageError(f"The library in {self.path.parent} could not be used: {cause}. {advice}") from error

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.storage_errors(), self._engine.begin() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def _migrate(self) -> None:
        from alembic import command  # slow to import, and seldom needed
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "rag_chat.storage:migrations")
        with self.write() as connection:
            if (_revision(connection) or "") > REVISION:
                raise StorageError(f"{self.path} was written by a newer RAG Chat. Upgrade RAG Chat to open it.")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))  # type: ignore[no-any-return]


def _configure(connection: sqlite3.Connection, record: object) -> None:
    connection.isolation_level = None  # transactions are begun by hand
    for pragma in ("journal_mode=WAL", "synchronous=NORMAL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
