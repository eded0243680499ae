"""From sources to a reply: an answer, a question back, a correction, or the word that the documents do not say."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Literal

from rag_chat.conversation import wording
from rag_chat.conversation.compare import extreme
from rag_chat.conversation.compose import MAX_QUOTE_WORDS, Composer, quotation
from rag_chat.conversation.decide import Decider, Decision, rival_rows
from rag_chat.conversation.intent import Intent, calculation_in, intent_of
from rag_chat.conversation.select import Line, Numbered, lines_of, ranked
from rag_chat.conversation.understand import Plan
from rag_chat.core.events import DeclinedEvent, Event, SentenceEvent, StageEvent
from rag_chat.core.language import is_english
from rag_chat.core.records import Sentence
from rag_chat.core.text import stems
from rag_chat.models.suite import Models

QUOTE_COVERS = 0.5  # of the question's words. A sentence with fewer does not read as an answer to it
TELLS_MORE = 6  # words that a quotation must add to a statement, to be worth reading after it
RELEVANT_ABROAD = -2.0  # the multilingual reranker's logit
MAX_OPTIONS = 6

Reply = Generator[Event, None, bool]  # ends with whether it answered


class Answerer:
    def __init__(self, models: Models, check_stop: Callable[[], None]) -> None:
        self._models = models
        self._decider, self._composer = Decider(models, check_stop), Composer(models, check_stop)

    def reply(self, plan: Plan, found: Sequence[Numbered]) -> Iterator[Event]:
        """`found` has the sources of each of the plan's queries."""
        if not all(found):
            answered = yield from _say(wording.NO_DOCUMENTS)
        elif plan.task in ("larger", "smaller"):
            yield StageEvent("Reading the sources")
            answered = yield from self._compare(plan.queries, found, plan.task)
        else:
            answered = False
            for question, sources in zip(plan.queries, found, strict=True):
                yield StageEvent("Reading the sources")
                missing = wording.PART_NOT_FOUND.format(question=question) if found[1:] else wording.NOT_FOUND
                answered |= yield from self._answer(question, sources, missing, plan.task == "restate")
        if not answered:
            yield DeclinedEvent()

    def _answer(self, question: str, sources: Numbered, missing: str, simply: bool) -> Reply:
        intent = intent_of(question)
        if intent == "summary":
            return (yield from _say(wording.NO_SUMMARY))
        if not is_english(question) or not is_english(sources[0][1].passage.text):
            return (yield from self._closest_words(question, sources, missing))

        decision = self._decider.decide(question, intent, sources)
        if _needs_calculation(question, [decision.line] if decision else lines_of(*sources[0])):
            return (yield from _say(wording.NO_CALCULATION))
        if (decision is None or intent == "explanation") and (denial := self._decider.denial(question, sources)):
            return (yield from _say(wording.FALSE_PREMISE, quotation(denial)))
        if decision is None:
            return (yield from _say(missing))
        if options := rival_rows(question, decision):
            listed = [*options[:MAX_OPTIONS], "another"] if options[MAX_OPTIONS:] else options
            return (yield from _say(wording.WHICH.format(options=f"{', '.join(listed[:-1])} or {listed[-1]}")))
        if rival := self._decider.rival(question, intent, sources, decision):
            yield from _say(wording.DISAGREEMENT)
            for side in (decision, rival):
                yield from _say(f"{side.line.passage.document}:", quotation(side))
            return True
        return (yield from self._compose(question, intent, decision, sources, simply)) or (yield from _say(missing))

    def _compose(self, question: str, intent: Intent, decision: Decision, sources: Numbered, simply: bool) -> Reply:
        writer, quoted = self._models.writer, quotation(decision)
        if intent == "yes or no":
            yield SentenceEvent(Sentence(f"{decision.answer}.", "supported", (decision.line.citation,)))
        if writer.quotes_first and not simply and _speaks_for_itself(quoted, question, intent, decision):
            yield SentenceEvent(quoted)
            return True

        yield StageEvent("Writing and checking")
        if writer.small and intent == "fact":
            if statement := self._composer.statement(question, decision):
                yield SentenceEvent(statement)
                if (
                    not simply
                    and _is_brief(quoted, decision)
                    and len(stems(quoted.text) - stems(statement.text)) >= TELLS_MORE
                ):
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
        if intent != "yes or no" and not (decision.located and (decision.is_sure or not writer.quotes_first)):
            return False
        if simply:
            yield from _say(wording.NO_SIMPLER)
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
            return (yield from _say(wording.NO_COMPARISON))
        figure = decisions[best[0]].answer
        verdict = f"They are the same: {figure}." if len(best) == len(decisions) else f"The {direction} is {figure}."
        yield SentenceEvent(Sentence(verdict, "computed", tuple(decision.line.citation for decision in decisions)))
        for place in sorted(range(len(decisions)), key=lambda place: place not in best):
            decision = decisions[place]
            yield SentenceEvent(self._composer.statement(questions[place], decision) or quotation(decision))
        return True

    def _closest_words(self, question: str, sources: Numbered, missing: str) -> Reply:
        """The reader and the chat model are skipped, because they would guess."""
        lines, source = lines_of(*sources[0]), sources[0][1]
        if self._models.reads_any_language:
            reranker = self._models.reranker_for(question, source.passage.text)
            if reranker.score(question, [source.passage.text])[0] < RELEVANT_ABROAD:
                return (yield from _say(missing))
            line = ranked(question, lines, reranker)[0]
        else:
            asked = stems(question)
            line = max(lines, key=lambda line: len(asked & stems(line.text)))
            if not asked & stems(line.text):
                return (yield from _say(wording.NO_LANGUAGES))
        yield from _say(wording.UNREADABLE, Sentence(line.text, "quoted", (line.citation,)))
        return True


def _say(remark: str, *quoted: Sentence) -> Reply:
    yield from map(SentenceEvent, [Sentence(remark), *quoted])
    return False


def _needs_calculation(question: str, lines: Sequence[Line]) -> bool:
    """One row must not pass for the sum or the largest of a table, unless the table itself gives that figure."""
    cue = calculation_in(question)
    rows = [line for line in lines if line.is_row]
    return cue is not None and 2 * len(rows) > len(lines) and not any(cue.lower() in row.text.lower() for row in rows)


def _is_brief(quoted: Sentence, decision: Decision) -> bool:
    return decision.located and decision.line.is_sentence and len(quoted.text.split()) <= MAX_QUOTE_WORDS


def _speaks_for_itself(quoted: Sentence, question: str, intent: Intent, decision: Decision) -> bool:
    asked = stems(question)
    covers = len(asked & stems(quoted.text)) >= QUOTE_COVERS * len(asked)
    return intent == "yes or no" or (intent == "fact" and covers and _is_brief(quoted, decision))
