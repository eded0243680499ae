"""What the app does between clicks. These threads never call Streamlit."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from rag_chat.collection import Collection
from rag_chat.core.errors import RagChatError, StoppedError
from rag_chat.core.people import User
from rag_chat.learning.gate import Outcome
from rag_chat.library import Library, switch_off_tracing
from rag_chat.models import catalog
from rag_chat.models.choice import ModelChoice
from rag_chat.ui.markup import explain

logger = logging.getLogger(__name__)

SYNC_S = 5

_starting = threading.Lock()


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


class Training(Task):
    def __init__(self, collection: Collection) -> None:
        self.progress = "Getting ready"
        self.outcome: Outcome | None = None
        self._cancelled = False
        super().__init__(partial(self._learn, collection))

    def cancel(self) -> None:
        self._cancelled = True

    def _learn(self, collection: Collection) -> None:
        with suppress(StoppedError):
            self.outcome = collection.learning.learn(report=self._report)

    def _report(self, progress: str) -> None:
        if self._cancelled:
            raise StoppedError
        self.progress = progress


class Background:
    """One for the whole process, shared by every tab and the HTTP API."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.folder_errors: dict[str, str | None] = {}
        self.folder_changes = 0  # a page that shows the documents redraws when this rises
        self.choices = 0  # how often a model has been chosen
        self.choosing: Task | None = None
        self.trainings: dict[int, Training] = {}  # by collection
        self.prepare()
        threading.Thread(target=self._follow_folders, daemon=True).start()
        if library.settings.database:
            threading.Thread(target=self._follow_model, args=(library.saved_model(),), daemon=True).start()

    def library_of(self, person: str | None) -> Library:
        """None is whoever opens an app that has no sign-in."""
        return self.library if person is None else self.library.as_user(person)

    def prepare(self) -> None:
        self.library.resume()
        self.preparing = Task(self._load_models)

    def recover(self) -> None:
        if self.preparing.error:
            self.prepare()

    def choose(self, user: User, choice: ModelChoice) -> Task:
        user.require_admin()
        self.choosing = Task(partial(self._choose, choice))
        return self.choosing

    def measure(self, user: User) -> Task:
        user.require_admin()
        self.choosing = Task(self._measure)
        return self.choosing

    def _load_models(self) -> None:
        self.library.collection().load_models()
        if self.library.settings.database or self.library.settings.dask:  # another machine may embed other languages
            self.library.models.store.ensure(catalog.ANY_LANGUAGE_RERANKER)
            self.library.models.store.ensure(catalog.ANY_LANGUAGE_EMBEDDER)

    def _choose(self, choice: ModelChoice) -> None:
        self.library.choose_model(choice)
        self.choices += 1
        self._measure()
        self.prepare()

    def _measure(self) -> None:
        """Other work on the same cores would make the model look several times slower than it is."""
        self.library.chats.wait()
        with self.library.models.priority.question():
            self.library.measure_speed()

    def _follow_model(self, known: ModelChoice) -> None:
        """A choice that was made in another app process."""
        while True:
            time.sleep(SYNC_S)
            with suppress(RagChatError):
                if (saved := self.library.saved_model()) != known:
                    self.library.models.choice = known = saved

    def _follow_folders(self) -> None:
        while True:
            _attempt(self._sync_folders)
            time.sleep(SYNC_S)

    def _sync_folders(self) -> None:
        """One process keeps this job, because each machine would take the others' view of a file for a change."""
        with self.library.lock("folders"):
            while True:
                for collection, folder in self.library.followed():
                    error = _attempt(partial(self._sync, collection, folder))
                    if error != self.folder_errors.get(folder):
                        self.folder_errors[folder] = error
                        self.folder_changes += 1
                time.sleep(SYNC_S)

    def _sync(self, collection: Collection, folder: str) -> None:
        changes = collection.sync(folder)
        if changes.job_ids or changes.renamed or changes.removed:
            self.folder_changes += 1


def background() -> Background:
    with _starting:
        return _started()


@cache
def _started() -> Background:
    switch_off_tracing()
    return Background(Library())


def _attempt(work: Callable[[], object]) -> str | None:
    try:
        work()
    except Exception as error:
        if not isinstance(error, RagChatError):
            logger.exception("Background work failed")
        return explain(error)
    return None
