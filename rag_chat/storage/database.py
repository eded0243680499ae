"""The database, which is the truth: every index is derived from it. `sqlite` and `postgres` each implement this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Engine, Table, inspect, text

from rag_chat.core.errors import StorageError
from rag_chat.storage.keywords import KeywordIndex
from rag_chat.storage.schema import REVISION

JUST_DELETED = "That chat or collection has just been deleted."


class NewerLibraryError(StorageError):
    """A database that a later version has migrated."""


class DamagedLibraryError(StorageError):
    """A database that cannot be made sense of."""


class HeldError(Exception):
    """A lock that another holds."""


class VectorSearch(Protocol):
    """Of one collection."""

    def load(self, space_id: int) -> None:
        """Do now what the first search would have to."""

    def nearest(
        self, space_id: int, queries: NDArray[np.float32], document_ids: Sequence[str] | None, limit: int
    ) -> list[dict[int, float]]:
        """For each query, cosines by passage id."""


class Database(ABC):
    is_shared: bool  # between machines, which do not see each other's homes

    def __init__(self, home: Path, label: str, engine: Engine, keywords: KeywordIndex) -> None:
        self.home, self.label = home, label
        self._engine = engine.execution_options(keywords=keywords)
        try:
            with self.storage_errors():
                home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._migrate()
        except StorageError:
            self.close()
            raise

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]:
        """All its statements see one moment."""

    @abstractmethod
    def write(self, *subjects: int | str) -> AbstractContextManager[Connection]:
        """Writers that have a subject in common, such as a collection's id, go one at a time. Others may too."""

    @abstractmethod
    def lock(self, name: str, *, wait: bool = True) -> AbstractContextManager[object]:
        """Between all processes, and freed when its holder dies. Without `wait`, it raises `HeldError`."""

    @abstractmethod
    def storage_errors(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def vector_search(self, collection_id: int) -> VectorSearch: ...

    @abstractmethod
    def index_vectors(self, space_id: int) -> None:
        """A space has grown."""

    @abstractmethod
    def wipe(self, keywords_too: bool, max_compacted_bytes: float) -> None:
        """Take deleted rows off the disk, as far as a client can."""

    @abstractmethod
    def is_damaged(self) -> bool: ...

    @abstractmethod
    def last_id(self, connection: Connection, table: Table) -> int:
        """The highest that it has ever given out."""

    @abstractmethod
    def set_last_id(self, connection: Connection, table: Table, last: int) -> None: ...

    @abstractmethod
    def _migrating(self) -> AbstractContextManager[Connection]: ...

    def close(self) -> None:
        self._engine.dispose()

    def _migrate(self) -> None:
        with self.read() as connection:
            is_new = not inspect(connection).has_table("alembic_version")
            revision = None if is_new else connection.scalar(text("SELECT version_num FROM alembic_version"))
        if revision == REVISION:
            return
        if revision and revision > REVISION:
            raise NewerLibraryError(f"{self.label} was written by a newer RAG Chat. Upgrade RAG Chat to open it.")
        from alembic import command  # slow to import, and seldom needed
        from alembic.config import Config

        config = Config()
        config.set_main_option("script_location", "rag_chat.storage:migrations")
        with self._migrating() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
