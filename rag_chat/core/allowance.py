"""How much one person who signs in may ask of a server. Whoever runs it has no such limits."""

from functools import cached_property
from typing import TYPE_CHECKING

from rag_chat.core.errors import LimitError, TooLargeError
from rag_chat.core.people import User
from rag_chat.core.settings import Settings

if TYPE_CHECKING:
    from limits.strategies import RateLimiter

MB = 2**20
MAX_QUESTIONS = 4  # of one person's, at a time


def check_questions(under_way: int) -> None:
    if under_way >= MAX_QUESTIONS:
        raise LimitError(f"You have {MAX_QUESTIONS} questions under way, which is the limit. Wait for an answer.")


class Allowance:
    def __init__(self, settings: Settings, user: User) -> None:
        self._settings, self.applies = settings, user.is_limited

    def count_request(self) -> None:
        if self.applies:
            from limits import RateLimitItemPerMinute

            if not self._window.hit(RateLimitItemPerMinute(limit := self._settings.max_requests)):
                raise LimitError(f"You have made {limit:,} requests in a minute, which is the limit. Wait a moment.")

    def check_size(self, size: int) -> None:
        if self.applies and size > (limit := self._settings.max_upload_mb) * MB:
            raise TooLargeError(f"The file is over {limit:,} MB, which is the limit here. Split it up.")

    def check_queue(self, waiting: int) -> None:
        if self.applies and waiting >= (limit := self._settings.max_queued):
            raise LimitError(
                f"You have {limit:,} files waiting, which is the limit. Add more once they have been read."
            )

    @cached_property
    def _window(self) -> "RateLimiter":
        from limits.storage import MemoryStorage  # slow to import, and a laptop has no use for it
        from limits.strategies import MovingWindowRateLimiter

        return MovingWindowRateLimiter(MemoryStorage())
