"""One turn of a conversation: understand, retrieve, select, decide, write and check."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest

from rag_chat.conversation import rewrite, small_talk, wording, write
from rag_chat.conversation.answering import Answerer
from rag_chat.conversation.desk import Desk, note
from rag_chat.conversation.select import Numbered
from rag_chat.conversation.understand import as_written, understand
from rag_chat.core.errors import InputError
from rag_chat.core.events import DoneEvent, Event, QueryEvent, SentenceEvent, SourcesEvent, StageEvent, StepEvent, apply
from rag_chat.core.records import Answer, Message, Seconds, Sentence, Source
from rag_chat.models.writer import Writer
from rag_chat.retrieval.links import Step
from rag_chat.retrieval.retriever import SOURCES

MAX_QUESTION_CHARS = 2000


@dataclass(frozen=True, slots=True)
class Question:
    text: str
    history: Sequence[Message]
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


def run_turn(question: Question, desk: Desk) -> Generator[Event, None, None]:
    start = time.perf_counter()
    answer, seconds = Answer(), Seconds()
    with desk.models.priority.question(desk.person, desk.check_stop, question.search_only):
        for event in _stages(question, desk):
            desk.check_stop()
            if isinstance(event, SentenceEvent) and event.sentence.citations and event.sentence in answer.sentences:
                continue  # two questions in one message can have one answer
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
    for prompt in (rewrite.prompt(""), write.phrase_prompt("", ""), write.explain_prompt("", "")):
        pieces = writer.stream(prompt)
        next(filter(None, pieces), None)
        pieces.close()


def _stages(question: Question, desk: Desk) -> Iterator[Event]:
    text, retriever = checked_question(question.text), desk.retriever
    if question.query is None and (reply := small_talk.reply_to(text)):
        yield QueryEvent(text)
        if not question.search_only:
            yield SentenceEvent(Sentence(reply))
        return

    yield StageEvent("Searching")
    if question.query is None:
        plan, history = understand(text, question.history, desk.models), question.history
        plan = replace(plan, queries=tuple(map(retriever.respell, plan.queries)))
    else:
        text, history = checked_question(question.query), ()
        plan = as_written(text)
    yield QueryEvent(" ".join(plan.queries))
    # The user's own words are searched too, unless they only point at earlier turns or at part of the plan.
    whole = plan.task == "answer" and len(plan.queries) == 1
    searched = (plan.subject,) if plan.task in ("draft", "list", "each") else plan.queries
    if plan.context:  # "How was it paid?" alone would find any payment
        searched = (f"{plan.context} {plan.queries[0]}",)
    found = [retriever.search(query, text if whole else query, history, desk.scope) for query in searched]
    steps: list[Step] = []
    if whole and not plan.follows_up:
        found[0], steps = retriever.follow_links(plan.queries[0], found[0], desk.scope)
        yield from map(StepEvent, dict.fromkeys(step.name for step in steps))
    sources, numbered = _merge(found)
    yield SourcesEvent(sources)
    if not question.search_only:
        desk.numbers.update((source.passage.id, number) for number, source in enumerate(sources, 1))
        if whole and (found_again := retriever.correction_for(plan.queries[0])):
            label = (
                wording.CORRECTION
                if found_again.is_same
                else wording.NEAR_CORRECTION.format(found_again.feedback.query)
            )
            yield SentenceEvent(Sentence(found_again.feedback.text, "correction", label=label))
            if found_again.is_same:
                return
            yield note(wording.FROM_DOCUMENTS)
        yield from Answerer(desk).reply(plan, numbered, steps)


def _merge(found: Sequence[Sequence[Source]]) -> tuple[tuple[Source, ...], list[Numbered]]:
    """One list that takes from each search in turn, and each search's own sources with their numbers in it."""
    merged: dict[int, Source] = {}
    for source in filter(None, chain.from_iterable(zip_longest(*found))):
        merged.setdefault(source.passage.id, source)
    numbers = {passage_id: number for number, passage_id in enumerate(list(merged)[:SOURCES], 1)}
    numbered: list[Numbered] = [
        [(numbers[source.passage.id], source) for source in sources if source.passage.id in numbers]
        for sources in found
    ]
    return tuple(merged.values())[:SOURCES], numbered
