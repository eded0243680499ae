"""Decides whether the sources answer the question, and where."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from rag_chat.conversation.check import numbers
from rag_chat.conversation.intent import Intent, premise_of
from rag_chat.conversation.select import Line, Numbered, as_notes, best_line, holding, lines_of
from rag_chat.core.records import Source
from rag_chat.core.text import YEAR, stems
from rag_chat.models.reader import Finding, log_odds, yes_no_prompt
from rag_chat.models.suite import Models

PASSAGES_READ = 3
UNRELATED = -10.0  # the reranker's logit for a passage that has nothing to do with the question
RELEVANCE_GAP = 4.0  # a passage this far below the best is not read
# The reader is gullible off its topic and over-literal on it, so its log odds are moved by the passage's relevance.
USUAL_RELEVANCE, RELEVANCE_WEIGHT, MAX_CREDIT = 4.0, 1 / 3.5, 1.0
RANK_COST = 0.5
ENOUGH = 0.4  # log odds
SURE = 2.2  # no further passage is read
RIVAL_GAP = 1.5  # another document that ranks this close may disagree
DENIED = 0.9  # the probability of "no" at which a premise is called false
DENIAL_COVERS = 0.6  # of the premise's words, so that silence is not taken for denial

_COUNTS = re.compile(r"\bhow many\b", re.IGNORECASE)
_QUANTITY = re.compile(
    r"\b(?:no|none|zero|one|once|twice|single|both|all|few|several|many|most|half|\w+(?:teen|ty|illion)s?"
    r"|(?:dozen|hundred|thousand)s?|unlimited)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Decision:
    answer: str  # in the reader's words
    confidence: float
    line: Line  # where it stands, or else the line that bears most on the question
    lines: list[Line]  # all of that passage
    located: bool

    @property
    def is_sure(self) -> bool:
        return self.confidence >= SURE


@dataclass(frozen=True)
class Decider:
    """Reads one passage at a time, so that facts from two documents are never mixed into one answer."""

    models: Models
    check_stop: Callable[[], None]
    _found: dict[tuple[str, str], Finding] = field(default_factory=dict)  # several paths may try the same reading

    def decide(self, question: str, intent: Intent, sources: Numbered) -> Decision | None:
        floor = max(UNRELATED, sources[0][1].relevance - RELEVANCE_GAP)
        found: list[Decision] = []
        for rank, (number, source) in enumerate(sources[:PASSAGES_READ]):
            if source.relevance >= floor and (decision := self._read(question, intent, number, source, rank)):
                found.append(decision)
                if decision.is_sure:
                    break
        return max(found, key=lambda decision: decision.confidence, default=None)

    def rival(self, question: str, intent: Intent, sources: Numbered, decision: Decision) -> Decision | None:
        """Another document's answer, when it ranks as well, is as sure, and gives another figure, name or verdict."""
        own = dict(sources)[decision.line.number]
        for number, source in sources[:PASSAGES_READ]:
            if source.passage.document_id != own.passage.document_id and source.score >= own.score - RIVAL_GAP:
                other = self._read(question, intent, number, source, 0)
                return other if other and other.is_sure and _conflict(decision.answer, other.answer) else None
        return None

    def denial(self, question: str, sources: Numbered) -> Decision | None:
        """The line that contradicts what the question takes for granted."""
        number, source = sources[0]
        if not (premise := premise_of(question)) or source.relevance < 0:
            return None
        lines = lines_of(number, source)
        line, taken = best_line(premise, lines, self.models.reranker), stems(premise)
        if len(taken & stems(as_notes([line]))) < DENIAL_COVERS * len(taken):
            return None
        self.check_stop()
        no = self.models.reader.judge(yes_no_prompt(premise, as_notes(lines))).no
        return Decision("No", log_odds(no), line, lines, located=False) if no >= DENIED else None

    def is_answer(self, question: str, sentence: str) -> bool:
        """Whether a sentence answers the question, and does not only repeat it."""
        answer, confidence = self.models.reader.find(question, sentence)
        return confidence >= SURE and not stems(answer) <= stems(question)

    def find(self, question: str, intent: Intent, lines: Sequence[Line]) -> Finding:
        self.check_stop()
        if intent != "yes or no":
            if (key := (question, as_notes(lines))) not in self._found:
                self._found[key] = self.models.reader.find(*key)
            return self._found[key]
        verdict = self.models.reader.judge(yes_no_prompt(question, as_notes(lines)))
        return Finding("Yes" if verdict.yes > verdict.no else "No", log_odds(max(verdict.yes, verdict.no)))

    def _read(self, question: str, intent: Intent, number: int, source: Source, rank: int) -> Decision | None:
        lines = lines_of(number, source)
        finding = self.find(question, intent, lines)
        confidence = finding.confidence + _credit(source.relevance, lines) - RANK_COST * rank
        if not finding.answer or confidence < ENOUGH:
            return None
        wanted = "" if intent == "yes or no" else finding.answer
        decision = replace(decision_at(question, wanted, confidence, lines, self.models), answer=finding.answer)
        return decision if intent == "yes or no" or _fits(question, decision) else None


def _credit(relevance: float, lines: Sequence[Line]) -> float:
    """The reranker learned from prose, and underrates tables and forms."""
    is_prose = 2 * sum(len(line.text) for line in lines if line.is_sentence) > len(lines[0].passage.text)
    lead = relevance - USUAL_RELEVANCE
    return min(MAX_CREDIT, RELEVANCE_WEIGHT * (lead if is_prose else max(lead, min(relevance, 0) / 2)))


def _fits(question: str, decision: Decision) -> bool:
    """A count must be a number, and a line about other years does not answer for the year that was asked about."""
    if _COUNTS.search(question) and not _QUANTITY.search(decision.answer) and not numbers(decision.answer):
        return False
    asked, given = set(YEAR.findall(question)), YEAR.findall(decision.line.text.replace(decision.answer, ""))
    return not asked or not given or bool(asked & set(YEAR.findall(as_notes(decision.lines))))


def decision_at(question: str, answer: str, confidence: float, lines: list[Line], models: Models) -> Decision:
    places = holding(answer, lines)
    return Decision(answer, confidence, best_line(question, places or lines, models.reranker), lines, bool(places))


def rival_rows(question: str, decision: Decision) -> list[str]:
    """The names of a table's rows, when the question asks for a column and does not say of which row."""
    asked, cells = stems(question), decision.line.cells
    column = next((header for header, value in cells if stems(decision.answer) & stems(value)), None)
    if not decision.located or not column or not stems(column) & asked or column == cells[0][0]:
        return []
    rows = [dict(line.cells) for line in decision.lines if line.cells and line.cells[0][0] == cells[0][0]]
    names = [row[cells[0][0]] for row in rows if column in row]
    if (
        any(asked & stems(value) for row in rows for value in row.values())
        or len({row.get(column) for row in rows} - {None}) < 2
    ):
        return []
    if all(name.isdigit() and not YEAR.fullmatch(name) for name in names):  # "Line 1" says more than "1"
        names = [f"{cells[0][0]} {name}".strip() for name in names]
    return list(dict.fromkeys(names)) if len(set(names)) > 1 else []


def _conflict(first: str, second: str) -> bool:
    """Two descriptions in other words may well mean the same, so only figures, names and verdicts count."""
    if numbers(first) and numbers(second):
        return not (numbers(first) <= numbers(second) or numbers(second) <= numbers(first))
    named = all(re.fullmatch(r"[A-Z]\S*(?: [A-Z]\S*){0,3}", answer) for answer in (first, second))
    return named and not stems(first) & stems(second)
