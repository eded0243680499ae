"""Takes files in: copies each one into the library, and queues it for reading."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rag_chat.core.allowance import Allowance
from rag_chat.core.errors import InputError, RagChatError, UnreadableFileError
from rag_chat.core.people import User
from rag_chat.reading.formats import READERS, check_file
from rag_chat.reading.loaders import Loader, loader_files
from rag_chat.reading.web import fetch, without_login
from rag_chat.storage.documents import Origin
from rag_chat.storage.jobs import JobStore
from rag_chat.storage.originals import content_hash

Item = str | os.PathLike[str] | Loader

MAX_NAME_CHARS = 600  # PostgreSQL cannot index a longer one
SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "system volume information"}


class Intake:
    def __init__(self, jobs: JobStore, user: User, allowance: Allowance, allow_private_urls: bool) -> None:
        self._allow_private_urls = allow_private_urls
        self._jobs, self._user, self._allowance = jobs, user, allowance

    def item(self, item: Item, password: str | None) -> list[int]:
        """The ids of the jobs for a file, a folder, a URL or a loader."""
        if isinstance(item, str) and re.match(r"\s*[a-z][a-z0-9+.-]+://", item, re.IGNORECASE):
            return [self._url(without_login(as_text(item.strip())), password)]
        self._user.require_admin()  # the rest are read from the server's own disks
        if not isinstance(item, str | os.PathLike):
            return self._loader(item)
        path = locate(item)
        return [self.file(file, password) for file in list(walk(path)) or [path]]

    def data(self, origin: Origin, data: bytes, password: str | None = None, replaces: str | None = None) -> int:
        try:
            check_file(origin.name, len(data))
        except UnreadableFileError as error:
            return self._refuse(origin, str(error))
        return self._queue(origin, data, password, replaces)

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
            return self._refuse(origin, str(error))
        except OSError as error:
            return self._refuse(origin, f"{error.strerror}. Check the path, and that you can open the file.")
        return self.data(origin, data, password)

    def _url(self, url: str, password: str | None) -> int:
        try:
            file = fetch(url, self._allow_private_urls)
        except RagChatError as error:
            return self._refuse(Origin(url, url), str(error))
        return self.data(Origin(file.name, url), file.data, password)

    def _loader(self, loader: Loader) -> list[int]:
        try:
            files = list(loader_files(loader))
        except Exception as error:  # noqa: BLE001 - a loader can raise anything, and costs only its own files
            cause = without_login(f"{type(error).__name__}: {error}")
            return [self._refuse(Origin(type(loader).__name__), f"The loader failed ({as_text(cause)}).")]
        ids = [self._queue(Origin(as_text(file.name), as_text(source)), file.data) for source, file in files]
        return ids or [self._refuse(Origin(type(loader).__name__), "The loader gave no text.")]

    def _queue(self, origin: Origin, data: bytes, password: str | None = None, replaces: str | None = None) -> int:
        if len(origin.name) > MAX_NAME_CHARS:
            named = Origin(origin.name[:MAX_NAME_CHARS])
            return self._refuse(named, f"Its name has over {MAX_NAME_CHARS} characters. Shorten it.")
        if self._allowance.applies:
            self._allowance.check_size(len(data))
            self._allowance.check_queue(self._jobs.held())
        origin = replace(origin, content_hash=content_hash(data), size=len(data))
        return self._jobs.queue(origin, data, password, replaces)

    def _refuse(self, origin: Origin, error: str) -> int:
        return self._jobs.refuse(origin, error)


def locate(given: str | os.PathLike[str]) -> Path:
    """One spelling for each file. A link to a file keeps its own name, as it does when its folder is added."""
    if not os.fspath(given):  # as from an unset variable, and otherwise the whole working folder
        raise InputError("A path is empty. Give a file or a folder.")
    path = Path(os.path.expanduser(given))  # noqa: PTH111 - Path's own raises at a name such as "~draft.txt"
    if os.path.isdir(path):  # noqa: PTH112 - Path's own raises at a folder that cannot be entered
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(path.parent), path.name)


def as_text(name: str) -> str:
    """A name in a legacy encoding is not valid text, and SQLite takes only text."""
    return name.encode(errors="backslashreplace").decode()


def origin_of(path: Path) -> Origin:
    return Origin(as_text(path.name), as_text(str(path)))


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
