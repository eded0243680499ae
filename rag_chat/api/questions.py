"""Searching, and answers that are not saved."""

from collections.abc import Generator, Iterator
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from rag_chat.api.common import STREAM, Json, OpenCollection, Text, begun, server_sent
from rag_chat.core.events import DoneEvent, Event, QueryEvent, SentenceEvent, SourcesEvent, StageEvent, StepEvent
from rag_chat.core.records import Message

router = APIRouter()


class Search(BaseModel):
    query: Text
    documents: list[Text] | None = None


class Said(BaseModel):
    role: Literal["user", "assistant"]
    content: Text


class Question(BaseModel):
    question: Text
    history: list[Said] = []
    documents: list[Text] | None = None
    stream: bool = False


@router.post("/search")
def search(collection: OpenCollection, asked: Search) -> list[Json]:
    """The ten best passages."""
    return [source.as_dict() for source in collection.search(asked.query, documents=asked.documents)]


@router.post("/ask", responses={200: {"content": {STREAM: {}}}})
def ask(collection: OpenCollection, asked: Question) -> Response:
    """A cited answer. With `stream`, server-sent events: the query, the sources, each sentence, then the reply."""
    history = [Message(said.role, said.content) for said in asked.history]
    if asked.stream:
        return server_sent(_messages(begun(collection.stream(asked.question, history, documents=asked.documents))))
    return JSONResponse(collection.ask(asked.question, history, documents=asked.documents).as_dict())


def _messages(events: Generator[Event, None, None]) -> Iterator[Json]:
    for event in events:
        match event:
            case StageEvent(stage):
                yield {"type": "stage", "stage": stage}
            case QueryEvent(query) | StepEvent(query):
                yield {"type": "query", "query": query}
            case SourcesEvent(sources):
                yield {"type": "sources", "sources": [source.as_dict() for source in sources]}
            case SentenceEvent(sentence):
                yield {"type": "sentence", "text": str(sentence), "kind": sentence.kind}
            case DoneEvent(answer):
                yield {"type": "done", **answer.as_dict()}
