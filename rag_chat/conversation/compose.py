"""Turns a decision into sentences: a quotation, or what the chat model wrote and the check let through."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

from rag_chat.conversation import write
from rag_chat.conversation.check import check
from rag_chat.conversation.decide import Decision
from rag_chat.conversation.select import Line, Numbered, as_notes, lines_of, ranked, within
from rag_chat.core.records import Sentence
from rag_chat.core.text import stems, words
from rag_chat.models.suite import Models
from rag_chat.models.writer import Prompt

MAX_QUOTE_WORDS = 45
MIN_WORDS = 4
MIN_ALONE_WORDS = 7
MAX_ADDED_STEMS = 1  # "pay" may become "paid"
RELATED = 3.0  # how far below the answer's passage another may score, and still be evidence

_LEANS_BACK = re.compile(r"(?:he|she|it|they|this|these|that|those|his|her|its|their)\b", re.IGNORECASE)
_LINKS_BACK = re.compile(r"(?:however|also|but|and|so|thus|therefore|instead|for example|see|such)\b", re.IGNORECASE)
_BREAKS_OFF = re.compile(r"\b(?:[A-Z]|Inc|Ltd|Co|No)\.$")
_VERDICT = re.compile(r"^(?:yes|no)(?:[,.:;–—]\s*|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Allowance:
    sentences: int
    tokens: int  # of evidence
    passages: int


# On a CPU, reading is what takes the time. A model on a server gets what its context has room for.
SMALL, LOCAL, SERVED = Allowance(2, 170, 1), Allowance(3, 400, 3), Allowance(4, 6000, 6)


def quotation(decision: Decision) -> Sentence:
    """The answer's line, with the one before it where it would make no sense alone."""
    line, place = decision.line, decision.lines.index(decision.line)
    if place and not line.is_row:
        wider = replace(line, span=(decision.lines[place - 1].span[0], line.span[1]))
        leans = _LEANS_BACK.match(line.text) and decision.lines[place - 1].is_sentence
        leans = leans and len(wider.text.split()) <= MAX_QUOTE_WORDS
        if leans or len(words(line.text)) < MIN_WORDS:
            line = wider
    return Sentence(" ".join(line.text.split()), "quoted", (line.citation,))


def stands_alone(line: Line) -> bool:
    """Whether it can be quoted without what comes before it."""
    count = len(words(line.text))
    fits = line.is_sentence and MIN_ALONE_WORDS <= count <= MAX_QUOTE_WORDS and not line.text[0].islower()
    fits = fits and not _BREAKS_OFF.search(line.text) and line.text[0] not in "(•"
    return fits and not _LEANS_BACK.match(line.text) and not _LINKS_BACK.match(line.text)


@dataclass(frozen=True)
class Composer:
    models: Models
    check_stop: Callable[[], None]

    def statement(self, question: str, decision: Decision, also: Decision | None = None) -> Sentence | None:
        """The question and the reader's answer as one sentence. A small model can be trusted with this much."""
        prompt = write.phrase_prompt(question, decision.answer)
        with closing(write.sentences(self.models.writer, prompt, self.check_stop)) as drafts:
            claim = next(drafts, "")
        said, given = stems(claim), stems(f"{question} {decision.answer}")
        if len(words(claim)) < MIN_WORDS or not stems(decision.answer) <= said or len(said - given) > MAX_ADDED_STEMS:
            return None
        sides = [side for side in (also, decision) if side]
        evidence = [line for side in sides for line in side.lines]
        return check(claim, evidence, self.models.reader, [side.line for side in sides if side.located])

    def explanation(self, question: str, decision: Decision, sources: Numbered, simply: bool) -> Iterator[Sentence]:
        least = dict(sources)[decision.line.number].relevance - RELATED
        others = [(n, source) for n, source in sources if n != decision.line.number and source.relevance >= least]
        evidence = [*decision.lines, *_lines(others[: self._allowance.passages - 1])]
        asked = f"{question} Say it in very simple words." if simply else question

        prompt = self._prompt(question, asked, decision.lines[decision.lines.index(decision.line) :][:2], evidence)
        for place, sentence in enumerate(self.checked(prompt, evidence, self._allowance.sentences)):
            # A small model can write something true that is beside the point.
            if self.models.writer.local and not place and not _gives_answer(sentence, question, decision):
                return
            yield sentence

    def own_answer(self, question: str, sources: Numbered) -> Sentence | None:
        """The chat model's answer from the best document alone, if it passes the check."""
        best = sources[0][1].passage.document_id
        own = [(number, source) for number, source in sources if source.passage.document_id == best]
        evidence = _lines(own[: self._allowance.passages])
        return next(self.checked(self._prompt(question, question, [], evidence), evidence, 1), None)

    def checked(self, prompt: Prompt, evidence: Sequence[Line], limit: int) -> Iterator[Sentence]:
        """What the chat model writes, up to the first sentence that fails: those after it may lean on it."""
        seen: set[str] = set()
        with closing(write.sentences(self.models.writer, prompt, self.check_stop)) as drafts:
            # The reader gives the yes or no, so the chat model's own is dropped.
            claims = (claim for draft in drafts if len(words(claim := _VERDICT.sub("", draft))) >= MIN_WORDS)
            for claim in islice(claims, limit):
                if seen and stems(claim) <= seen:
                    continue
                if not (sentence := check(claim[0].upper() + claim[1:], evidence, self.models.reader)):
                    return
                seen |= stems(claim)
                yield sentence

    @property
    def _allowance(self) -> Allowance:
        writer = self.models.writer
        return SMALL if writer.small else LOCAL if writer.local else SERVED

    def _prompt(self, question: str, asked: str, first: list[Line], evidence: list[Line]) -> Prompt:
        writer = self.models.writer
        room = writer.room(write.EXPLAIN) - writer.count(write.explain_prompt("", asked).text)
        lines = [*first, *ranked(question, evidence, self.models.reranker)]
        return write.explain_prompt(as_notes(within(lines, min(self._allowance.tokens, room), writer.count)), asked)


def _lines(sources: Numbered) -> list[Line]:
    return [line for source in sources for line in lines_of(*source)]


def _gives_answer(sentence: Sentence, question: str, decision: Decision) -> bool:
    new = stems(decision.answer) - stems(question)
    if decision.located and new:
        return 2 * len(new & stems(sentence.text)) >= len(new)
    return decision.line.citation in sentence.citations
