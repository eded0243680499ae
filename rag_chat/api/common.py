"""What the routes share."""

import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import BaseModel, StringConstraints

from rag_chat.api.responses import status_of
from rag_chat.collection import Collection
from rag_chat.core.errors import RagChatError
from rag_chat.core.events import Event
from rag_chat.library import DEFAULT_COLLECTION, Library

Json = dict[str, Any]
Text = Annotated[str, StringConstraints(max_length=100_000)]  # a limit also refuses half of a surrogate pair
Id = Annotated[int, Path(ge=1, lt=2**31 - 1)]
RETRY_AFTER_S = 10
STREAM = "text/event-stream"


class Fault(BaseModel):
    message: str
    type: str


class Failure(BaseModel):
    """In the form that OpenAI's clients read."""

    error: Fault

    @classmethod
    def of(cls, message: str, kind: str = "invalid_request_error") -> Json:
        return {"error": {"message": message.encode(errors="replace").decode(), "type": kind}}


def failure_of(error: RagChatError) -> Json:
    kinds = {403: "permission_error", 429: "rate_limit_error", 503: "server_error"}
    return Failure.of(str(error), kinds.get(status_of(error), "invalid_request_error"))


def refusal(error: RagChatError) -> JSONResponse:
    status = status_of(error)
    return JSONResponse(failure_of(error), status, {"Retry-After": str(RETRY_AFTER_S)} if status == 429 else None)


async def _library(request: Request) -> Library:
    """As the token's owner has it."""
    library: Library = request.scope["library"]
    return library


OpenLibrary = Annotated[Library, Depends(_library)]


def _collection(library: OpenLibrary, collection: Annotated[str, Query()] = DEFAULT_COLLECTION) -> Collection:
    return library.collection(collection)


OpenCollection = Annotated[Collection, Depends(_collection)]


def begun(events: Generator[Event, None, None]) -> Generator[Event, None, None]:
    """Takes the first event now, so that a question that cannot be asked gets a status code and not a stream."""
    first = next(events)

    def rest() -> Generator[Event, None, None]:
        with closing(events):
            yield from chain([first], events)

    return rest()


def server_sent(messages: Iterable[Json], last: str | None = None) -> StreamingResponse:
    def lines() -> Iterator[str]:
        try:
            yield from (f"data: {json.dumps(message)}\n\n" for message in messages)
        except RagChatError as error:
            yield f"data: {json.dumps(failure_of(error))}\n\n"
        else:
            yield from [f"data: {last}\n\n"] if last else []

    return StreamingResponse(lines(), media_type=STREAM, headers={"Cache-Control": "no-cache"})
