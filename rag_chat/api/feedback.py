"""Feedback on the turns of saved chats."""

from fastapi import APIRouter
from pydantic import BaseModel

from rag_chat.api.chats import saved_turn
from rag_chat.api.common import Id, OpenCollection, OpenLibrary, Text
from rag_chat.core.errors import InputError
from rag_chat.core.records import Feedback, FeedbackKind

router = APIRouter()


class NewFeedback(BaseModel):
    kind: FeedbackKind
    source: int = 0
    text: Text = ""


@router.post("/chats/{chat_id}/turns/{turn_id}/feedback", status_code=201)
def give_feedback(library: OpenLibrary, chat_id: str, turn_id: Id, new: NewFeedback) -> dict[str, int]:
    """Rate the answer as good or bad, mark its `source` of that number as right or wrong, or correct it with `text`."""
    turn, history = saved_turn(library, chat_id, turn_id), library.chats.history(chat_id, turn_id)
    learning, answer = library.collection(library.chats.get(chat_id).collection).learning, turn.answer
    if new.kind == "correction":
        return {"id": learning.correct(turn.question, answer, new.text, history)}
    if new.kind in ("good", "bad"):
        return {"id": learning.rate(turn.question, answer, new.kind == "good", history)}
    if not 1 <= new.source <= len(answer.sources):
        raise InputError(f"`source` counts from 1 into the reply's sources, and it has {len(answer.sources)}.")
    return {"id": learning.mark(turn.question, answer, answer.sources[new.source - 1], new.kind == "right", history)}


@router.get("/feedback")
def list_feedback(collection: OpenCollection) -> list[Feedback]:
    """The collection's feedback, the latest first."""
    return collection.learning.feedback()


@router.delete("/feedback/{feedback_id}", status_code=204)
def undo_feedback(collection: OpenCollection, feedback_id: Id) -> None:
    """Take it back."""
    collection.learning.undo(feedback_id)
