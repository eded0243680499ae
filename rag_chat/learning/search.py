"""Trains search in three ways, and keeps the best if it wins on conversations that it has not seen.

Each way is trained on half of the conversations and tried on the other, then the other way round, so that every
question counts towards the verdict. The winner is trained again on all of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from rag_chat.learning import gate
from rag_chat.learning.examples import Example, folds
from rag_chat.learning.gate import Outcome, means, search_figures
from rag_chat.learning.weights import fit_weights
from rag_chat.learning.workshop import Workshop, order
from rag_chat.retrieval.fusion import Candidate
from rag_chat.retrieval.learned import QUESTIONS, RERANKER, load_tuning
from rag_chat.retrieval.tuning import Tuning

WEIGHTS_ONLY, EMBEDDER, RANKER = "the fusion weights", "the embedder", "the reranker"
MAX_QUESTIONS = 600  # the latest, which two cores get through in a quarter of an hour
FOLDS = 2


def learn_search(examples: Sequence[Example], workshop: Workshop) -> Outcome:
    examples = [example for example in examples if example.wanted][:MAX_QUESTIONS]
    if message := gate.shortfall(examples, "a right passage"):
        return Outcome(None, message, {})
    current = workshop.retriever.learned.tuning(workshop.space.embedder)
    plain = workshop.search(examples, Tuning(), "Searching")
    now = plain if current == Tuning() else workshop.search(examples, current, "Searching as it is now")
    found = [order(candidates, current.weights) for candidates in now]
    before = list(map(search_figures, examples, found))
    figures = {"before": means(before)}
    if not gate.labels_fit(examples, found):
        message = "Nothing was trained: the labelled passages fit their own questions no better than other questions."
        return Outcome(None, message, figures)

    trainer = _Trainer(examples, plain, workshop)
    ways = [WEIGHTS_ONLY, *([EMBEDDER] if workshop.has_built_in_embedder else []), RANKER]
    winners = []
    for way in ways:
        after = trainer.held_back(way)
        figures[way] = means(after)
        old, new = ([row["ndcg@10"] for row in rows] for rows in (before, after))
        if gate.wins(examples, old, new, len(ways)) and figures[way]["recall@5"] >= figures["before"]["recall@5"]:
            winners.append(way)
    if not winners:
        return Outcome(None, "Nothing was changed: no training did better than now by more than noise.", figures)
    best = max(winners, key=lambda way: sum(figures[way].values()))
    folder = workshop.folder / "kept"
    tuning = trainer.train(best, [True] * len(examples), folder, f"Training {best} on all the questions")
    changes = (f"{name} from {figures['before'][name]:.2f} to {value:.2f}" for name, value in figures[best].items())
    summary = f"Trained {best} on {len(examples)} questions. On held-back ones it took {' and '.join(changes)}."
    workshop.keep(summary, tuning.weights, *folder.iterdir())
    return Outcome(best, summary, figures)


@dataclass(frozen=True)
class _Trainer:
    examples: Sequence[Example]
    candidates: Sequence[Sequence[Candidate]]
    workshop: Workshop

    def held_back(self, way: str) -> list[dict[str, float]]:
        """Each question's figures, from models that were not trained on its conversation."""
        parts, figures = folds(self.examples, FOLDS), {}
        for part in range(FOLDS):
            work, folder = f"{way}, round {part + 1} of {FOLDS}", self.workshop.folder / f"{way} {part}"
            tuning = self.train(way, [other != part for other in parts], folder, f"Training {work}")
            places = [place for place, other in enumerate(parts) if other == part]
            found = self.workshop.search([self.examples[place] for place in places], tuning, f"Trying {work}")
            for place, candidates in zip(places, found, strict=True):
                figures[place] = search_figures(self.examples[place], order(candidates, tuning.weights))
        return [figures[place] for place in range(len(parts))]

    def train(self, way: str, chosen: list[bool], folder: Path, work: str) -> Tuning:
        """The weights are fitted to the built-in models' signals: a trained one's are too good on what it has seen."""
        examples, candidates = list(compress(self.examples, chosen)), list(compress(self.candidates, chosen))
        folder.mkdir()
        if way != WEIGHTS_ONLY:
            from rag_chat.learning import networks  # imports torch

            train, name = (
                (networks.train_questions, QUESTIONS) if way == EMBEDDER else (networks.train_reranker, RERANKER)
            )
            train(examples, candidates, folder / name, work, self.workshop)
        return load_tuning(fit_weights(examples, candidates), folder)
