"""The original files, stored once under the hash of their content. A file's name is only ever a label."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from filelock import FileLock
from fsspec import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from sqlalchemy import Connection, bindparam, delete, insert, select, union
from sqlalchemy.exc import SQLAlchemyError

from rag_chat.core.errors import InputError, RagChatError, StorageError
from rag_chat.storage.database import Database
from rag_chat.storage.schema import INSTALLATION, discarded, documents, jobs, lessons, preferences

FOLDER_NAME, MARK = "originals", "README.txt"
DIGEST = re.compile("[0-9a-f]{64}")
OUR_FILE = re.compile(rf"{DIGEST.pattern}(\.partial)?|partial")
PASSAGES, PASSWORD = "passages", "password"
MAX_COMPACTED_BYTES = 500_000_000  # takes a few seconds, during which nothing else can write
DELETED_TOGETHER = 50
_USERS = (documents.c.content_hash, jobs.c.content_hash, lessons.c.content_hash)


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def discard(connection: Connection, what: str | None) -> None:
    """Note the hash of an original that may be needed no longer, or any name for text that was deleted.

    `Originals.erase` does the rest.
    """
    if what:
        connection.execute(insert(discarded), {"content_hash": what})


def in_use(connection: Connection, among: Sequence[str] | None = None) -> set[str]:
    users = (select(column).where(column.is_not(None) if among is None else column.in_(among)) for column in _USERS)
    return set(connection.scalars(union(*users)))


class Originals:
    """A file is written and deleted in a transaction on its hash, so none is deleted just as it gains a user."""

    def __init__(self, database: Database, location: str | None = None) -> None:
        self._database = database
        self._unpacked = database.home / "learned"
        self._folder: str
        try:
            default = LocalFileSystem(), (database.home / FOLDER_NAME).as_posix()
            self._files, self._folder = url_to_fs(location) if location else default
        except (ImportError, ValueError, OSError) as error:
            raise InputError(f"RAG_CHAT_ORIGINALS cannot be used: {error}.") from None
        if database.is_shared:
            self._folder = self._own_folder()

    def _own_folder(self) -> str:
        """A server's database has a folder to itself, so that no other library takes its files for unused ones.

        All its processes must see that folder, or each would fail the others' uploads.
        """
        this = {"owner": INSTALLATION, "name": "originals"}
        with self._database.write("originals") as connection, self._errors():
            if not (name := connection.scalar(select(preferences.c.value).filter_by(**this))):
                name = f"library-{secrets.token_hex(8)}"
                self._files.makedirs(self._path(name), exist_ok=True)
                self._files.pipe_file(self._path(f"{name}/{MARK}"), b"A RAG Chat database keeps its originals here.")
                connection.execute(insert(preferences), this | {"value": name})
            elif not self._files.exists(self._path(f"{name}/{MARK}")):
                raise InputError(
                    f"This database's originals are not in {self._folder}. Set RAG_CHAT_ORIGINALS to the place that "
                    f"has the folder {name}, and to the same place for every process."
                )
        return self._path(name)

    def erasing(self) -> AbstractContextManager[object]:
        """Hold this to keep any process from erasing."""
        return self._database.lock("erasing")

    def get(self, digest: str) -> bytes | None:
        """None if it is missing or damaged."""
        with self._errors(), suppress(FileNotFoundError):
            data: bytes = self._files.cat_file(self._path(digest))
            return data if content_hash(data) == digest else None
        return None

    def put(self, digest: str, data: bytes, only_copy: bool = False) -> None:
        """Waiting for the disk takes most of the time of an import, so it is done for what cannot be copied again."""
        if self.get(digest) is None:
            with self._errors():
                self._write(digest, data, only_copy)

    def unpacked(self, digest: str) -> Path:
        """The folder of a stored ZIP file's contents. It appears in one step."""
        folder = self._unpacked / digest
        with self._database.storage_errors():
            if not folder.exists():
                self._unpacked.mkdir(exist_ok=True)
                with FileLock(self._unpacked.with_suffix(".lock")):
                    if (data := self.get(digest)) is None:
                        raise StorageError("What this collection learned is damaged. Run `rag-chat learn --undo`.")
                    if not folder.exists():
                        ZipFile(BytesIO(data)).extractall(folder.with_suffix(".partial"))
                        folder.with_suffix(".partial").rename(folder)
        return folder

    def unused(self) -> list[str]:
        """What a crash left between a file and its record. Files that are not named as ours are someone else's."""
        paths = []
        with self._errors(), suppress(FileNotFoundError):
            self._files.invalidate_cache()
            paths = self._files.ls(self._folder, detail=False)
        with self._database.read() as connection:
            used = in_use(connection)
        return [name for path in paths if OUR_FILE.fullmatch(name := path.rpartition("/")[2]) and name not in used]

    def delete(self, names: Iterable[str]) -> None:
        """Those that are not in use. The caller holds `erasing`."""
        digests = sorted({name.removesuffix(".partial") for name in names})
        for batch in (digests[start : start + DELETED_TOGETHER] for start in range(0, len(digests), DELETED_TOGETHER)):
            with self._database.write(*batch) as connection, self._errors():
                for name in {*batch, *(f"{digest}.partial" for digest in batch)} - in_use(connection, batch):
                    with suppress(FileNotFoundError):
                        self._files.rm_file(self._path(name))

    def erase(self, max_compacted_bytes: float = MAX_COMPACTED_BYTES) -> None:
        """Take off the disk all that is left of what was discarded: originals, keywords and old database pages."""
        if not self._discarded():
            return
        with self._database.storage_errors(), self.erasing():
            if not (noted := self._discarded()):  # another process has just done it
                return
            self.delete(filter(DIGEST.fullmatch, noted.values()))
            self._forget_unpacked()
            if not all(map(DIGEST.fullmatch, noted.values())):
                self._database.wipe(PASSAGES in noted.values(), max_compacted_bytes)
            with self._database.write() as connection:
                connection.execute(
                    delete(discarded).where(discarded.c.id == bindparam("done")), [{"done": id_} for id_ in noted]
                )

    def _forget_unpacked(self) -> None:
        for folder in self._unpacked.glob("*"):
            with self._database.read() as connection:
                if not in_use(connection, [folder.stem]):
                    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps what is loaded, until the next time

    def _discarded(self) -> dict[int, str]:
        with self._database.read() as connection:
            return dict(connection.execute(select(discarded.c.id, discarded.c.content_hash)).all())

    def _path(self, name: str) -> str:
        return f"{self._folder}/{name}"

    def _write(self, name: str, data: bytes, only_copy: bool) -> None:
        self._files.makedirs(self._folder, exist_ok=True)
        if not isinstance(self._files, LocalFileSystem):  # an object store writes it whole or not at all
            self._files.pipe_file(self._path(name), data)
            return
        partial = Path(self._path(f"{name}.partial"))
        try:
            with partial.open("wb") as file:
                file.write(data)
                if only_copy:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(self._path(name))
        finally:
            partial.unlink(missing_ok=True)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (RagChatError, SQLAlchemyError):
            raise
        except Exception as error:  # each kind of store has errors of its own
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise StorageError(
                f"The originals in {self._folder} could not be used: {cause}. Check that the place can be reached "
                "and written, and that the disk has space, then try again."
            ) from error
