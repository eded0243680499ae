"""Any chat model, with its token limit and with its failures put into plain words."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import cast

from langchain_core import exceptions as lc
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from rag_chat.core.errors import ModelError, RagChatError

REPLY_TOKENS = 200
MESSAGE_TOKENS = 8  # what a chat template adds to each message
DEFAULT_CONTEXT = 4096
TIMED_WORDS = 20


@dataclass(frozen=True, slots=True)
class Prompt:
    instruction: str
    examples: tuple[tuple[str, str], ...]
    text: str


def count_bytes(text: str) -> int:
    """No token is shorter than a byte, so this is a safe count for a model whose tokenizer is on a server."""
    return len(text.encode())


@dataclass(frozen=True)
class Writer:
    name: str
    model: BaseChatModel
    context: int
    count: Callable[[str], int] = count_bytes
    small: bool = False  # it is trusted to phrase an answer that has been found, not to find one
    quotes_first: bool = False  # it is asked to write only where a quotation will not do
    size: tuple[int, int] | None = None  # bytes on disk and in memory, for a model from the hub
    finish_field: str | None = None  # in the metadata of a stream that was not cut off

    def room(self, instruction: str) -> int:
        """The tokens that are left for the text of a prompt."""
        return self.context - REPLY_TOKENS - self.count(instruction) - 3 * MESSAGE_TOKENS

    def stream(self, prompt: Prompt) -> Generator[str, None, None]:
        messages = self._messages(prompt)
        finished = self.finish_field is None
        with plain_errors(self.name):
            with closing(cast(Generator[BaseMessage, None, None], self.model.stream(messages))) as chunks:
                for chunk in chunks:
                    finished = finished or bool(chunk.response_metadata.get(self.finish_field or ""))
                    yield str(chunk.text)
            if not finished:
                raise lc.IncompleteStreamError

    def words_a_second(self) -> float:
        start, written = time.perf_counter(), ""
        with closing(self.stream(Prompt("You are a helpful assistant.", (), "Describe a lighthouse."))) as pieces:
            for piece in pieces:
                if len((written := written + piece).split()) >= TIMED_WORDS:
                    break
        return len(written.split()) / (time.perf_counter() - start)

    def _messages(self, prompt: Prompt) -> list[BaseMessage]:
        """The prompt, with as many of its examples as fit."""
        room = self.room(prompt.instruction) - self.count(prompt.text)
        if room < 0:
            raise ModelError(
                f"This is too long for {self.name}, which reads {self.context:,} tokens. Ask a shorter question."
            )
        messages: list[BaseMessage] = [SystemMessage(prompt.instruction)]
        for asked, answered in prompt.examples:
            room -= self.count(asked + answered) + 2 * MESSAGE_TOKENS
            if room >= 0:
                messages += [HumanMessage(asked), AIMessage(answered)]
        return [*messages, HumanMessage(prompt.text)]


@contextmanager
def plain_errors(name: str) -> Iterator[None]:
    try:
        yield
    except RagChatError:
        raise
    except Exception as error:  # noqa: BLE001 - a provider or a program's own model can raise anything
        # A server's own words are never passed on: some repeat the key.
        raise ModelError(f"{name} {_cause(error)}") from None


def _cause(error: Exception) -> str:
    status = getattr(error, "status_code", None)
    said = f"{type(error).__name__} {error}".lower()
    if status in (401, 403):
        return "refused the key. Check the key in Settings, or in RAG_CHAT_MODEL_KEY."
    if status == 404:
        return "is not known to the server. Check the model's name and the server's address."
    if status == 429:
        return "is over its rate limit or quota. Wait a little, then try again."
    if isinstance(error, lc.ContextOverflowError):
        return "reads fewer tokens than it was sent. Set its context size in Settings, or in RAG_CHAT_MODEL_CONTEXT."
    if "memory" in said or "bad_alloc" in said:
        return "ran out of memory. Close other programs or choose a smaller model, then try again."
    if "timeout" in type(error).__name__.lower():
        return "took too long to reply. Try again, or raise RAG_CHAT_MODEL_TIMEOUT."
    if isinstance(error, lc.IncompleteStreamError) or any(
        sign in f"{said} {type(error.__cause__).__name__.lower()}" for sign in ("protocolerror", "readerror")
    ):
        return "broke off in the middle of its reply. Try again."
    if "connect" in type(error).__name__.lower():
        return "could not be reached. Check that its server is running, and its address."
    if isinstance(status, int) and status >= 400:
        return f"answered with an error (HTTP {status}). Try again, and check the server's log if it happens again."
    return f"failed ({type(error).__name__}). Try again, or choose another model."
