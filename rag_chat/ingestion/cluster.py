"""Reading and embedding on a Dask cluster. Its workers need RAG Chat and its models, and no access to the library."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar

from distributed import Client, KilledWorker, get_worker

from rag_chat.core.errors import ClusterError, RagChatError, StoppedError
from rag_chat.core.records import Contents
from rag_chat.core.settings import Settings
from rag_chat.models.choice import ModelChoice
from rag_chat.models.encoder import Floats
from rag_chat.models.suite import Models
from rag_chat.reading.process import POLL_S, ReaderPool, Request

T = TypeVar("T")

TOPIC = "rag-chat-progress"
CONNECT_S = 10
COUNT_S = 2.0  # between counts of the workers
TASK_PASSAGES = 64


class ClusterCrew:
    def __init__(self, address: str) -> None:
        self._address = address
        self._client: Any = None
        self._connecting = threading.RLock()
        self._progress: dict[str, float] = {}  # by task
        self._threads, self._counted = 0, 0.0

    def capacity(self) -> tuple[int, int]:
        if not self._threads or time.monotonic() - self._counted > COUNT_S:
            with self._connected() as client:
                self._threads, self._counted = sum(client.nthreads().values()), time.monotonic()
        if not self._threads:
            raise ClusterError("The Dask cluster has no workers. Files will wait until one joins.")
        return self._threads, max(1, self._threads - 1)  # one is left for whoever comes next

    def read(self, request: Request, report: Callable[[float], None], preview: Callable[[Contents], None]) -> Contents:
        return self._run([partial(_read, request._replace(skim=False))], report)[0]

    def embed(self, embedder: str, texts: list[str], check_stop: Callable[[], None]) -> list[Floats]:
        batches = (texts[start : start + TASK_PASSAGES] for start in range(0, len(texts), TASK_PASSAGES))
        done = self._run([partial(_embed, embedder, batch) for batch in batches], lambda _: check_stop())
        return [vector for batch in done for vector in batch]

    def rest(self) -> None:
        """The workers' readers stay, because the next file may come to any of them."""

    def close(self) -> None:
        with self._connecting:
            if self._client:
                self._client.close()
            self._client = None

    def _run(self, calls: list[Callable[[], T]], report: Callable[[float], None]) -> list[T]:
        """Dask runs a task again if its worker dies."""
        with self._connected() as client:
            futures = [client.submit(_attempt, _Sealed(call), pure=False) for call in calls]
            self._progress.update((future.key, 0.0) for future in futures)
            try:
                for future in futures:
                    while not _has_ended(future):
                        report(self._progress[future.key])
                results = client.gather(futures)
            finally:
                for future in futures:
                    del self._progress[future.key]
                    future.release()
        for error in (result for result in results if isinstance(result, RagChatError)):
            raise error
        return list(results)

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        try:
            with self._connecting:
                if self._client is None or self._client.status != "running":
                    self.close()
                    self._client = Client(self._address, timeout=CONNECT_S, set_as_default=False)
                    self._client.subscribe_topic(TOPIC, self._note)
                client = self._client
            yield client
        except (OSError, CancelledError, KilledWorker) as error:
            raise ClusterError(
                f"The Dask cluster at {self._address} failed ({type(error).__name__}). Files will wait until it works."
            ) from error

    def _note(self, event: tuple[float, Any]) -> None:
        _, (key, progress) = event
        if key in self._progress:
            self._progress[key] = progress


class _Sealed:
    """Keeps a document's text out of Dask's logs and dashboard, which show a task's arguments."""

    def __init__(self, call: Callable[[], object]) -> None:
        self.call = call


def _has_ended(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(timeout=POLL_S)
        return True
    return False


# The rest runs on the workers.

_readers = ReaderPool()


def _attempt(sealed: _Sealed) -> object:
    """An error is returned, because Dask would log its message."""
    try:
        return sealed.call()
    except RagChatError as error:
        return error
    except Exception as error:  # noqa: BLE001 - the work is tried again later
        return ClusterError(f"A Dask worker failed ({type(error).__name__}). Check that it has this RAG Chat version.")


def _read(request: Request) -> Contents:
    worker: Any = get_worker()
    key = worker.get_current_task()

    def report(progress: float) -> None:
        if worker.state.tasks[key].state == "cancelled":  # by a user, or because the app has died
            raise StoppedError
        worker.log_event(TOPIC, (key, progress))

    return _readers.read(request, report)


def _embed(embedder: str, texts: list[str]) -> Floats:
    return _models().embed(embedder, texts)


@cache
def _models() -> Models:
    return Models(Settings(), ModelChoice())
