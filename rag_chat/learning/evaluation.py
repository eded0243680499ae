"""Measures replies against labelled questions, and counts the stage at which each miss was lost."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from rag_chat.core.questions import Gold, QuestionLine
from rag_chat.core.records import Answer, Passage
from rag_chat.core.text import words

TOP = 5
SPAN_WORDS = 8  # a labelled span may run on into the next passage, so its start is what counts

MEANINGS = {
    "recall@5": "share of the labelled passages among the first five sources",
    "ndcg@10": "how high they rank among ten",
    "correct": "replies that hold a labelled answer",
    "wrong": "replies that answer, and do not hold one",
    "declined_rightly": "of questions that the documents cannot answer",
    "declined_wrongly": "of questions that they can",
    "cited_gold": "correct replies that cite a labelled passage",
    "f1": "word overlap with the reference answer",
    "words": "mean length of an answer",
    "citations": "sources cited by an answer",
}
STAGES = {
    "read": "the labelled text is not in the library",
    "found": "its passage is not among the ten sources",
    "ranked": "its passage is below the first three",
    "decided": "its passage was at the top, and the reply declined",
    "selected": "the reply cites other words",
    "written": "the cited words hold the answer, and the reply does not",
}


@dataclass(frozen=True, slots=True)
class Report:
    turns: int
    figures: dict[str, float]
    counts: dict[str, int]  # the questions behind each figure
    misses: dict[str, list[str]]  # ids of the questions, by stage
    seconds: float  # the median


def evaluate(
    replies: Iterable[tuple[QuestionLine, Answer]], passages_of: Callable[[str], Sequence[Passage]], search_only: bool
) -> Report:
    values: dict[str, list[float]] = defaultdict(list)
    misses: dict[str, list[str]] = defaultdict(list)
    times = []
    for line, answer in replies:
        figures = _search_figures(line, answer) | ({} if search_only else _answer_figures(line, answer))
        for name, value in figures.items():
            values[name].append(value)
        if not figures.get("correct", figures.get("recall@5", 1) and not figures.get("declined_wrongly")):
            misses[_lost_at(line, answer, passages_of)].append(str(line.id))
        times.append(answer.seconds.total or 0.0)
    return Report(
        len(times),
        {name: round(statistics.fmean(values[name]), 3) for name in MEANINGS if name in values},
        {name: len(values[name]) for name in MEANINGS if name in values},
        {stage: misses[stage] for stage in STAGES if stage in misses},
        statistics.median(times or [0.0]),
    )


def _search_figures(line: QuestionLine, answer: Answer) -> dict[str, float]:
    if not line.gold:
        return {}
    needed = 1 if line.any_gold else len(line.gold)
    return rank_figures(_ranks(line, answer)[:needed], needed)


def rank_figures(ranks: Sequence[int], needed: int) -> dict[str, float]:
    """From the places, counted from 0, of those that were found."""

    def gain(places: Iterable[int]) -> float:
        return sum(1 / math.log2(place + 2) for place in set(places))

    return {
        "recall@5": sum(rank < TOP for rank in ranks) / needed,
        "ndcg@10": gain(ranks) / gain(range(min(needed, 10))),
    }


def _answer_figures(line: QuestionLine, answer: Answer) -> dict[str, float]:
    said = "" if answer.abstained else " ".join(sentence.text for sentence in answer.sentences if sentence.citations)
    figures: dict[str, float] = {"declined_wrongly" if line.answerable else "declined_rightly": answer.abstained}
    if line.answerable and line.answers:
        correct = any(gives(said, expected) for expected in line.answers)
        figures |= {"correct": correct, "wrong": not correct and not answer.abstained}
        if correct and line.gold:
            figures["cited_gold"] = any(
                is_gold(gold, source.passage) for _, source in answer.cited() for gold in line.gold
            )
    elif line.answerable and line.reference:
        figures["f1"] = overlap(said, line.reference)
    if not answer.abstained:
        figures |= {"words": len(said.split()), "citations": len(answer.cited())}
    return figures


def _lost_at(line: QuestionLine, answer: Answer, passages_of: Callable[[str], Sequence[Passage]]) -> str:
    ranks = _ranks(line, answer)
    if line.gold and not ranks:
        present = any(is_gold(gold, passage) for gold in line.gold for passage in passages_of(gold.document))
        return "found" if present else "read"
    if ranks and ranks[0] >= 3:
        return "ranked"
    if answer.abstained:
        return "decided"
    cited = " ".join(source.passage.text[start:end] for _, source in answer.cited() for start, end in source.spans)
    return "written" if any(gives(cited, expected) for expected in line.answers) else "selected"


def _ranks(line: QuestionLine, answer: Answer) -> list[int]:
    """The best place of each labelled passage that is among the sources."""
    places = ([i for i, source in enumerate(answer.sources) if is_gold(gold, source.passage)] for gold in line.gold)
    return sorted(found[0] for found in places if found)


def is_gold(gold: Gold, passage: Passage) -> bool:
    if passage.document != PurePath(gold.document).name or gold.page not in (None, passage.page):
        return False
    return not gold.span or _contains(words(passage.text), words(gold.span)[:SPAN_WORDS])


def overlap(said: str, expected: str) -> float:
    ours, theirs = Counter(words(said)), Counter(words(expected))
    return 2 * (ours & theirs).total() / max(ours.total() + theirs.total(), 1)


def gives(said: str, expected: str) -> bool:
    wanted = [word for word in words(expected) if word not in ("a", "an", "the")]
    found = [word for word in words(said) if word not in ("a", "an", "the")]
    return _contains(found[:1] if wanted in (["yes"], ["no"]) else found, wanted)


def _contains(text: list[str], part: list[str]) -> bool:
    return bool(part) and any(text[start : start + len(part)] == part for start in range(len(text)))
