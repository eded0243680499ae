"""The original files, stored once under the hash of their content. A file's name is only ever a label."""

import hashlib
import os
from pathlib import Path

from sqlalchemy import Connection, delete, func, insert, select, union

from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.schema import discarded, documents, jobs

FOLDER_NAME = "originals"


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def discard(connection: Connection, digest: str | None) -> None:
    """Note that this content may be needed no longer. `Originals.erase` does the rest."""
    if digest:
        connection.execute(insert(discarded), {"content_hash": digest})


def in_use(connection: Connection) -> set[str]:
    return set(filter(None, connection.scalars(union(select(documents.c.content_hash), select(jobs.c.content_hash)))))


class Originals:
    """Files are written and deleted under the database's write lock, so none is deleted just as it gains a user."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.folder = database.path.with_name(FOLDER_NAME)

    def path(self, digest: str) -> Path:
        return self.folder / digest

    def put(self, digest: str, data: bytes) -> None:
        if self.path(digest).exists() and self.path(digest).read_bytes() == data:
            return
        self.folder.mkdir(exist_ok=True)
        partial = self.folder / "partial"
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path(digest))
        finally:
            partial.unlink(missing_ok=True)

    def erase(self) -> None:
        """Take off the disk all that is left of removed documents: originals, keywords and old database pages."""
        with self._database.read() as connection:
            last = connection.scalar(select(func.max(discarded.c.id)))
        if last is None:
            return
        with self._database.write() as connection:
            used = in_use(connection)
            for path in self.folder.glob("*"):  # also finds what a crash left between a file and its record
                if path.name not in used:
                    path.unlink()
        keywords.purge(self._database)
        self._database.empty_log()
        with self._database.write() as connection:
            connection.execute(delete(discarded).where(discarded.c.id <= last))
