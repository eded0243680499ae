"""Questions go before indexing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_WAIT_S = 10.0  # so that a stream of questions, or one that is never finished, cannot stall an import


class Priority:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._questions = 0

    @contextmanager
    def question(self) -> Iterator[None]:
        with self._changed:
            self._questions += 1
        try:
            yield
        finally:
            with self._changed:
                self._questions -= 1
                self._changed.notify_all()

    def give_way(self) -> None:
        """Background work calls this between its steps."""
        with self._changed:
            self._changed.wait_for(lambda: not self._questions, MAX_WAIT_S)
