"""What the app does between clicks. These threads never call Streamlit."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from rag_chat.core.errors import RagChatError
from rag_chat.library import Library

logger = logging.getLogger(__name__)

SYNC_S = 10


class Task:
    def __init__(self, work: Callable[[], object]) -> None:
        self.error: str | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def _run(self, work: Callable[[], object]) -> None:
        self.error = _attempt(work)


class Background:
    """One for the whole process, shared by every tab."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.folder_errors: dict[str, str | None] = {}
        self.choosing: Task | None = None
        self.prepare()
        threading.Thread(target=self._follow_folders, daemon=True).start()

    def prepare(self) -> None:
        self.library.resume()
        self.preparing = Task(self._load_models)

    def _load_models(self) -> None:
        self.library.collection().load_models()
        if self.library.models.is_built_in and not self.library.speeds():
            self.library.measure_speed()

    def _follow_folders(self) -> None:
        while True:
            _attempt(self._sync_folders)
            time.sleep(SYNC_S)

    def _sync_folders(self) -> None:
        for collection in map(self.library.collection, self.library.collections()):
            for folder in collection.folders():
                self.folder_errors[folder] = _attempt(partial(collection.sync, folder))


def _attempt(work: Callable[[], object]) -> str | None:
    try:
        work()
    except RagChatError as error:
        return str(error)
    except Exception as error:
        logger.exception("Background work failed")
        return f"Something went wrong ({type(error).__name__}). Try again."
    return None
