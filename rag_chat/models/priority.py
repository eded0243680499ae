"""Who has the cores next. Questions go before indexing, and people take turns."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rag_chat.core.allowance import check_questions
from rag_chat.core.errors import LimitError

# Indexing waits this long for a gap between questions, and then goes on beside them for a while.
MAX_WAIT_S, SHARED_S = 5.0, 2.5
AT_ONCE = max(2, (os.cpu_count() or 1) // 4)  # questions. One already keeps several cores busy
HEAD_START_S = 3.0  # a question holds others back no longer than this, be it a long list or a silent server
RUNNING_EACH, MAX_IN_ALL = 2, 64
POLL_S = 0.2


@dataclass(eq=False)
class _Ticket:
    person: str | None
    is_search: bool
    began: float | None


class Priority:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tickets: list[_Ticket] = []
        self._served: dict[str | None, float] = {}
        self._shared_until = 0.0

    def load(self) -> tuple[int, int]:
        """How many questions are being answered, and how many wait."""
        waiting = [ticket.began is None for ticket in list(self._tickets)]
        return waiting.count(False), waiting.count(True)

    @contextmanager
    def question(
        self, person: str | None = None, check_stop: Callable[[], None] = lambda: None, is_search: bool = False
    ) -> Iterator[None]:
        """One without a person is the computer's own user's, and is neither refused nor kept waiting."""
        ticket = _Ticket(person, is_search, None if person else time.monotonic())
        with self._changed:
            if person:
                check_questions(sum(other.person == person for other in self._tickets))
                if len(self._tickets) >= MAX_IN_ALL:
                    raise LimitError(f"The server is busy with {MAX_IN_ALL} questions. Try again in a minute.")
            self._tickets.append(ticket)
        try:
            while ticket.began is None:
                check_stop()
                with self._changed:
                    if self._changed.wait_for(lambda: self._next(is_search) is ticket, POLL_S):
                        ticket.began = self._served[person] = time.monotonic()
                        self._changed.notify_all()
            yield
        finally:
            with self._changed:
                self._tickets.remove(ticket)
                self._changed.notify_all()

    def give_way(self) -> None:
        """Background work calls this between its steps."""
        with self._changed:
            if not self._changed.wait_for(
                lambda: not self._tickets or time.monotonic() < self._shared_until, MAX_WAIT_S
            ):
                self._shared_until = time.monotonic() + SHARED_S
                self._changed.notify_all()

    def _next(self, is_search: bool) -> _Ticket | None:
        """Searches are several times as quick as answers, so they have a line of their own."""
        line = [ticket for ticket in self._tickets if ticket.is_search == is_search]
        ages = [time.monotonic() - ticket.began for ticket in line if ticket.began is not None]
        if sum(age < HEAD_START_S for age in ages) >= (max(1, AT_ONCE // 2) if is_search else AT_ONCE):
            return None
        running = Counter(ticket.person for ticket in line if ticket.began is not None)
        waiting = (ticket for ticket in line if ticket.began is None and running[ticket.person] < RUNNING_EACH)
        return min(
            waiting, key=lambda ticket: (running[ticket.person], self._served.get(ticket.person, 0)), default=None
        )
