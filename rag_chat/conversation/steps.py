"""Answers from two passages together: where one names what the other is about, or the question names both."""

import re
from collections.abc import Generator, Sequence

from rag_chat.conversation import wording
from rag_chat.conversation.compose import Composer, quotation
from rag_chat.conversation.decide import ENOUGH, Decider, Decision
from rag_chat.conversation.desk import Desk, Reply, say
from rag_chat.conversation.intent import intent_of
from rag_chat.conversation.select import Line, Numbered, as_notes, best_line, holding, lines_of
from rag_chat.core.events import Event, SentenceEvent, StageEvent
from rag_chat.core.language import is_english
from rag_chat.core.text import stems
from rag_chat.retrieval.links import Step, title_words

NAMED_AMONG = 5  # sources
MIN_EXPLAINED = 2  # words of the question

_RELATES = re.compile(r"\b(?:both|same|either|or|than)\b", re.IGNORECASE)


def in_steps(
    question: str, steps: Sequence[Step], sources: Numbered, desk: Desk
) -> Generator[Event, None, bool | None]:
    """Whether it answered. None, having said nothing, when one passage is to be tried instead."""
    intent = intent_of(question)
    if intent == "explanation" or not all(map(is_english, (question, sources[0][1].passage.text))):
        return None
    lines = {source.passage.id: lines_of(number, source) for number, source in sources}
    named = {
        frozenset(title): lines[source.passage.id]
        for _, source in reversed(sources[:NAMED_AMONG])
        if (title := title_words(source.passage)) and title <= stems(question)
    }
    apart = [own for title, own in named.items() if not any(title < other for other in named)]
    if len(apart) == 2:
        if intent == "fact" and (yield from _together(question, apart[1], apart[0], None, desk)):
            return True
        # What one of them says would pass for both, and the reader's yes or no over two is little better than chance.
        if _RELATES.search(question):
            sides = (_side(question, "", "", own, desk) for own in reversed(apart))
            return (yield from say(wording.NO_VERDICT, *map(quotation, sides)))
    for step in steps if intent == "fact" else ():
        origin, found = lines.get(step.origin.id), lines.get(step.found.id)
        if origin and found and (yield from _together(question, origin, found, step.name, desk)):
            return True
    return None


def _together(question: str, first: list[Line], second: list[Line], link: str | None, desk: Desk) -> Reply:
    """A statement that has passed the check, then a quotation from each passage."""
    yield StageEvent("Reading two sources together")
    answer, confidence = Decider(desk.models, desk.check_stop).find(question, "fact", [*first, *second])
    repeats = stems(answer) <= stems(question) and " or " not in question
    if confidence < ENOUGH or repeats or not holding(answer, [*first, *second]):
        return False
    if not holding(answer, second):
        if link and len((stems(question) - stems(as_notes(first))) & stems(as_notes(second))) < MIN_EXPLAINED:
            return False  # the second passage has nothing to add
        first, second = second, first
    main, other = _side(question, answer, answer, second, desk), _side(question, answer, link or "", first, desk)
    if not (statement := Composer(desk.models, desk.check_stop).statement(question, main, other)):
        return False
    yield from map(SentenceEvent, (statement, quotation(main), quotation(other)))
    return True


def _side(question: str, answer: str, wanted: str, lines: list[Line], desk: Desk) -> Decision:
    places = [line for line in holding(wanted, lines) if not line.is_heading]
    return Decision(answer, ENOUGH, best_line(question, places or lines, desk.models.reranker), lines, located=True)
