"""The database on a PostgreSQL server with pgvector, which several machines can share."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import psycopg
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import Connection, Table, create_engine, event, func, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError, IntegrityError, SQLAlchemyError

from rag_chat.core.errors import InputError, NotFoundError, StorageError
from rag_chat.storage.database import JUST_DELETED, Database, HeldError, VectorSearch
from rag_chat.storage.postgres import keywords, vectors

POOL_SIZE, POOL_OVERFLOW = 10, 20
MIN_POLL_S, MAX_POLL_S = 0.005, 1.0
DEFAULTS = {"connect_timeout": "10", "application_name": "rag-chat", "keepalives_idle": "30"}
SESSION = (
    "SET jit = off",  # compiling takes longer than any of these queries
    "SET tcp_keepalives_idle = 30",  # so that the locks of a machine that has vanished are freed
    "SET tcp_keepalives_interval = 5",
)
_WAIT_FOR = text("SELECT pg_advisory_xact_lock(key) FROM unnest(CAST(:keys AS bigint[])) AS key")


class PostgresDatabase(Database):
    is_shared = True

    def __init__(self, home: Path, url: str) -> None:
        try:
            address = make_url(url)
        except (ArgumentError, ValueError):
            address = None
        if address is None or address.get_backend_name() not in ("postgres", "postgresql"):
            raise InputError("RAG_CHAT_DATABASE must look like postgresql://USER:PASSWORD@HOST/NAME.")
        engine = create_engine(
            address.set(drivername="postgresql+psycopg", query={**DEFAULTS, **address.query}),
            # A prepared statement's one plan cannot suit both a small collection and a large one.
            connect_args={"prepare_threshold": None},
            isolation_level="READ COMMITTED",  # a writer must see what was committed while it waited for its lock
            pool_size=POOL_SIZE,
            max_overflow=POOL_OVERFLOW,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(home, f"the database “{address.database}”", engine, keywords)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.storage_errors(), self._engine.connect() as connection:
            yield connection.execution_options(isolation_level="REPEATABLE READ")

    @contextmanager
    def write(self, *subjects: int | str) -> Iterator[Connection]:
        with self.storage_errors(), self._engine.begin() as connection:
            connection.execute(_WAIT_FOR, {"keys": [_key("write", subject) for subject in subjects or [""]]})
            yield connection

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """It is also lost if the server restarts, so it spares double work and cannot rule that out.

        Waiting is done here, because a statement that waits in the server holds up vacuuming and index builds.
        """
        key, pause = _key("lock", name), MIN_POLL_S
        while True:
            with self._outside_transactions() as connection:
                if connection.scalar(select(func.pg_try_advisory_lock(key))):
                    try:
                        yield
                    finally:
                        with suppress(DBAPIError):
                            connection.execute(select(func.pg_advisory_unlock(key)))
                    return
            if not wait:
                raise HeldError
            time.sleep(pause := min(2 * pause, MAX_POLL_S))

    def vector_search(self, collection_id: int) -> VectorSearch:
        return vectors.PgvectorSearch(self)

    def index_vectors(self, space_id: int) -> None:
        with suppress(HeldError), self.lock("indexing", wait=False), self._outside_transactions() as connection:
            vectors.build_index(connection, space_id)

    def wipe(self, keywords_too: bool, max_compacted_bytes: float) -> None:
        """Deleted rows stay in the server's files and log until it reuses their space."""

    def is_damaged(self) -> bool:
        return False  # the server checks its own pages

    def last_id(self, connection: Connection, table: Table) -> int:
        last = text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))")
        return connection.scalar(last, {"name": table.name}) or 0

    def set_last_id(self, connection: Connection, table: Table, last: int) -> None:
        statement = text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)")
        connection.execute(statement, {"name": table.name, "last": max(last, 1)})

    @contextmanager
    def storage_errors(self) -> Iterator[None]:
        try:
            yield
        except IntegrityError as error:
            raise NotFoundError(JUST_DELETED) from error
        except (SQLAlchemyError, psycopg.Error) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]  # the later lines can quote a row
            raise StorageError(
                f"The database could not be used ({cause}). Try again, and tell your administrator if that fails too."
            ) from error
        except OSError as error:
            raise StorageError(f"{error.filename or self.home} could not be used: {error.strerror}.") from error

    @contextmanager
    def _outside_transactions(self) -> Iterator[Connection]:
        with self.storage_errors(), self._engine.connect() as connection:
            yield connection.execution_options(isolation_level="AUTOCOMMIT")

    def _migrating(self) -> AbstractContextManager[Connection]:
        return self.write("migrating")


class _TextDumper(StrDumperUnknown):
    """PostgreSQL cannot store a NUL."""

    def dump(self, obj: str) -> Any:
        return super().dump(obj.replace("\0", "\ufffd"))


def _configure(connection: psycopg.Connection[Any], record: object) -> None:
    connection.adapters.register_dumper(str, _TextDumper)
    connection.execute(";".join(SESSION))
    connection.commit()


def _key(*parts: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=8).digest(), signed=True)
