"""Decides whether the sources answer the question, and where."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rag_chat.conversation.intent import Intent
from rag_chat.conversation.select import Line, as_notes, holding, lines_of, ranked
from rag_chat.core.records import Source
from rag_chat.models.reader import Finding, log_odds, yes_no_prompt
from rag_chat.models.suite import Models

PASSAGES_READ = 3
UNRELATED = -10.0  # the reranker's logit for a passage that has nothing to do with the question
RELEVANCE_GAP = 5.0  # a passage this far below the best is not read
DOUBT = 1 / 3.5  # the log odds lost for each logit of relevance below zero: the reader is gullible off its topic
RANK_COST = 0.5
ENOUGH = 0.4  # log odds
SURE = 2.2  # no further passage is read


@dataclass(frozen=True, slots=True)
class Decision:
    answer: str  # in the reader's words
    line: Line  # where it stands, or else the line that bears most on the question
    lines: list[Line]  # all of that passage
    located: bool


def decide(
    question: str, intent: Intent, sources: Sequence[Source], models: Models, check_stop: Callable[[], None]
) -> Decision | None:
    """Reads the best passages one at a time, so that facts from two documents are never mixed into one answer."""
    floor = max(UNRELATED, sources[0].relevance - RELEVANCE_GAP)
    best: tuple[float, str, list[Line]] | None = None
    for rank, source in enumerate(sources[:PASSAGES_READ]):
        if source.relevance < floor:
            continue
        check_stop()
        lines = lines_of(rank + 1, source)
        finding = _read(question, intent, as_notes(lines), models)
        score = finding.confidence + DOUBT * min(source.relevance, 0) - RANK_COST * rank
        if finding.answer and score >= ENOUGH and (best is None or score > best[0]):
            best = score, finding.answer, lines
            if score >= SURE:
                break
    if best is None:
        return None
    _, answer, lines = best
    found = [] if intent == "yes or no" else holding(answer, lines)
    return Decision(answer, ranked(question, found or lines, models.reranker)[0], lines, bool(found))


def _read(question: str, intent: Intent, notes: str, models: Models) -> Finding:
    if intent != "yes or no":
        return models.reader.find(question, notes)
    verdict = models.reader.judge(yes_no_prompt(question, notes))
    return Finding("Yes" if verdict.yes > verdict.no else "No", log_odds(max(verdict.yes, verdict.no)))
