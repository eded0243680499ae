"""Takes files in: copies each one into the library, and queues it for reading."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from langchain_core.document_loaders import BaseLoader

from rag_chat.core.errors import RagChatError, UnreadableFileError
from rag_chat.reading.formats import READERS, check_file
from rag_chat.storage.documents import Origin
from rag_chat.storage.jobs import JobStore
from rag_chat.storage.originals import content_hash

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information"}


class Intake:
    def __init__(self, jobs: JobStore, collection_id: int, allow_private_urls: bool) -> None:
        self._allow_private_urls = allow_private_urls
        self._jobs = jobs
        self._collection_id = collection_id

    def item(self, item: str | os.PathLike[str] | BaseLoader, password: str | None) -> list[int]:
        """The ids of the jobs for a file, a folder, a URL or a loader."""
        if isinstance(item, BaseLoader):
            from rag_chat.reading.loaders import loader_files

            return [self.data(Origin(file.name, source), file.data) for source, file in loader_files(item)]
        if isinstance(item, str) and re.match(r"[a-z][a-z0-9+.-]+://", item, re.IGNORECASE):
            return [self.url(item, password)]
        path = Path(item).expanduser().resolve()
        return [self.file(file, password) for file in list(walk(path) if path.is_dir() else ()) or [path]]

    def url(self, url: str, password: str | None) -> int:
        from rag_chat.reading.web import fetch

        try:
            file = fetch(url, self._allow_private_urls)
        except RagChatError as error:
            return self.refuse(Origin(url, url), str(error))
        return self.data(Origin(file.name, url), file.data, password)

    def data(self, origin: Origin, data: bytes, password: str | None = None, replaces: str | None = None) -> int:
        try:
            check_file(origin.name, len(data))
        except UnreadableFileError as error:
            return self.refuse(origin, str(error))
        origin = replace(origin, content_hash=content_hash(data), size=len(data))
        return self._jobs.queue(self._collection_id, origin, data, password, replaces)

    def file(self, path: Path, password: str | None = None) -> int:
        origin = origin_of(path)
        try:
            origin = replace(origin, stamp=stamp(path))
            if not path.is_file():
                next(path.iterdir(), None)  # says why a folder could not be listed
                raise UnreadableFileError("It holds no files to read.")
            check_file(path.name, path.stat().st_size)
            data = path.read_bytes()
        except UnreadableFileError as error:
            return self.refuse(origin, str(error))
        except OSError as error:
            return self.refuse(origin, f"{error.strerror}. Check the path, and that you can open the file.")
        return self.data(origin, data, password)

    def refuse(self, origin: Origin, error: str) -> int:
        return self._jobs.refuse(self._collection_id, origin, error)


def origin_of(path: Path) -> Origin:
    # A name in a legacy encoding is not valid text, and SQLite takes only text.
    name, whole = (os.fsencode(part).decode(errors="backslashreplace") for part in (path.name, path))
    return Origin(name, whole)


def stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_dev}:{status.st_size}:{status.st_mtime_ns}"


def walk(root: Path) -> Iterator[Path]:
    """The files in a folder, less hidden ones and those that systems and Office leave. Also folders that won't open."""
    unreadable: list[OSError] = []
    for folder, subfolders, names in os.walk(root, onerror=unreadable.append):
        subfolders[:] = sorted(filter(_is_wanted, subfolders))
        yield from (Path(folder, name) for name in sorted(filter(_is_wanted, names)))
    yield from (Path(error.filename) for error in unreadable)


def is_readable_kind(path: Path) -> bool:
    return path.suffix.lower() in READERS


def _is_wanted(name: str) -> bool:
    return not name.startswith((".", "~$")) and name.lower() not in SYSTEM_FILES
