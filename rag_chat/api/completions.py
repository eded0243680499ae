"""OpenAI's chat protocol, with a collection as the model, so that existing chat clients work."""

import re
import secrets
import time
from collections.abc import Iterable, Iterator

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from rag_chat.api.common import STREAM, Json, OpenLibrary, Text, begun, server_sent
from rag_chat.core.errors import InputError
from rag_chat.core.events import DoneEvent, Event, SentenceEvent
from rag_chat.core.records import Message

router = APIRouter()

SOURCES = "\n\nSources:"
_MARKER = re.compile(r" \[\d+\]")
_MARKUP = re.compile(r"\\|<|\](?=[(:])")  # clients render Markdown, where a document's image would be fetched


class Part(BaseModel):
    type: Text
    text: Text = ""


class ChatMessage(BaseModel):
    role: Text
    content: Text | list[Part] | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content) if isinstance(self.content, list) else self.content or ""


class Completion(BaseModel):
    model: Text
    messages: list[ChatMessage]
    stream: bool | None = False


@router.get("/models")
def list_models(library: OpenLibrary) -> Json:
    """The collections."""
    models = ({"id": name, "object": "model", "created": 0, "owned_by": "rag-chat"} for name in library.collections())
    return {"object": "list", "data": list(models)}


@router.post("/chat/completions", responses={200: {"content": {STREAM: {}}}})
def complete(library: OpenLibrary, asked: Completion) -> Response:
    """Answer from the collection named by `model`. System messages and sampling options are ignored."""
    said = [message for message in asked.messages if message.role in ("user", "assistant")]
    if not said or said[-1].role != "user":
        raise InputError("The last message must be the user's.")
    pieces = _pieces(begun(library.collection(asked.model).stream(said[-1].text, list(map(_as_history, said[:-1])))))
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": asked.model}

    def reply(kind: str, finish_reason: str | None, **choice: Json) -> Json:
        return head | {"object": kind, "choices": [{"index": 0, "finish_reason": finish_reason, **choice}]}

    def chunks() -> Iterator[Json]:
        yield reply("chat.completion.chunk", None, delta={"role": "assistant", "content": ""})
        yield from (reply("chat.completion.chunk", None, delta={"content": piece}) for piece in pieces)
        yield reply("chat.completion.chunk", "stop", delta={})

    if asked.stream:
        return server_sent(chunks(), "[DONE]")
    return JSONResponse(reply("chat.completion", "stop", message={"role": "assistant", "content": "".join(pieces)}))


def _as_history(message: ChatMessage) -> Message:
    if message.role == "user":
        return Message("user", message.text)
    return Message("assistant", _MARKER.sub("", message.text.partition(SOURCES)[0]))


def _pieces(events: Iterable[Event]) -> Iterator[str]:
    has_begun = False
    for event in events:
        match event:
            case SentenceEvent(sentence):
                yield (sentence.gap.replace("\n", "\n\n") if has_begun else "") + _as_text(str(sentence))
                has_begun = True
            case DoneEvent(answer) if answer.cited():
                yield SOURCES + "".join(f"\n- [{n}] {_as_text(source.passage.label)}" for n, source in answer.cited())


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
