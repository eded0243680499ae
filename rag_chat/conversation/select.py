"""Chooses the sentences and table rows that bear on a question."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from rag_chat.conversation.rows import cells_of
from rag_chat.core.records import Citation, Passage, Source
from rag_chat.core.text import Span, folded, sentence_spans, words
from rag_chat.models.reranker import Reranker

MIN_SENTENCE_WORDS = 5
MAX_ROW_CHARS = 600  # a longer one holds prose

Numbered = Sequence[tuple[int, Source]]  # best first, each with the number that the answer cites it by


@dataclass(frozen=True, slots=True)
class Line:
    """A sentence, a table row or a line of a form, within a source."""

    number: int  # of its source
    passage: Passage
    span: Span

    @property
    def text(self) -> str:
        return self.passage.text[slice(*self.span)]

    @property
    def citation(self) -> Citation:
        return Citation(self.number, self.span)

    @property
    def cells(self) -> list[tuple[str, str]]:
        """The headers and values of a table row. A cell that has no header has an empty one."""
        cells = cells_of(self.text)
        is_prose = len(cells) < 2 or 2 * len(cells) <= self.text.count("; ") + 1
        return [] if is_prose else list(cells.items())

    @property
    def is_row(self) -> bool:
        return bool(self.cells)

    @property
    def is_heading(self) -> bool:
        return self.text in (self.passage.title, *self.passage.headings)

    @property
    def is_sentence(self) -> bool:
        ended = re.search(r"[.!?。][\"'”’)\]\d\[]*$", self.text)
        return bool(ended) and len(words(self.text)) >= MIN_SENTENCE_WORDS and not self.is_row


def lines_of(number: int, source: Source) -> list[Line]:
    """A row stays whole, although "No." or "Ltd." in it looks like the end of a sentence."""
    lines = []
    for found in re.finditer(r"[^\n]+", source.passage.text):
        whole = Line(number, source.passage, found.span())
        spans = [(0, len(found[0]))] if whole.is_row and len(found[0]) <= MAX_ROW_CHARS else sentence_spans(found[0])
        lines += [replace(whole, span=(found.start() + start, found.start() + end)) for start, end in spans]
    return lines


def ranked(question: str, lines: Sequence[Line], reranker: Reranker) -> list[Line]:
    if len(lines) < 2:
        return list(lines)
    scores = dict(zip(lines, reranker.score(question, [line.text for line in lines]), strict=True))
    return sorted(lines, key=lambda line: -scores[line])


def best_line(question: str, lines: Sequence[Line], reranker: Reranker) -> Line:
    """A heading is chosen only where there is nothing else: it names a subject, and says nothing of it."""
    saying = [line for line in lines if not line.is_heading]
    return ranked(question, saying or lines, reranker)[0]


def holding(answer: str, lines: Sequence[Line]) -> list[Line]:
    """The lines in which the reader's answer stands, as whole words where it does. It may have been cut short."""
    wanted = _plain(answer)
    for needle in (f" {wanted} ", f" {wanted}") if wanted else ():
        if found := [line for line in lines if needle in f" {_plain(line.text)} "]:
            return found
    return []


def within(lines: Sequence[Line], budget: int, count: Callable[[str], int]) -> list[Line]:
    """The first lines that fit a budget of tokens, put back into reading order."""
    kept: list[Line] = []
    for line in dict.fromkeys(lines):
        cost = (
            count(line.text)
            + 1
            + (0 if any(other.number == line.number for other in kept) else count(line.passage.subject) + 4)
        )
        if cost <= budget:
            kept.append(line)
            budget -= cost
    return sorted(kept, key=lambda line: line.citation)


def as_notes(lines: Sequence[Line]) -> str:
    """Lines under the subjects of their passages. Each is closed off, because the reader cannot see line breaks."""
    notes = []
    for passage, group in groupby(lines, key=lambda line: line.passage):
        closed = (line.text if line.text[-1] in ".!?:;" else f"{line.text}." for line in group)
        notes.append(f"{passage.subject}: {' '.join(closed)}".removeprefix(": "))
    return "\n".join(notes)


def _plain(text: str) -> str:
    return folded(text)
