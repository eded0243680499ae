"""A backup is a ZIP file of the database and the originals. Keys, tokens and passwords are left out."""

import math
import tempfile
import zipfile
import zlib
from contextlib import ExitStack, closing
from pathlib import Path

from sqlalchemy import delete, select, update

from rag_chat.core.errors import InputError, StorageError
from rag_chat.storage.database import FILE_NAME, DamagedLibraryError, Database, NewerLibraryError
from rag_chat.storage.integrity import is_damaged
from rag_chat.storage.originals import FOLDER_NAME, Originals, content_hash, in_use
from rag_chat.storage.schema import chats, jobs, tokens


def back_up(database: Database, originals: Originals, target: Path) -> None:
    if target.exists():
        raise InputError(f"{target} already exists. Choose another name.")
    try:
        with originals.erasing(), tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            folder = Path(scratch)
            database.copy_to(folder / FILE_NAME)
            with closing(Database(folder)) as snapshot:
                with snapshot.write() as connection:
                    connection.execute(update(jobs).values(password=None))
                    connection.execute(delete(tokens))  # or restoring would bring a revoked one back
                    digests = in_use(connection)
                snapshot.compact(math.inf)
            with zipfile.ZipFile(folder / "backup", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(folder / FILE_NAME, FILE_NAME)
                for digest in digests:
                    if not originals.holds(digest):
                        raise StorageError("An original is missing or damaged. Run `rag-chat check`, then try again.")
                    archive.write(originals.path(digest), f"{FOLDER_NAME}/{digest}")
            (folder / "backup").replace(target)
    except OSError as error:
        raise StorageError(f"The backup could not be written to {target}: {error.strerror}.") from error


def restore(database: Database, originals: Originals, source: Path) -> None:
    with database.read() as connection:
        if in_use(connection) or connection.scalar(select(chats.c.id)):
            raise InputError(
                f"The library in {database.path.parent} is not empty, and restoring would overwrite it. "
                "Move that folder away, or set RAG_CHAT_HOME to a new one."
            )
    try:
        with (
            originals.erasing(),
            tempfile.TemporaryDirectory(dir=database.path.parent) as scratch,
            closing(_unpack(source, Path(scratch))) as snapshot,
        ):
            originals.folder.mkdir(exist_ok=True)
            for path in Path(scratch, FOLDER_NAME).glob("*"):
                path.replace(originals.path(path.name))
            snapshot.copy_to(database.path)
    except OSError as error:
        raise StorageError(f"{source} could not be restored: {error.strerror}.") from error


def _unpack(source: Path, folder: Path) -> Database:
    """All of it is checked here, so that a damaged backup changes nothing."""
    try:
        with zipfile.ZipFile(source) as archive, ExitStack() as on_failure:
            if not archive.getinfo(FILE_NAME).file_size:  # SQLite would take it for a new database
                raise zipfile.BadZipFile
            archive.extract(FILE_NAME, folder)
            snapshot = on_failure.enter_context(closing(Database(folder)))  # opening it migrates an older one
            if is_damaged(snapshot):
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
