"""Questions about two things that each have a document. Each is asked about alone, and the answers are compared."""

import re
from collections.abc import Generator
from dataclasses import dataclass, replace

from rag_chat.conversation import wording
from rag_chat.conversation.compare import extreme
from rag_chat.conversation.compose import Composer, quotation
from rag_chat.conversation.decide import ENOUGH, Decider, Decision, decision_at
from rag_chat.conversation.desk import Desk, say
from rag_chat.conversation.intent import intent_of
from rag_chat.conversation.select import Line, Numbered, lines_of
from rag_chat.core.events import Event, SentenceEvent, StageEvent
from rag_chat.core.records import Sentence
from rag_chat.core.text import stems
from rag_chat.models.reader import yes_no_prompt
from rag_chat.retrieval.links import title_words

NAMED_AMONG = 5  # sources
AGREED = 0.8  # the probability of a yes or no about two answers
MAX_JOINT_WORDS = 4  # "and", or "or the film"

_RELATES = re.compile(r"\b(?:both|same|either|or|than)\b", re.IGNORECASE)
_SAME = re.compile(r"\bsame ((?:\w+ of )?\w+)")
_IN_TIME = re.compile(r"\b(?:(first|earlie\w+|olde\w+)|later|last|younge\w+|newe\w+|(?:more|most) recent\w*)\b")
_EVENT = re.compile(r"\b(?:born|built|made|written|begun|[a-z]{2,}ed)\b")
_IN_NUMBER = re.compile(r"\b(?:has|had|have|contains?) (?:the )?(?:(more|most)|fewer|fewest|less) (\w+)")
_COMPARATIVE = re.compile(r"\b(?:more|most|less|least|than|(?:is|was|are|were|the|a) [a-z]+(?:er|est))\b")


@dataclass(frozen=True, slots=True)
class Side:
    name: str  # as the question gives it
    start: int
    lines: list[Line]

    @property
    def end(self) -> int:
        return self.start + len(self.name)


def sides_in(question: str, sources: Numbered) -> tuple[Side, Side] | None:
    """The two documents that the question names by their titles."""
    named = {
        frozenset(title): lines_of(number, source)
        for number, source in reversed(sources[:NAMED_AMONG])
        if (title := title_words(source.passage)) and title <= stems(question)
    }
    sides = [_side(question, title, own) for title, own in named.items() if not any(title < other for other in named)]
    if len(sides) != 2:
        return None
    first, second = sorted(sides, key=lambda side: side.start)
    return first, second


def relates(question: str) -> bool:
    return bool(_RELATES.search(question))


@dataclass(frozen=True)
class Pair:
    question: str
    sides: tuple[Side, Side]
    decider: Decider
    desk: Desk

    def reply(self) -> Generator[Event, None, bool]:
        """What one of them says would pass for both, and the reader's verdict over two is little better than chance."""
        yield StageEvent("Reading each of the two")
        first, second = self.sides
        joint = self.question[first.end : second.start].split()
        settled = None
        if len(joint) <= MAX_JOINT_WORDS and "or" in joint:
            settled = self._which()
        elif intent_of(self.question) == "yes or no":
            same = _SAME.search(self.question)
            settled = self._same(same[1]) if same else self._both() if {"and", "&"} & set(joint) else None
        if settled:
            yield from map(SentenceEvent, settled)
            return True
        return (yield from say(wording.NO_VERDICT, *(quotation(self._about(side)) for side in self.sides)))

    def _both(self) -> list[Sentence] | None:
        first, second = self.sides
        around = (re.sub(r"\bboth ", "", part) for part in (self.question[: first.start], self.question[second.end :]))
        before, after = around
        found = [self.decider.find(before + side.name + after, "yes or no", side.lines) for side in self.sides]
        verdicts = [answer if confidence >= ENOUGH else None for answer, confidence in found]
        if "No" not in verdicts and None in verdicts:
            return None
        return _with_grounds("No." if "No" in verdicts else "Yes.", [self._about(side) for side in self.sides])

    def _same(self, quality: str) -> list[Sentence] | None:
        if not (found := self._each(f"What is the {quality} of {{}}?")):
            return None
        pairs = zip(self.sides, found, strict=True)
        facts = " ".join(f"The {quality} of {side.name} is {decision.answer}." for side, decision in pairs)
        verdict = self.desk.models.reader.judge(yes_no_prompt(self.question, facts))
        shared = bool(stems(found[0].answer) & stems(found[1].answer))
        if (verdict.yes if shared else verdict.no) < AGREED:  # "American" and "United States" share no word
            return None
        return _with_grounds("Yes." if shared else "No.", found)

    def _which(self) -> list[Sentence] | None:
        rest = self.question[: self.sides[0].start] + self.question[self.sides[1].end :]
        if when := _IN_TIME.search(rest):
            event = next(iter(_EVENT.findall(rest)), "born" if re.match(r"(?i)who\b", rest) else "born or started")
            found = self._each(f"In what year was {{}} {event}?".replace("was {} died", "did {} die"))
            figures = [next(iter(re.findall(r"\b\d{4}\b", decision.answer)), "") for decision in found]
            wants_more = not when[1]
        elif count := _IN_NUMBER.search(rest):
            found = self._each(f"How many {count[2]} does {{}} have?")
            figures, wants_more = [decision.answer for decision in found], bool(count[1])
        else:
            return None if _COMPARATIVE.search(rest) else self._the_one_that_holds()
        best = extreme(figures, "larger" if wants_more else "smaller") if found else None
        if not best or best[1:]:
            return None
        winner, loser = best[0], 1 - best[0]
        said = f"{self.sides[winner].name}: {figures[winner]}, against {figures[loser]} for {self.sides[loser].name}."
        return _with_grounds(said, [found[winner], found[loser]], computed=True)

    def _the_one_that_holds(self) -> list[Sentence] | None:
        composer = Composer(self.desk.models, self.desk.check_stop)
        decisions = [replace(self._about(side), answer=side.name) for side in self.sides]
        held = [(said, decision) for decision in decisions if (said := composer.statement(self.question, decision))]
        return [held[0][0], quotation(held[0][1])] if len(held) == 1 else None

    def _each(self, form: str) -> list[Decision]:
        """Each side's answer to one question, or none unless both have one."""
        decisions = []
        for side in self.sides:
            asked = form.replace("{}", side.name)
            answer, confidence = self.decider.find(asked, "fact", side.lines)
            decisions.append(decision_at(asked, answer, confidence, side.lines, self.desk.models))
            if confidence < ENOUGH or not decisions[-1].located:
                return []
        return decisions

    def _about(self, side: Side) -> Decision:
        return replace(decision_at(self.question, "", ENOUGH, side.lines, self.desk.models), located=True)


def _with_grounds(verdict: str, grounds: list[Decision], computed: bool = False) -> list[Sentence]:
    citations = tuple(ground.line.citation for ground in grounds)
    return [Sentence(verdict, "computed" if computed else "supported", citations), *map(quotation, grounds)]


def _side(question: str, title: frozenset[str], lines: list[Line]) -> Side:
    """The shortest stretch of the question that holds the title."""
    words = [word for word in re.finditer(r"[\w'’-]+", question) if stems(word[0]) & title]
    stretches = ((one.start(), other.end()) for one in words for other in words)
    holding = [(start, end) for start, end in stretches if title <= stems(question[start:end])]
    start, end = min(holding, key=lambda span: span[1] - span[0], default=(0, len(question)))
    return Side(question[start:end], start, lines)
