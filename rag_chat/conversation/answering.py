"""From sources to a reply: an answer, a question back, a correction, or the word that the documents do not say."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from rag_chat.conversation import wording
from rag_chat.conversation.abroad import closest_words
from rag_chat.conversation.check import numbers
from rag_chat.conversation.compare import extreme
from rag_chat.conversation.compose import MAX_QUOTE_WORDS, Composer, quotation
from rag_chat.conversation.decide import UNRELATED, Decider, Decision, rival_rows
from rag_chat.conversation.desk import Desk, Reply, say
from rag_chat.conversation.draft import draft
from rag_chat.conversation.intent import Intent, intent_of
from rag_chat.conversation.listing import ask_each, list_all
from rag_chat.conversation.pictures import find_picture
from rag_chat.conversation.references import source_in
from rag_chat.conversation.select import Numbered, lines_of
from rag_chat.conversation.steps import Steps
from rag_chat.conversation.summary import subject_of, summarise
from rag_chat.conversation.tables.answering import compute, needs_calculation
from rag_chat.conversation.understand import Plan
from rag_chat.core.events import DeclinedEvent, Event, SentenceEvent, StageEvent
from rag_chat.core.language import is_english
from rag_chat.core.records import Sentence, as_read
from rag_chat.core.text import listed, stems
from rag_chat.retrieval.links import Step

QUOTE_COVERS = 0.5  # of the question's words. A sentence with fewer does not read as an answer to it
QUOTABLE = 1.5  # the log odds at which any quotation may stand alone
GLANCE_WORDS = 24  # in a longer quotation the answer is buried, so a statement comes first
TELLS_MORE = 6  # words that a quotation must add to a statement, to be worth reading after it
MAX_OPTIONS = 6


class Answerer:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._models = desk, desk.models
        self._decider, self._composer = Decider(desk.models, desk.check_stop), Composer(desk.models, desk.check_stop)
        self._steps = Steps(self._decider, desk)

    def reply(self, plan: Plan, found: Sequence[Numbered], steps: Sequence[Step]) -> Iterator[Event]:
        """`found` has the sources of each of the plan's queries."""
        first = plan.queries[0]
        if not all(found):
            answered = yield from say(wording.NO_DOCUMENTS)
        elif plan.task in ("larger", "smaller"):
            yield StageEvent("Reading the sources")
            answered = yield from self._compare(plan.queries, found, plan.task)
        elif plan.task not in ("answer", "restate"):
            answered = yield from self._go_wide(plan, found[0])
        elif not found[1:] and (outcome := (yield from self._steps.reply(first, steps, found[0]))) is not None:
            answered = outcome
        else:
            answered = False
            for question, sources in zip(plan.queries, found, strict=True):
                yield StageEvent("Reading the sources")
                missing = wording.PART_NOT_FOUND.format(question=question) if found[1:] else wording.NOT_FOUND
                answered |= yield from self._answer(question, sources, missing, plan.task == "restate")
        if not answered:
            yield DeclinedEvent()

    def _go_wide(self, plan: Plan, sources: Numbered) -> Reply:
        desk, question = self._desk, plan.queries[0]
        if plan.task == "summary" and (subject := subject_of(plan.subject, plan.follows_up, sources, desk)):
            return (yield from summarise(subject, desk))
        if plan.task in ("summary", "draft"):
            return (yield from draft(plan.subject, sources, desk))
        if plan.task == "picture":  # "what does the map show" may be answered by the text too
            found = yield from find_picture(plan.subject, sources, desk)
            return found or (yield from self._answer(question, sources, wording.NOT_FOUND, simply=False))
        if (yield from compute(question, sources, desk)):
            return True
        if plan.task == "each":
            return (yield from ask_each(plan.subject, desk))
        return (yield from list_all(plan.subject, question.lower().startswith("which"), desk))

    def _answer(self, question: str, sources: Numbered, missing: str, simply: bool) -> Reply:
        intent = intent_of(question)
        if intent == "fact" and (yield from compute(question, sources, self._desk)):
            return True
        if not is_english(question) or not is_english(sources[0][1].passage.text):
            return (yield from closest_words(question, sources, missing, self._models))

        question, sources = self._within_its_source(question, sources)
        intent = intent_of(question)
        decision = self._decider.decide(question, intent, sources)
        read = [decision.line] if decision else lines_of(*sources[0])
        if needs_calculation(question, read, decision.answer if decision else ""):
            return (yield from say(wording.NO_CALCULATION))
        if (decision is None or intent == "explanation") and (denial := self._decider.denial(question, sources)):
            return (yield from say(wording.FALSE_PREMISE, quotation(denial)))
        if decision is None:
            return (yield from self._second_look(question, intent, sources)) or (yield from say(missing))
        if options := rival_rows(question, decision):
            offered = [*options[:MAX_OPTIONS], "another"] if options[MAX_OPTIONS:] else options
            return (yield from say(wording.WHICH.format(options=listed(offered, "or"))))
        if rival := self._decider.rival(question, intent, sources, decision):
            yield from say(wording.DISAGREEMENT)
            for side in (decision, rival):
                yield SentenceEvent(replace(quotation(side), label=side.line.passage.document))
            return True
        return (yield from self._compose(question, intent, decision, sources, simply)) or (yield from say(missing))

    def _within_its_source(self, question: str, sources: Numbered) -> tuple[str, Numbered]:
        """A passage seldom says which document it is in, and the reader would decline for want of that."""
        if not (named := source_in(question)):
            return question, sources
        rest, naming = named
        best = sources[0][1].passage
        opening = " ".join(passage.text for passage in self._desk.retriever.survey.opening(best.document_id))
        if not stems(rest) or not stems(naming) <= stems(f"{best.document} {best.subject} {opening}"):
            return question, sources
        own = [(number, source) for number, source in sources if source.passage.document_id == best.document_id]
        if not stems(naming):  # "in the report" may be any of them
            return rest, sources
        relevance = self._models.reranker.score(rest, [as_read(source.passage) for _, source in own])
        rescored = [
            (number, replace(source, relevance=new)) for (number, source), new in zip(own, relevance, strict=True)
        ]
        return rest, sorted(rescored, key=lambda entry: -entry[1].relevance)

    def _second_look(self, question: str, intent: Intent, sources: Numbered) -> Reply:
        """A larger model may see an answer that is put in other words, or spread over a document's passages."""
        if self._models.writer.small or intent == "yes or no" or sources[0][1].relevance < UNRELATED:
            return False
        yield StageEvent("Reading the sources again")
        sentence = self._composer.own_answer(question, sources)
        if not sentence or not self._decider.is_answer(question, sentence.text):
            return False
        yield SentenceEvent(sentence)
        return True

    def _compose(self, question: str, intent: Intent, decision: Decision, sources: Numbered, simply: bool) -> Reply:
        writer, quoted = self._models.writer, quotation(decision)
        if intent == "yes or no":
            yield SentenceEvent(Sentence(f"{decision.answer}.", "supported", (decision.line.citation,)))
        if writer.quotes_first and not simply and _speaks_for_itself(quoted, question, intent, decision):
            yield SentenceEvent(quoted)
            return True

        yield StageEvent("Writing and checking")
        if (writer.small or writer.local) and intent == "fact":
            if statement := self._composer.statement(question, decision):
                yield SentenceEvent(statement)
                if not simply and _is_worth_quoting(quoted, statement, decision):
                    yield SentenceEvent(quoted)
                return True
        else:
            said = False
            for sentence in self._composer.explanation(question, decision, sources, simply):
                said = True
                yield SentenceEvent(sentence)
            if said:
                return True
        # Nothing that was written held up, which casts doubt on the reading too.
        is_readable = decision.line.is_sentence or stems(quoted.text) & stems(question)
        trusted = (decision.confidence >= QUOTABLE and is_readable) or _covers(quoted, question, decision)
        if intent != "yes or no" and not (decision.located and trusted):
            return False
        if simply:
            yield from say(wording.NO_SIMPLER)
        yield SentenceEvent(quoted)
        return True

    def _compare(
        self, questions: Sequence[str], found: Sequence[Numbered], direction: Literal["larger", "smaller"]
    ) -> Reply:
        read = (
            self._decider.decide(question, "fact", sources) for question, sources in zip(questions, found, strict=True)
        )
        decisions = [decision for decision in read if decision and decision.located]
        best = extreme([decision.answer for decision in decisions], direction)
        if len(decisions) < max(len(questions), 2) or not best:
            return (yield from say(wording.NO_COMPARISON))
        figure = decisions[best[0]].answer
        verdict = f"They are the same: {figure}." if len(best) == len(decisions) else f"The {direction} is {figure}."
        yield SentenceEvent(Sentence(verdict, "computed", tuple(decision.line.citation for decision in decisions)))
        for place in sorted(range(len(decisions)), key=lambda place: place not in best):
            decision = decisions[place]
            yield SentenceEvent(self._composer.statement(questions[place], decision) or quotation(decision))
        return True


def _is_brief(quoted: Sentence, decision: Decision) -> bool:
    return decision.located and decision.line.is_sentence and len(quoted.text.split()) <= MAX_QUOTE_WORDS


def _is_worth_quoting(quoted: Sentence, statement: Sentence, decision: Decision) -> bool:
    """After a statement: if it tells more, or has other figures that the statement's could be mistaken for."""
    if (
        decision.located
        and decision.line.is_sentence
        and numbers(statement.text)
        and numbers(quoted.text) - numbers(statement.text)
    ):
        return True
    return _is_brief(quoted, decision) and len(stems(quoted.text) - stems(statement.text)) >= TELLS_MORE


def _covers(quoted: Sentence, question: str, decision: Decision) -> bool:
    asked = stems(question)
    return _is_brief(quoted, decision) and len(asked & stems(quoted.text)) >= QUOTE_COVERS * len(asked)


def _speaks_for_itself(quoted: Sentence, question: str, intent: Intent, decision: Decision) -> bool:
    at_a_glance = _covers(quoted, question, decision) and len(quoted.text.split()) <= GLANCE_WORDS
    return intent == "yes or no" or (intent == "fact" and at_a_glance)
