"""The original files, stored once under the hash of their content. A file's name is only ever a label."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, delete, insert, select, union

from rag_chat.core.errors import StorageError
from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.schema import discarded, documents, jobs, lessons

FOLDER_NAME = "originals"
DIGEST = re.compile("[0-9a-f]{64}")
PASSAGES, PASSWORD = "passages", "password"
MAX_COMPACTED_BYTES = 500_000_000  # takes a few seconds, during which nothing else can write


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def discard(connection: Connection, what: str | None) -> None:
    """Note the hash of an original that may be needed no longer, or any name for text that was deleted.

    `Originals.erase` does the rest.
    """
    if what:
        connection.execute(insert(discarded), {"content_hash": what})


def in_use(connection: Connection) -> set[str]:
    users = (select(table.c.content_hash) for table in (documents, jobs, lessons))
    return set(filter(None, connection.scalars(union(*users))))


class Originals:
    """Files are written and deleted under the database's write lock, so none is deleted just as it gains a user."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.folder = database.path.with_name(FOLDER_NAME)
        self._unpacked = database.path.with_name("learned")

    def erasing(self) -> FileLock:
        """Hold this to keep any process from erasing."""
        return FileLock(self._database.path.with_name("erasing.lock"))

    def path(self, digest: str) -> Path:
        return self.folder / digest

    def holds(self, digest: str) -> bool:
        """Whether it is there, and intact."""
        try:
            with self.path(digest).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest() == digest
        except OSError:
            return False

    def put(self, digest: str, data: bytes, only_copy: bool = False) -> None:
        """Waiting for the disk takes most of the time of an import, so it is done for what cannot be copied again."""
        if self.holds(digest):
            return
        self.folder.mkdir(exist_ok=True)
        partial = self.folder / "partial"
        try:
            with partial.open("wb") as file:
                file.write(data)
                if only_copy:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(self.path(digest))
        finally:
            partial.unlink(missing_ok=True)

    def unpacked(self, digest: str) -> Path:
        """The folder of a stored ZIP file's contents. It appears in one step."""
        folder = self._unpacked / digest
        with self._database.storage_errors():
            if not folder.exists():
                self._unpacked.mkdir(exist_ok=True)
                with FileLock(self._unpacked.with_suffix(".lock")):
                    if not self.holds(digest):
                        raise StorageError("What this collection learned is damaged. Run `rag-chat learn --undo`.")
                    if not folder.exists():
                        shutil.unpack_archive(self.path(digest), folder.with_suffix(".partial"), "zip")
                        folder.with_suffix(".partial").rename(folder)
        return folder

    def unused(self, connection: Connection) -> list[Path]:
        """Those of removed documents, and what a crash left between a file and its record."""
        used = in_use(connection)
        return [path for path in self.folder.glob("*") if path.name not in used and not path.name.startswith(".")]

    def erase(self, max_compacted_bytes: float = MAX_COMPACTED_BYTES) -> None:
        """Take off the disk all that is left of what was discarded: originals, keywords and old database pages."""
        if not self._discarded():
            return
        with self._database.storage_errors(), self.erasing():
            if not (noted := self._discarded()):  # another process has just done it
                return
            with self._database.write() as connection:
                for path in self.unused(connection):
                    path.unlink()
                for folder in self._unpacked.glob("*"):
                    if not self.path(folder.stem).exists():
                        shutil.rmtree(folder, ignore_errors=True)  # Windows keeps what is loaded, until the next time
            if PASSAGES in noted.values():
                keywords.purge(self._database.write)
            if not all(map(DIGEST.fullmatch, noted.values())):
                self._database.compact(max_compacted_bytes)
                self._database.empty_log()
            with self._database.write() as connection:
                connection.execute(delete(discarded).where(discarded.c.id <= max(noted)))

    def _discarded(self) -> dict[int, str]:
        with self._database.read() as connection:
            return dict(connection.execute(select(discarded.c.id, discarded.c.content_hash)).all())
