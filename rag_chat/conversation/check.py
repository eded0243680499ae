"""Ties a written sentence to the words that support it, or finds that there are none."""

import re
from collections.abc import Sequence

from rag_chat.conversation.select import Line, as_notes
from rag_chat.core.records import Sentence
from rag_chat.core.text import NUMBER_WORDS, stems
from rag_chat.models.reader import Reader, claim_prompt

MAX_SPANS = 3
MIN_NEW_STEMS = 2  # that a further line must account for, to be cited as well
MIN_OVERLAP = 0.5  # of a sentence's words. With fewer, it is about something else
ENTAILED = 0.7

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_BY = re.compile(
    r"\b(?:beat|exceed|lead|led|outperform|surpass|trail|differ|ahead|behind|\w+er than)[^.]*? by \W?(\d[\d,.]*)"
)
_CHANGE = (
    r"(?:by|up|down|rose|fell|grew|more|less|\w+er|increas\w+|decreas\w+|margin of|gap|lead|difference|ahead|behind)"
)
_DIFFERENCE = re.compile(rf"\b{_CHANGE}(?: \w+){{0,2}} \W?\d[\d,.%–-]*|\d[\d,.]*%?(?: \w+)? {_CHANGE}\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,;] )[A-Z][\w-]+")


def check(claim: str, evidence: Sequence[Line], reader: Reader, anchors: Sequence[Line] = ()) -> Sentence | None:
    """`anchors` are the lines that the sentence is known to be about."""
    support = anchors or _support(claim, evidence)
    context = as_notes(_with_context(support, evidence))
    if anchors and not _is_grounded(claim, context):  # the question's own names may stand elsewhere in the passage
        support = list(
            dict.fromkeys([*anchors, *(line for line in _support(claim, evidence, context) if not line.is_row)])
        )
        context = as_notes(_with_context(support, evidence))
    if not support or not _is_grounded(claim, context) or reader.judge(claim_prompt(context, claim)).yes < ENTAILED:
        return None
    return Sentence(claim, "supported", tuple(line.citation for line in support))


def _is_grounded(claim: str, context: str) -> bool:
    """Every number and name must stand in the source: models that judge entailment overlook a changed digit."""
    said, known = stems(claim), stems(context)
    return (
        numbers(claim) <= numbers(context)
        and numbers(" ".join(_BY.findall(claim))) <= _differences(context)
        and stems(" ".join(_NAME.findall(claim))) <= known
        and len(said & known) >= MIN_OVERLAP * max(len(said), 1)
    )


def _differences(text: str) -> set[str]:
    """The figures that could be differences: "65% against 43%" does not say that one leads by 65%."""
    return numbers(" ".join(_DIFFERENCE.findall(text)))


def numbers(text: str) -> set[str]:
    plain = re.sub(r"(?<=\d),(?=\d{2,3}(?!\d))", "", text.lower())
    written = {NUMBER_WORDS[word] for word in re.findall(r"[a-z]+", plain) if word in NUMBER_WORDS}
    return written | {number.rstrip("0").rstrip(".") if "." in number else number for number in _NUMBER.findall(plain)}


def _support(claim: str, evidence: Sequence[Line], known: str = "") -> list[Line]:
    """The fewest lines that account for the sentence's words, less those that are `known`."""
    left, figures = stems(claim) - stems(known), numbers(claim) - numbers(known)
    support: list[Line] = []

    def gain(line: Line) -> int:
        return len(left & stems(line.text)) + MIN_NEW_STEMS * len(figures & numbers(line.text))

    while evidence and len(support) < MAX_SPANS:
        best = max(evidence, key=gain)
        if gain(best) < (MIN_NEW_STEMS if support else 1):
            break
        support.append(best)
        left, figures = left - stems(best.text), figures - numbers(best.text)
    return support


def _with_context(support: Sequence[Line], evidence: Sequence[Line]) -> list[Line]:
    """A sentence may lean on the one before it. A line of a form or receipt leans on all the others."""
    context = set(support)
    for line in support:
        same = [other for other in evidence if other.number == line.number]
        if line.is_sentence or line.is_row:
            context.update([other for other in same if other.span < line.span and not other.is_row][-1:])
        else:
            context.update(same)
    return sorted(context, key=lambda line: line.citation)
