"""From sources to checked sentences: select, decide, write and check."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

from rag_chat.conversation import write
from rag_chat.conversation.check import check
from rag_chat.conversation.decide import Decision, decide
from rag_chat.conversation.intent import Intent, calculation_in, intent_of
from rag_chat.conversation.select import Line, as_notes, lines_of, ranked, within
from rag_chat.core.events import DeclinedEvent, Event, SentenceEvent, StageEvent
from rag_chat.core.records import Sentence, Source
from rag_chat.core.text import is_latin, stems, words
from rag_chat.models.suite import Models

NO_DOCUMENTS = "There is nothing to search yet. Add some documents, then ask again."
NOT_FOUND = "I couldn’t find that in your documents."
NO_SUMMARY = "I can’t summarise whole documents, because I read only a few passages. Ask about something specific."
NO_CALCULATION = "That needs a calculation over a whole table, which I can’t do. I can look up single rows."
UNREADABLE = "I can’t read this language well enough to answer. These are the closest words in your documents:"

MAX_QUOTE_WORDS = 45
MIN_QUOTE_WORDS = 4
# The sentences that a model may write, the tokens of evidence that it reads, and the passages that those come from.
SMALL_LIMITS, LARGE_LIMITS = (2, 170, 1), (4, 4000, 5)
LOCAL_EVIDENCE = 400  # tokens: on a CPU, reading is what takes the time
RELATED = 3.0  # how far below the answer's passage another may score, and still be evidence

_LEANS_BACK = re.compile(r"(?:he|she|it|they|this|these|that|those|his|her|its|their)\b", re.IGNORECASE)


def answer_from(
    question: str, sources: Sequence[Source], models: Models, check_stop: Callable[[], None]
) -> Iterator[Event]:
    intent = intent_of(question)
    if not sources or intent == "summary":
        yield from _decline(NO_SUMMARY if sources else NO_DOCUMENTS)
        return
    if not is_latin(question) or not is_latin(sources[0].passage.text):
        yield from _closest_words(question, sources[0])
        return

    yield StageEvent("Reading the sources")
    decision = decide(question, intent, sources, models, check_stop)
    if _needs_calculation(question, [decision.line] if decision else lines_of(1, sources[0])):
        yield from _decline(NO_CALCULATION)
        return
    if decision is None:
        yield from _decline(NOT_FOUND)
        return

    said = False
    if intent == "yes or no":
        yield SentenceEvent(Sentence(f"{decision.answer}.", "supported", (decision.line.citation,)))
    if not (models.writer.quotes_first and intent != "explanation" and (intent != "fact" or _is_quotable(decision))):
        yield StageEvent("Writing and checking")
        for sentence in _written(question, intent, decision, sources, models, check_stop):
            said = True
            yield SentenceEvent(sentence)
    if said:
        return
    if decision.located or intent != "fact":
        yield SentenceEvent(_quote(decision))
    else:  # the reader's answer is not in the passage, and nothing that was written holds up
        yield from _decline(NOT_FOUND)


def _decline(message: str) -> Iterator[Event]:
    yield DeclinedEvent()
    yield SentenceEvent(Sentence(message))


def _closest_words(question: str, source: Source) -> Iterator[Event]:
    asked = stems(question)
    line = max(lines_of(1, source), key=lambda line: len(asked & stems(line.text)))
    if asked & stems(line.text):
        yield SentenceEvent(Sentence(UNREADABLE))
        yield SentenceEvent(Sentence(line.text, "quoted", (line.citation,)))
    else:
        yield from _decline(NOT_FOUND)


def _needs_calculation(question: str, lines: Sequence[Line]) -> bool:
    """One row must not pass for the sum or the largest of a table, unless the table itself gives that figure."""
    cue = calculation_in(question)
    rows = [line for line in lines if line.is_row]
    return cue is not None and 2 * len(rows) > len(lines) and not any(cue.lower() in row.text.lower() for row in rows)


def _is_quotable(decision: Decision) -> bool:
    line = decision.line
    return decision.located and line.is_sentence and len(line.text.split()) <= MAX_QUOTE_WORDS


def _quote(decision: Decision) -> Sentence:
    """The answer's line, with the one before it where it would make no sense alone."""
    line, place = decision.line, decision.lines.index(decision.line)
    if place and not line.is_row:
        wider = replace(line, span=(decision.lines[place - 1].span[0], line.span[1]))
        leans = _LEANS_BACK.match(line.text) and len(wider.text.split()) <= MAX_QUOTE_WORDS
        if leans or len(words(line.text)) < MIN_QUOTE_WORDS:
            line = wider
    return Sentence(" ".join(line.text.split()), "quoted", (line.citation,))


def _written(
    question: str,
    intent: Intent,
    decision: Decision,
    sources: Sequence[Source],
    models: Models,
    check_stop: Callable[[], None],
) -> Iterator[Sentence]:
    writer = models.writer
    most, budget, passages = SMALL_LIMITS if writer.small else LARGE_LIMITS
    anchor, evidence = None, decision.lines
    if writer.small and intent == "fact":
        prompt, most = write.phrase_prompt(question, decision.answer), 1
        anchor = decision.line if decision.located else None
    else:
        least = sources[decision.line.number - 1].relevance - RELATED
        others = [(n, s) for n, s in enumerate(sources, 1) if n != decision.line.number and s.relevance >= least]
        evidence = [*evidence, *(line for other in others[: passages - 1] for line in lines_of(*other))]
        room = writer.room(write.EXPLAIN) - writer.count(write.explain_prompt("", question).text)
        budget = min(budget, room, budget if writer.finish_field else LOCAL_EVIDENCE)
        following = decision.lines[decision.lines.index(decision.line) :][:2]
        chosen = within([*following, *ranked(question, evidence, models.reranker)], budget, writer.count)
        prompt = write.explain_prompt(as_notes(chosen), question)

    seen: set[str] = set()
    with closing(write.sentences(writer, prompt, check_stop)) as drafts:
        for draft in islice(drafts, most):
            claim = (
                re.sub(r"^(?:yes|no)\b[\s,.:;–—-]*", "", draft, flags=re.IGNORECASE) if intent == "yes or no" else draft
            )
            if len(words(claim)) < MIN_QUOTE_WORDS or stems(claim) <= (
                seen or stems(question) if intent != "yes or no" else seen
            ):
                continue
            if anchor and not stems(decision.answer) <= stems(claim):
                continue
            sentence = check(claim[0].upper() + claim[1:], evidence, models.reader, anchor)
            if sentence is None:
                return  # what follows may lean on it
            seen |= stems(claim)
            yield sentence
