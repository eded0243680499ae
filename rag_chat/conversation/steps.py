"""Answers in several steps, where one passage names what another is about."""

import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace

from rag_chat.conversation.compose import Composer, quotation
from rag_chat.conversation.decide import ENOUGH, Decider, Decision, decision_at
from rag_chat.conversation.descriptions import description_in
from rag_chat.conversation.desk import Desk, Reply
from rag_chat.conversation.intent import intent_of
from rag_chat.conversation.pairs import Pair, relates, sides_in
from rag_chat.conversation.select import Line, Numbered, as_notes, holding, lines_of
from rag_chat.core.events import Event, SentenceEvent, StageEvent, StepEvent
from rag_chat.core.language import is_english
from rag_chat.core.text import stems
from rag_chat.retrieval.links import Step

MAX_STEPS = 3
MIN_EXPLAINED = 2  # words of the question


@dataclass(frozen=True)
class Steps:
    decider: Decider
    desk: Desk

    def reply(self, question: str, links: Sequence[Step], sources: Numbered) -> Generator[Event, None, bool | None]:
        """Whether it answered. None, having said nothing, when one passage is to be tried instead."""
        intent = intent_of(question)
        if intent == "explanation" or not all(map(is_english, (question, sources[0][1].passage.text))):
            return None
        sides = sides_in(question, sources)
        if sides and relates(question) and (intent != "fact" or " or " in question):
            return (yield from Pair(question, sides, self.decider, self.desk).reply())
        if intent != "fact":
            return None
        if description_in(question) and not self._is_plain(question, sources) and (yield from self._chain(question)):
            return True
        if sides and (yield from self._together(question, sides[0].lines, sides[1].lines, None)):
            return True
        if sides and relates(question):
            return (yield from Pair(question, sides, self.decider, self.desk).reply())
        lines = {source.passage.id: lines_of(number, source) for number, source in sources}
        for link in links:
            origin, found = lines.get(link.origin.id), lines.get(link.found.id)
            if origin and found and (yield from self._together(question, origin, found, link.name)):
                return True
        return None

    def _is_plain(self, question: str, sources: Numbered) -> bool:
        """Whether one passage answers it as it stands."""
        decision = self.decider.decide(question, "fact", sources)
        return decision is not None and decision.is_sure

    def _chain(self, question: str) -> Reply:
        """Finds what each description stands for, puts that name in its place, and asks again."""
        known: list[Decision] = []
        while len(known) < MAX_STEPS and (description := description_in(question)):
            yield StageEvent(f"Looking for {description}")
            found = self._look_up(f"What is {description}?")
            if not found or not found.answer[0].isupper() or stems(found.answer) <= stems(question):
                break
            known.append(found)
            question = question.replace(description, found.answer.rstrip("."), 1)
        last = self._look_up(question) if known else None
        if not last or last.line.passage == known[-1].line.passage or stems(last.answer) <= stems(question):
            return False
        yield StepEvent(question)
        cited = []
        for decision in (last, *known):
            cited.append(_numbered(decision, (yield from self.desk.number(decision.line.passage))))
        statement = Composer(self.desk.models, self.desk.check_stop).statement(question, cited[0])
        yield from map(SentenceEvent, filter(None, (statement, *map(quotation, cited))))
        return True

    def _look_up(self, question: str) -> Decision | None:
        sources = list(enumerate(self.desk.retriever.search(question, question, (), self.desk.scope), 1))
        decision = self.decider.decide(question, "fact", sources) if sources else None
        return decision if decision and decision.located else None

    def _together(self, question: str, first: list[Line], second: list[Line], link: str | None) -> Reply:
        """A statement that has passed the check, then a quotation from each passage."""
        yield StageEvent("Reading two sources together")
        answer, confidence = self.decider.find(question, "fact", [*first, *second])
        repeats = stems(answer) <= stems(question) and not re.search(r"\bor\b", question)
        if confidence < ENOUGH or repeats or not holding(answer, [*first, *second]):
            return False
        if not holding(answer, second):
            if link and len((stems(question) - stems(as_notes(first))) & stems(as_notes(second))) < MIN_EXPLAINED:
                return False  # the second passage has nothing to add
            first, second = second, first
        main, other = (
            replace(decision_at(question, wanted, confidence, lines, self.desk.models), answer=answer, located=True)
            for wanted, lines in ((answer, second), (link or "", first))
        )
        if not (statement := Composer(self.desk.models, self.desk.check_stop).statement(question, main, other)):
            return False
        yield from map(SentenceEvent, (statement, quotation(main), quotation(other)))
        return True


def _numbered(decision: Decision, number: int) -> Decision:
    lines = [replace(line, number=number) for line in decision.lines]
    return replace(decision, line=replace(decision.line, number=number), lines=lines)
