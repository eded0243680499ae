"""The work that a collection is waiting for, and how long it will take."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rag_chat.core.errors import RagChatError
from rag_chat.core.records import Job
from rag_chat.core.text import plural

MIN_SAMPLE_S = 2.0  # an estimate from less than this jumps about


@dataclass(frozen=True, slots=True)
class Backlog:
    files: int = 0
    passages: int = 0  # found by keyword, and not yet by meaning
    done: float = 0.0  # the share of this stage
    seconds_left: float | None = None
    error: RagChatError | None = None  # why the work has paused
    download: str = ""  # a model that it is waiting for

    @property
    def is_waiting(self) -> bool:
        return bool(self.files or self.passages)

    def describe(self) -> str:
        if self.download and not self.files:
            return f"Downloading a model ({self.download})"
        work = f"Reading {plural(self.files, 'file')}" if self.files else f"Indexing {plural(self.passages, 'passage')}"
        if self.seconds_left is None:
            return work
        seconds = max(1, round(self.seconds_left))
        return (
            f"{work}, about {plural(seconds, 'second') if seconds < 90 else plural(round(seconds / 60), 'minute')} left"
        )


def summarise(jobs: Sequence[Job]) -> str:
    counts = Counter(job.state for job in jobs)
    return ", ".join(f"{plural(count, 'file')} {state}" for state, count in counts.items()) + "."


class Pace:
    """Estimates from how fast the remaining work has been seen to fall, whichever process is doing it."""

    def __init__(self) -> None:
        self._stage, self._started, self._total, self._left = "", 0.0, 0.0, 0.0

    def observe(self, stage: str, left: float) -> tuple[float, float | None]:
        """The share that is done, and the seconds that are left."""
        now = time.monotonic()
        if stage != self._stage or left > self._left or not self._left:
            self._stage, self._started, self._total = stage, now, left
        self._left = left
        done, elapsed = self._total - left, now - self._started
        return (done / self._total if done else 0.0), (
            left * elapsed / done if done and elapsed > MIN_SAMPLE_S else None
        )
