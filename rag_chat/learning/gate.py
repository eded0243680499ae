"""Decides whether a change is better by more than noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rag_chat.core.text import plural
from rag_chat.learning.evaluation import TOP, rank_figures
from rag_chat.learning.examples import Example

MIN_QUESTIONS, MIN_CONVERSATIONS = 40, 12
CHANCE = 0.05  # of keeping something that is no better, shared among all that is tried
DRAWS = 10_000


@dataclass(frozen=True, slots=True)
class Outcome:
    kept: str | None  # the name of what was kept
    message: str
    figures: dict[str, dict[str, float]]  # on questions that were held back: before, and for each thing tried


def shortfall(examples: Sequence[Example], label: str) -> str | None:
    conversations = len({example.conversation for example in examples})
    if len(examples) >= MIN_QUESTIONS and conversations >= MIN_CONVERSATIONS:
        return None
    return (
        f"Nothing was trained. That needs {MIN_QUESTIONS} questions with {label}, from {MIN_CONVERSATIONS} "
        f"conversations. So far: {plural(len(examples), 'question')} from {plural(conversations, 'conversation')}."
    )


def search_figures(example: Example, found: Sequence[int]) -> dict[str, float]:
    places = ([place for place, id_ in enumerate(found[:10]) if id_ in wanted] for wanted in example.wanted)
    return rank_figures(sorted(first[0] for first in places if first), len(example.wanted))


def means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: round(float(np.mean([row[name] for row in rows if name in row])), 3) for name in names}


def wins(examples: Sequence[Example], before: Sequence[float], after: Sequence[float], tried: int = 1) -> bool:
    """A paired permutation test. Whole conversations change sides, because their turns go right or wrong together."""
    _, groups = np.unique([example.conversation for example in examples], return_inverse=True)
    gains = np.bincount(groups, np.subtract(after, before, dtype=float))
    by_chance = np.random.default_rng(0).choice([-1, 1], (DRAWS, len(gains))) @ gains
    return bool((by_chance >= gains.sum() - 1e-9).mean() < CHANCE / tried)


def labels_fit(examples: Sequence[Example], found: Sequence[Sequence[int]]) -> bool:
    """Whether search finds each question's own passages more than those of another question.

    Mixed-up labels still tell which passages are popular, and a model that learned only that could seem to win.
    """
    others = np.random.default_rng(0).permutation(len(examples))
    own = [bool(example.positives & set(ids[:TOP])) for example, ids in zip(examples, found, strict=True)]
    swapped = [bool(examples[other].positives & set(ids[:TOP])) for other, ids in zip(others, found, strict=True)]
    return wins(examples, swapped, own)
