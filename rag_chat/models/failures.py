"""Puts a chat model's failures into plain words. A server's own words are never passed on: some repeat the key."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from langchain_core.exceptions import ContextOverflowError

from rag_chat.core.errors import ModelError, RagChatError

BROKE_OFF = "broke off in the middle of its reply. Try again."

_NO_MEMORY = re.compile(r"out of memory|(?:more system|not enough|allocate) memory|failed to allocate|bad_alloc")
_TOO_LONG = re.compile(r"maximum context length|exceeds the available context")  # vLLM's and llama.cpp's words


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    except RagChatError:
        raise
    except Exception as error:  # noqa: BLE001 - a provider or a program's own model can raise anything
        raise ModelError(f"{name} {_cause(error)}") from None


def _cause(error: Exception) -> str:
    """Each client has exception classes of its own, and is an optional package, so they are told apart by name."""
    status, said, kinds = getattr(error, "status_code", None), str(error).lower(), _kinds(error)
    if status in (401, 403):
        return "refused the key. Check the key in Settings, or in RAG_CHAT_MODEL_KEY."
    if status == 404:
        return "is not known to the server. Check the model's name and the server's address."
    if status in (402, 429):
        return "is over its rate limit or quota. Wait a little, then try again."
    if isinstance(error, ContextOverflowError) or _TOO_LONG.search(said):
        return "reads fewer tokens than it was sent. Set its context size in Settings, or in RAG_CHAT_MODEL_CONTEXT."
    if "MemoryError" in kinds or _NO_MEMORY.search(said):
        return "ran out of memory. Close other programs or choose a smaller model, then try again."
    if status in (503, 529) or "overloaded" in said:
        return "is busy or still loading. Wait a little, then try again."
    if isinstance(status, int) and status >= 400:
        return f"answered with an error (HTTP {status}). Try again, and check the server's log if it happens again."
    if "Timeout" in kinds and "ConnectTimeout" not in kinds:
        return "took too long to reply. Try again, or raise RAG_CHAT_MODEL_TIMEOUT."
    # An error within a stream comes after the server has already answered with a good status.
    if status is not None or re.search(r"ProtocolError|ReadError|IncompleteStream|StreamServer|\bAPIError", kinds):
        return BROKE_OFF
    if "Connect" in kinds:
        return "could not be reached. Check that its server is running, and its address."
    return f"failed ({type(error).__name__}). Check its settings and try again, or choose another model."


def _kinds(error: BaseException | None) -> str:
    return f"{type(error).__name__} {_kinds(error.__cause__)}" if error else ""
