"""One turn of a conversation: understand, retrieve, select, decide, write and check."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from rag_chat.conversation import small_talk, understand, write
from rag_chat.conversation.answering import answer_from
from rag_chat.core.errors import InputError
from rag_chat.core.events import DoneEvent, Event, QueryEvent, SentenceEvent, SourcesEvent, StageEvent, apply
from rag_chat.core.records import Answer, Message, Seconds, Sentence
from rag_chat.models.suite import Models
from rag_chat.models.writer import Writer
from rag_chat.retrieval.retriever import Retriever

MAX_QUESTION_CHARS = 2000


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    history: Sequence[Message]
    scope: Sequence[str] | None  # ids of the documents to search
    query: str | None  # the user's own search, in place of the rewrite
    search_only: bool


def checked_question(text: str) -> str:
    text = text.encode(errors="replace").decode().strip()  # a terminal can pass on bytes that are not text
    if not text:
        raise InputError("The question is empty. Type what you would like to know.")
    if len(text) > MAX_QUESTION_CHARS:
        raise InputError(
            f"The question has {len(text):,} characters, and the limit is {MAX_QUESTION_CHARS:,}. "
            "Shorten it, or add the long text as a document."
        )
    return text


def run_turn(
    question: Question, retriever: Retriever, models: Models, check_stop: Callable[[], None]
) -> Generator[Event, None, None]:
    start = time.perf_counter()
    answer, seconds = Answer(), Seconds()
    with models.priority.question():
        for event in _stages(question, retriever, models, check_stop):
            check_stop()
            answer = apply(answer, event)
            elapsed = round(time.perf_counter() - start, 3)
            if isinstance(event, SourcesEvent):
                seconds = replace(seconds, sources=elapsed)
            elif isinstance(event, SentenceEvent) and seconds.first_word is None:
                seconds = replace(seconds, first_word=elapsed)
            yield event
    yield DoneEvent(replace(answer, seconds=replace(seconds, total=round(time.perf_counter() - start, 3))))


def warm_up(writer: Writer) -> None:
    """Have a local model read its fixed prompts now, so that the first question does not wait for that."""
    for prompt in (understand.prompt(""), write.phrase_prompt("", ""), write.explain_prompt("", "")):
        pieces = writer.stream(prompt)
        next(filter(None, pieces), None)
        pieces.close()


def _stages(
    question: Question, retriever: Retriever, models: Models, check_stop: Callable[[], None]
) -> Iterator[Event]:
    text = checked_question(question.text)
    if question.query is None and (reply := small_talk.reply_to(text)):
        yield QueryEvent(text)
        if not question.search_only:
            yield SentenceEvent(Sentence(reply))
        return

    yield StageEvent("Searching")
    if question.query is None:
        query, history = understand.standalone(text, question.history, models), question.history
    else:
        text = query = checked_question(question.query)
        history = ()
    yield QueryEvent(query)
    sources = retriever.search(query, text, history, question.scope)
    yield SourcesEvent(tuple(sources))
    if not question.search_only:
        yield from answer_from(query, sources, models, check_stop)
