"""Saved chats, which the web app shows too."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from rag_chat.api.common import Id, Json, OpenCollection, OpenLibrary, Text
from rag_chat.core.errors import NotFoundError
from rag_chat.core.records import Chat, Turn
from rag_chat.library import Library

router = APIRouter(prefix="/chats")


class NewChat(BaseModel):
    title: Text
    documents: list[Text] = []


class NewTurn(BaseModel):
    question: Text
    wait: bool = True


@router.get("")
def find_chats(library: OpenLibrary, words: str = "", limit: Annotated[int, Query(ge=1, le=1000)] = 50) -> list[Chat]:
    """The latest chats, or those that hold these words."""
    return library.chats.find(words, limit)


@router.post("", status_code=201)
def start_chat(library: OpenLibrary, collection: OpenCollection, new: NewChat) -> Chat:
    """Start a chat, over the whole collection or some of its documents."""
    return library.chats.start(collection, new.title, [collection.document(name).id for name in new.documents])


@router.delete("/{chat_id}", status_code=204)
def delete_chat(library: OpenLibrary, chat_id: str) -> None:
    """Erase a chat."""
    library.chats.delete(library.chats.get(chat_id).id)


@router.get("/{chat_id}/turns")
def list_turns(library: OpenLibrary, chat_id: str) -> list[Json]:
    """Its questions, each with as much of its reply as has been written."""
    return list(map(_as_dict, library.chats.turns(library.chats.get(chat_id).id)))


@router.post("/{chat_id}/turns", status_code=201)
def ask_in_chat(library: OpenLibrary, chat_id: str, new: NewTurn) -> Json:
    """Ask, with the chat's history. With `wait=false` it returns at once, and the reply is written meanwhile."""
    turn_id = library.chats.ask(chat_id, new.question)
    if new.wait:
        library.chats.wait(chat_id)
    return get_turn(library, chat_id, turn_id)


@router.get("/{chat_id}/turns/{turn_id}")
def get_turn(library: OpenLibrary, chat_id: str, turn_id: Id) -> Json:
    """One question with its reply."""
    return _as_dict(saved_turn(library, chat_id, turn_id))


@router.post("/{chat_id}/stop", status_code=204)
def stop_chat(library: OpenLibrary, chat_id: str) -> None:
    """Stop what is being written. The sentences so far stay."""
    library.chats.stop(library.chats.get(chat_id).id)


def saved_turn(library: Library, chat_id: str, turn_id: int) -> Turn:
    if turn := library.chats.turn(chat_id, turn_id):
        return turn
    raise NotFoundError("That question is not in this chat.")


def _as_dict(turn: Turn) -> Json:
    return {"id": turn.id, "question": turn.question, "state": turn.state, "note": turn.note, **turn.answer.as_dict()}
