"""The background thread that decides whose file is read, and which collection is embedded, next."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial

from rag_chat.core.errors import RagChatError, StoppedError, StorageError
from rag_chat.ingestion.crew import Crew
from rag_chat.ingestion.steps import Steps
from rag_chat.storage.database import Database, HeldError
from rag_chat.storage.originals import Originals
from rag_chat.storage.spaces import Space, SpaceStore
from rag_chat.storage.work import Task, WorkQueue

logger = logging.getLogger(__name__)

POLL_S = 1.0  # for work that another process has queued
LOOK_S = 0.2  # between looks for other work while files are being read. A look can take longer than a small file
RETRY_S = 30.0  # at most. The first tries come sooner
LANGUAGES_RETRY_S = 600.0  # a download that fails holds up other work meanwhile
READING_FIRST_S = 30.0  # reading makes a file searchable by keyword, so embedding waits for it, but no longer than this


class Worker:
    """Every process may run one, and a lock lets one work at a time. All its state is in the database."""

    def __init__(self, database: Database, originals: Originals, crew: Crew, own_embedder: str | None) -> None:
        self._database, self._originals, self._crew, self._own_embedder = database, originals, crew, own_embedder
        self._queue, self._spaces = WorkQueue(database), SpaceStore(database)
        self._steps = Steps(database, originals, crew, adds_languages=not own_embedder)
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="rag-chat-worker", daemon=True)
        self._starting = threading.Lock()
        self._error: RagChatError | None = None
        self._stalled: dict[int, tuple[float, RagChatError]] = {}  # by space: when to try again, and what went wrong
        self._running: dict[Task | Space, threading.Thread] = {}
        self._failure: BaseException | None = None  # of any running step, which calls the others off
        self._served: dict[Hashable, float] = {}  # when each person and space last had a turn
        self._owners: Sequence[str] = ()  # of the waiting files, at the last look
        self._looked = 0.0

    def error(self, waiting_for: Sequence[Space]) -> RagChatError | None:
        """Why all work has paused, or else why one of these spaces is not being filled."""
        if self._stopping.is_set():
            return StoppedError("The library has been closed. Open it again to go on.")
        stalled = filter(None, (self._stalled.get(space.id) for space in waiting_for))
        return self._error or next((error for _, error in stalled), None)

    def awaited(self, spaces: Sequence[Space]) -> list[Space]:
        """Those that are being filled. Other languages are not waited for when their models cannot be had."""
        return [s for s in spaces if self._fills(s) and not (s.role == "languages" and s.id in self._stalled)]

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
        self._crew.close()

    def _run(self) -> None:
        pause = POLL_S
        while not self._stopping.is_set():
            self._woken.clear()
            self._error = None
            try:
                with suppress(HeldError, StoppedError):
                    self._work()
                pause = POLL_S
            except Exception as error:  # noqa: BLE001 - it is shown to whoever waits, and the work is tried again
                self._woken.clear()
                self._error, pause = _explained(error), min(2 * pause, RETRY_S)
            if not self._stopping.is_set():
                self._woken.wait(pause)

    def _work(self) -> None:
        if self._queue.owners() or self._unfilled():
            with self._database.lock("jobs", wait=False):
                self._failure, self._owners = None, ()
                try:
                    while self._dispatch():
                        self._woken.wait(LOOK_S)
                finally:
                    self._failure = self._failure or StoppedError()
                    for thread in list(self._running.values()):
                        thread.join()
                    self._crew.rest()
        self._originals.erase()

    def _dispatch(self) -> bool:
        """Start what there is room for. Returns whether anything is under way."""
        self._woken.clear()
        running = list(self._running)  # before the check, because a step that fails notes that and then leaves
        if self._failure or self._stopping.is_set():
            raise self._failure or StoppedError
        tasks = self._start_reading([work for work in running if isinstance(work, Task)])
        if tasks and time.monotonic() - self._looked < LOOK_S:
            return True
        self._owners, self._looked = self._queue.owners(), time.monotonic()
        if not (tasks := self._start_reading(tasks)):
            self._crew.rest()
        return bool(self._start_filling([work for work in running if isinstance(work, Space)], tasks) or tasks)

    def _start_reading(self, tasks: list[Task]) -> list[Task]:
        slots, share = self._crew.capacity()
        while len(tasks) < slots and (task := self._next_file(tasks, share)):
            tasks.append(task)
            self._begin(task, task.owner, partial(self._steps.read, task))
        return tasks

    def _start_filling(self, filling: list[Space], tasks: Sequence[Task]) -> list[Space]:
        slots, share = self._crew.capacity()
        for space in self._next_spaces(tasks):
            siblings = [other.id for other in filling if other.collection_id == space.collection_id]
            if len(filling) < slots and len(siblings) < share and space.id not in siblings:
                self._originals.erase()  # passwords and old versions do not wait for a long spell of embedding
                filling.append(space)
                self._begin(space, space.id, partial(self._embed, space))
        return filling

    def _next_file(self, begun: Sequence[Task], share: int) -> Task | None:
        """People take turns."""
        counts = Counter(task.owner for task in begun)
        owners = sorted(self._owners, key=lambda owner: (counts[owner], self._served.get(owner, 0)))
        return next(filter(None, (self._queue.claim(owner, begun) for owner in owners if counts[owner] < share)), None)

    def _next_spaces(self, begun: Sequence[Task]) -> list[Space]:
        now, growing = time.monotonic(), {task.collection_id for task in begun}
        waits = {space: now - self._served.setdefault(space.id, now) for space in self._unfilled()}
        due = [space for space in waits if space.collection_id not in growing or waits[space] > READING_FIRST_S]
        return sorted(due, key=lambda space: -waits[space])

    def _begin(self, work: Task | Space, turn: Hashable, step: Callable[[Callable[[], None]], None]) -> None:
        def run() -> None:
            try:
                with suppress(StoppedError):
                    step(self._check_stop)
            except Exception as error:  # noqa: BLE001 - raised again in the worker's own thread
                self._failure = self._failure or error
            del self._running[work]
            self._woken.set()

        self._served[turn] = time.monotonic()
        self._running[work] = threading.Thread(target=run, name="rag-chat-step", daemon=True)
        self._running[work].start()

    def _check_stop(self) -> None:
        if self._failure or self._stopping.is_set():
            raise StoppedError

    def _fills(self, space: Space) -> bool:
        return space.embedder == self._own_embedder if self._own_embedder else space.role != "extra"

    def _unfilled(self) -> list[Space]:
        now = time.monotonic()
        return [s for s in self._spaces.unfilled() if self._fills(s) and self._stalled.get(s.id, (0.0,))[0] <= now]

    def _embed(self, space: Space, check_stop: Callable[[], None]) -> None:
        self._stalled.pop(space.id, None)
        try:
            self._steps.embed(space, check_stop)
        except (StoppedError, StorageError):
            raise
        except RagChatError as error:  # files can still be read, and other spaces filled
            if space.role == "languages":
                logger.warning("Other languages are searched by keyword only: %s", error)
            pause = LANGUAGES_RETRY_S if space.role == "languages" else RETRY_S
            self._stalled[space.id] = time.monotonic() + pause, error


def _explained(error: Exception) -> RagChatError:
    if isinstance(error, RagChatError):
        return error
    logger.error("Indexing failed", exc_info=error)
    return RagChatError(f"Indexing stopped ({type(error).__name__}). Nothing is lost: try again.")
