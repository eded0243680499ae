"""A backup is a ZIP file of the database and the originals. Keys and passwords are left out."""

import re
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

from sqlalchemy import select, update

from rag_chat.core.errors import InputError, StorageError
from rag_chat.storage.database import FILE_NAME, Database
from rag_chat.storage.originals import FOLDER_NAME, Originals, content_hash, in_use
from rag_chat.storage.schema import chats, jobs

ORIGINAL = re.compile(rf"{FOLDER_NAME}/([0-9a-f]{{64}})")


def back_up(database: Database, originals: Originals, target: Path) -> None:
    if target.exists():
        raise InputError(f"{target} already exists. Choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            folder = Path(scratch)
            database.copy_to(folder / FILE_NAME)
            with closing(Database(folder)) as snapshot, snapshot.write() as connection:
                connection.execute(update(jobs).values(password=None))
                digests = in_use(connection)
            with zipfile.ZipFile(folder / "backup", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.write(folder / FILE_NAME, FILE_NAME)
                for digest in digests:
                    if not originals.path(digest).exists():
                        raise StorageError("A document's original is missing. Run `rag-chat check`, then try again.")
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
        with zipfile.ZipFile(source) as archive, tempfile.TemporaryDirectory(dir=database.path.parent) as scratch:
            archive.extract(FILE_NAME, scratch)
            with closing(Database(Path(scratch))) as snapshot:  # opening it migrates an older one
                for name in filter(ORIGINAL.fullmatch, archive.namelist()):
                    data = archive.read(name)
                    originals.put(content_hash(data), data)
                snapshot.copy_to(database.path)
    except (zipfile.BadZipFile, zlib.error, KeyError, sqlite3.DatabaseError) as error:
        raise InputError(f"{source} is not a RAG Chat backup, or is damaged.") from error
    except OSError as error:
        raise StorageError(f"{source} could not be restored: {error.strerror}.") from error
