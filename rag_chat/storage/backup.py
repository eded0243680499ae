"""A backup is a ZIP file of the database and the originals. Keys, tokens and passwords are left out."""

import math
import tempfile
import zipfile
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

from sqlalchemy import delete, update

from rag_chat.core.errors import InputError, StorageError
from rag_chat.storage.database import DamagedLibraryError, Database, NewerLibraryError
from rag_chat.storage.originals import FOLDER_NAME, Originals, content_hash, in_use
from rag_chat.storage.schema import jobs, tokens
from rag_chat.storage.sqlite.database import FILE_NAME, SqliteDatabase
from rag_chat.storage.transfer import MISSING_ORIGINAL, copy_records, require_empty


def back_up(database: Database, originals: Originals, target: Path) -> None:
    if target.exists():
        raise InputError(f"{target} already exists. Choose another name.")
    with originals.erasing():
        try:
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                _pack(database, originals, Path(scratch)).replace(target)
        except OSError as error:
            raise StorageError(f"The backup could not be written to {target}: {error.strerror}.") from error


def restore(database: Database, originals: Originals, source: Path) -> None:
    with database.read() as connection:
        require_empty(database, connection)
    with originals.erasing():
        try:
            with (
                tempfile.TemporaryDirectory(dir=database.home) as scratch,
                closing(_unpack(source, Path(scratch))) as snapshot,
            ):
                for path in Path(scratch, FOLDER_NAME).glob("*"):
                    originals.put(path.name, path.read_bytes())
                    path.unlink()
                if isinstance(database, SqliteDatabase):
                    snapshot.copy_to(database.path)
                else:
                    with snapshot.read() as reading:
                        copy_records(snapshot, reading, database)
        except OSError as error:
            raise StorageError(f"{source} could not be restored: {error.strerror}.") from error


def _pack(database: Database, originals: Originals, folder: Path) -> Path:
    if isinstance(database, SqliteDatabase):
        database.copy_to(folder / FILE_NAME)
    with closing(SqliteDatabase(folder)) as snapshot:
        if not isinstance(database, SqliteDatabase):
            with database.read() as reading:
                copy_records(database, reading, snapshot)
        with snapshot.write() as connection:
            connection.execute(update(jobs).values(password=None))
            connection.execute(delete(tokens))  # or restoring would bring a revoked one back
            digests = in_use(connection)
        snapshot.compact(math.inf)
    with zipfile.ZipFile(folder / "backup", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(folder / FILE_NAME, FILE_NAME)
        for digest in digests:
            if (data := originals.get(digest)) is None:
                raise StorageError(MISSING_ORIGINAL)
            archive.writestr(f"{FOLDER_NAME}/{digest}", data)
    return folder / "backup"


def _unpack(source: Path, folder: Path) -> SqliteDatabase:
    """All of it is checked here, so that a damaged backup changes nothing."""
    try:
        with zipfile.ZipFile(source) as archive, ExitStack() as on_failure:
            if not archive.getinfo(FILE_NAME).file_size:  # SQLite would take it for a new database
                raise zipfile.BadZipFile
            archive.extract(FILE_NAME, folder)
            snapshot = on_failure.enter_context(closing(SqliteDatabase(folder)))  # opening it migrates an older one
            if snapshot.is_damaged():
                raise zipfile.BadZipFile
            with snapshot.read() as connection:
                digests = in_use(connection)
            for digest in digests:
                if content_hash(Path(archive.extract(f"{FOLDER_NAME}/{digest}", folder)).read_bytes()) != digest:
                    raise zipfile.BadZipFile
            on_failure.pop_all()
            return snapshot
    except NewerLibraryError as error:
        raise InputError(f"{source} was written by a newer RAG Chat. Upgrade RAG Chat to restore it.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, DamagedLibraryError) as error:
        raise InputError(f"{source} is not a RAG Chat backup, or is damaged.") from error
