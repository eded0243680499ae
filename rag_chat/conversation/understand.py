"""Works out what a message asks for, and what to search for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rag_chat.conversation import references, wide, wording
from rag_chat.conversation.rewrite import exchanges_of, is_follow_up, is_fragment, standalone
from rag_chat.core.language import is_english
from rag_chat.core.records import Message
from rag_chat.core.text import stems
from rag_chat.models.suite import Models

MAX_COMPARED = 3


@dataclass(frozen=True, slots=True)
class Plan:
    queries: tuple[str, ...]  # questions that stand alone
    task: Literal["answer", "restate", "larger", "smaller"] | wide.Task = "answer"
    subject: str = ""  # of a task that goes beyond one passage
    follows_up: bool = False
    context: str = ""  # the question before, for a follow-up that still says too little to search for


def understand(message: str, history: Sequence[Message], models: Models) -> Plan:
    if exchanges := exchanges_of(history):
        if references.asks_to_restate(message):
            return Plan(tuple(_earlier_queries(history, 1, models)), "restate")
        if direction := references.comparison_in(message):
            latest, *earlier = _earlier_queries(history, MAX_COMPARED, models)
            # Only questions that are alike have answers that can be compared.
            alike = [query for query in earlier if _are_alike(stems(query), stems(latest))]
            if alike:
                return Plan(tuple(dict.fromkeys([*reversed(alike), latest])), direction)
        message = references.with_ordinal_resolved(message, exchanges[-1][1])
        asked, answered = exchanges[-1]
        options = stems(answered) - stems(wording.WHICH)
        if answered.startswith(wording.WHICH.partition("{")[0]) and is_fragment(message) and stems(message) & options:
            return Plan((f"{asked.rstrip(' ?')} for {message.strip(' ?.')}?",))
    if (request := wide.request_in(message)) and request.task == "summary":  # "summarise it" needs no rewrite
        return Plan((message,), *request, bool(exchanges))
    if request:
        return as_written(standalone(message, history, models))
    queries: list[str] = []
    for part in wide.compared_in(message) or references.parts_of(message):
        queries.append(standalone(part, [*history, *(Message("user", query) for query in queries)], models))
    if not exchanges or queries[1:] or not is_english(message) or not is_follow_up(message):
        return Plan(tuple(queries))
    unresolved = len(stems(queries[0])) <= 1  # with more words of its own, it may be about an earlier topic
    return Plan(tuple(queries), follows_up=True, context=exchanges[-1][0] if unresolved else "")


def as_written(query: str) -> Plan:
    return Plan((query,), *(wide.request_in(query) or ("answer", "")))


def _are_alike(one: set[str], other: set[str]) -> bool:
    return 2 * len(one & other) >= min(len(one), len(other)) > 0


def _earlier_queries(history: Sequence[Message], count: int, models: Models) -> list[str]:
    """The latest first."""
    asked = [(place, message) for place, message in enumerate(history) if message.role == "user"]
    queries = [
        message.query or standalone(message.content, history[:place], models)
        for place, message in reversed(asked[-count:])
    ]
    return [part for query in queries for part in reversed(references.parts_of(query))][: max(count, 2)]
