"""The server's log, which holds no text of documents, questions or answers."""

import logging
import traceback
from typing import Any


def configure(requests: bool) -> None:
    """An exception's message can quote what was being worked on, so only its kind and its stack are logged."""
    make = logging.getLogRecordFactory()

    def without_messages(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make(*arguments, **options)
        if record.exc_info:
            record.exc_text, record.exc_info = _stacks(record.exc_info[1]), None
        return record

    logging.setLogRecordFactory(without_messages)
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    own = logging.getLogger("rag_chat")
    own.handlers, own.propagate = [handler], False
    own.setLevel(logging.INFO if requests else logging.WARNING)


def _stacks(error: BaseException | None) -> str:
    if error is None:
        return ""
    causes = [*getattr(error, "exceptions", ()), *filter(None, [error.__cause__])]
    frames = "".join(traceback.format_tb(error.__traceback__))
    return "\n".join([*map(_stacks, causes), f"Traceback (most recent call last):\n{frames}{type(error).__name__}"])
