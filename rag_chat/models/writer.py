"""Any chat model, with its token limit and with its failures put into plain words."""

import time
from base64 import b64encode
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field
from typing import cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.messages.content import create_image_block

from rag_chat.core.errors import ModelError
from rag_chat.models.failures import BROKE_OFF, plain_errors

REPLY_TOKENS = 200
RUNAWAY_TOKENS = 4096  # leaves room for a model that thinks before it writes
TOKEN_CHARS = 4
MESSAGE_TOKENS = 8  # what a chat template adds to each message
DEFAULT_CONTEXT = 4096
TIMED_WORDS = 20


@dataclass(frozen=True, slots=True)
class Prompt:
    instruction: str
    examples: tuple[tuple[str, str], ...]
    text: str
    picture: bytes | None = None  # a PNG, for a model that accepts images


def count_bytes(text: str) -> int:
    """No token is shorter than a byte, so this is a safe count for a model whose tokenizer is on a server."""
    return len(text.encode())


@dataclass(frozen=True)
class Writer:
    name: str
    model: BaseChatModel = field(repr=False)  # a program's own may show its key
    context: int
    count: Callable[[str], int] = field(default=count_bytes, repr=False)
    small: bool = False  # it is trusted to phrase an answer that has been found, not to find one
    quotes_first: bool = False  # it is asked to write only where a quotation will not do
    local: bool = False  # it runs in this process, where each token that it reads takes time
    reserved: int = REPLY_TOKENS  # of the context, for the reply and a chat template's preamble
    size: tuple[int, int] | None = None  # bytes on disk and in memory, for a model from the hub
    finish_field: str | None = None  # in the metadata of a stream that was not cut off
    likelihood: Callable[[str, str], float] | None = field(default=None, repr=False)  # the log, of a text after another

    @property
    def sees(self) -> bool:
        return bool((self.model.profile or {}).get("image_inputs"))

    def room(self, instruction: str) -> int:
        """The tokens that are left for the text of a prompt."""
        return self.context - self.reserved - self.count(instruction) - 3 * MESSAGE_TOKENS

    def stream(self, prompt: Prompt) -> Generator[str, None, None]:
        """It raises if a server cuts the reply short, because half a sentence can say the opposite of the whole."""
        messages = self._messages(prompt)
        ending, length = None, 0
        chunks = cast(Generator[BaseMessage, None, None], self.model.stream(messages))
        with plain_errors(self.name), closing(chunks):
            for chunk in chunks:
                ending = chunk.response_metadata.get(self.finish_field or "") or ending
                length += max(len(chunk.text), TOKEN_CHARS)  # a model's thinking comes in chunks without text
                if length > RUNAWAY_TOKENS * TOKEN_CHARS:
                    ending = "length"
                    break
                yield str(chunk.text)
        if ending in ("length", "max_tokens"):
            raise ModelError(f"{self.name} wrote on without finishing. Try again, or choose another model.")
        if self.finish_field and not ending:
            raise ModelError(f"{self.name} {BROKE_OFF}")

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
            room -= self.count(asked) + self.count(answered) + 2 * MESSAGE_TOKENS
            if room >= 0:
                messages += [HumanMessage(asked), AIMessage(answered)]
        if prompt.picture is None:
            return [*messages, HumanMessage(prompt.text)]
        image = create_image_block(base64=b64encode(prompt.picture).decode(), mime_type="image/png")
        return [*messages, HumanMessage(content_blocks=[{"type": "text", "text": prompt.text}, image])]
