"""The background thread that reads queued files and then embeds their passages."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from filelock import FileLock, Timeout

from rag_chat.core.errors import PasswordError, RagChatError, StoppedError, UnreadableFileError
from rag_chat.core.language import is_mostly_foreign
from rag_chat.core.records import Contents
from rag_chat.models import catalog
from rag_chat.models.suite import Models
from rag_chat.reading.process import ReaderProcess, Request
from rag_chat.storage.database import Database
from rag_chat.storage.jobs import JobStore, Task
from rag_chat.storage.originals import Originals
from rag_chat.storage.spaces import Space, SpaceStore

logger = logging.getLogger(__name__)

POLL_S = 1.0  # for work that another process has queued
RETRY_S = 30.0
LANGUAGES_RETRY_S = 600.0  # a download that fails holds up other work meanwhile
FETCH_PASSAGES = 256  # enough to sort into batches of like length
STEP_PASSAGES = 8  # a question waits for at most this many


class Worker:
    """Every process may run one, and a file lock lets one work at a time. All its state is in the database."""

    def __init__(self, database: Database, originals: Originals, models: Models) -> None:
        self._lock = FileLock(database.path.with_name("jobs.lock"), blocking=False, thread_local=False)
        self._jobs, self._spaces = JobStore(database, originals), SpaceStore(database)
        self._originals, self._models = originals, models
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="rag-chat-worker", daemon=True)
        self._starting = threading.Lock()
        self._error: RagChatError | None = None
        self._stalled: dict[int, tuple[float, RagChatError]] = {}  # by space: when to try again, and what went wrong

    def error(self, waiting_for: Sequence[Space]) -> RagChatError | None:
        """Why all work has paused, or else why one of these spaces is not being filled."""
        if self._stopping.is_set():
            return StoppedError("The library has been closed. Open it again to go on.")
        stalled = filter(None, (self._stalled.get(space.id) for space in waiting_for))
        return self._error or next((error for _, error in stalled), None)

    def awaited(self, spaces: Sequence[Space]) -> list[Space]:
        """Those that are being filled. Other languages are not waited for when their models cannot be had."""
        return [s for s in spaces if self._fills(s) and not (s.role == "languages" and s.id in self._stalled)]

    def _fills(self, space: Space) -> bool:
        own = self._models.own_embedder
        return space.embedder == own if own else space.role != "extra"

    def wake(self) -> None:
        self._error = None
        self._stalled.clear()
        self.start()

    def start(self) -> None:
        """Like `wake`, but what has just failed is not tried again."""
        self._woken.set()
        with self._starting:
            if not self._thread.ident:
                self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(timeout=5)  # a download cannot be interrupted

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._woken.clear()
            self._error, pause = None, POLL_S
            try:
                with suppress(Timeout, StoppedError):
                    self._work()
            except RagChatError as error:
                self._error, pause = error, RETRY_S
            except Exception as error:
                logger.exception("Indexing failed")
                self._error = RagChatError(f"Indexing stopped ({type(error).__name__}). Nothing is lost: try again.")
                pause = RETRY_S
            self._woken.wait(pause)

    def _work(self) -> None:
        if self._jobs.has_pending() or self._unfilled():
            with self._lock, closing(ReaderProcess()) as reader:
                while not self._stopping.is_set():
                    self._models.priority.give_way()
                    if task := self._jobs.claim():  # reading comes first: it makes a file searchable by keyword
                        self._read(reader, task)
                    elif space := self._unfilled():
                        reader.close()
                        self._originals.erase()  # passwords and old versions do not wait for a long spell of embedding
                        self._embed(space)
                    else:
                        break
        self._originals.erase()

    def _read(self, reader: ReaderProcess, task: Task) -> None:
        def report(progress: float) -> None:
            if self._stopping.is_set() or not self._jobs.report(task, progress):
                raise StoppedError

        def between(skimmed: Contents | None) -> None:
            if skimmed and skimmed.chunks:
                self._jobs.preview(task, skimmed)
            self._models.priority.give_way()

        digest = task.origin.content_hash or ""
        request = Request(self._originals.path(digest), task.origin.name, task.password, task.is_awaited)
        try:
            if not self._originals.holds(digest):  # as after a power cut
                raise UnreadableFileError("The library's copy of it is missing or damaged. Add the file again.")
            contents = reader.read(request, report, between)
            if not self._models.own_embedder and is_mostly_foreign([chunk.text for chunk in contents.chunks]):
                self._spaces.request(task.collection_id, catalog.ANY_LANGUAGE, "languages")
            self._jobs.complete(task, contents)
        except UnreadableFileError as error:
            self._jobs.fail(task, str(error), locked=isinstance(error, PasswordError))
        except StoppedError:
            return

    def _unfilled(self) -> Space | None:
        for space in self._spaces.all():
            due = self._stalled.get(space.id, (0.0,))[0] <= time.monotonic()
            if self._fills(space) and due and (space.role == "next" or self._spaces.has_missing(space)):
                return space
        return None

    def _embed(self, space: Space) -> None:
        self._stalled.pop(space.id, None)
        passages = self._spaces.missing(space, FETCH_PASSAGES)
        vectors = {passage.text: passage.known for passage in passages if passage.known is not None}
        texts = sorted({passage.text for passage in passages} - vectors.keys(), key=len)
        try:
            for start in range(0, len(texts), STEP_PASSAGES):
                self._models.priority.give_way()
                if self._stopping.is_set():
                    return
                step = texts[start : start + STEP_PASSAGES]
                vectors.update(zip(step, self._models.embed(space.embedder, step), strict=True))
        except RagChatError as error:  # files can still be read, and other spaces filled
            if space.role == "languages":
                logger.warning("Other languages are searched by keyword only: %s", error)
            pause = LANGUAGES_RETRY_S if space.role == "languages" else RETRY_S
            self._stalled[space.id] = time.monotonic() + pause, error
            return
        self._spaces.fill(space, {passage.passage_id: vectors[passage.text] for passage in passages})
