"""Answers from two passages together, where one names what the other is about."""

from dataclasses import replace

from rag_chat.conversation.compose import Composer, quotation
from rag_chat.conversation.decide import ENOUGH, Decision
from rag_chat.conversation.desk import Desk, Reply
from rag_chat.conversation.select import Numbered, as_notes, holding, lines_of, ranked
from rag_chat.core.events import SentenceEvent, StageEvent
from rag_chat.core.text import stems
from rag_chat.retrieval.links import Step


def read_together(question: str, step: Step, sources: Numbered, desk: Desk) -> Reply:
    """False, having said nothing, when the two do not answer it. The reply quotes the link as well as the answer."""
    numbered = {source.passage.id: (number, source) for number, source in sources}
    if step.origin.id not in numbered or step.found.id not in numbered:
        return False
    first, second = lines_of(*numbered[step.origin.id]), lines_of(*numbered[step.found.id])
    yield StageEvent(f"Reading about {step.name}")
    finding = desk.models.reader.find(question, as_notes([*first, *second]))
    links, places = holding(step.name, first), holding(finding.answer, second)
    if finding.confidence < ENOUGH or not links or not places or stems(finding.answer) <= stems(question):
        return False
    link, line = (ranked(question, lines, desk.models.reranker)[0] for lines in (links, places))
    decision = Decision(finding.answer, finding.confidence, line, second, located=True)
    both = replace(decision, lines=[*first, *second])
    if statement := Composer(desk.models, desk.check_stop).statement(question, both, also=link):
        yield SentenceEvent(statement)
    yield SentenceEvent(quotation(decision))
    yield SentenceEvent(quotation(replace(decision, line=link, lines=first)))
    return True
