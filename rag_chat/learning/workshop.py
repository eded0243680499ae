"""What training works with: the collection's search, and a way to report, give way and stop."""

import io
import zipfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from rag_chat.learning.examples import Example
from rag_chat.models import catalog
from rag_chat.models.suite import Models
from rag_chat.retrieval.fusion import Candidate, ranked
from rag_chat.retrieval.retriever import Retriever
from rag_chat.retrieval.tuning import Tuning
from rag_chat.storage.spaces import Space


@dataclass(frozen=True)
class Workshop:
    retriever: Retriever
    models: Models
    folder: Path  # for models that may not be kept
    report: Callable[[str], None]  # it may raise, to stop
    _logits: dict[str, dict[int, float]] = field(default_factory=lambda: defaultdict(dict))

    @cached_property
    def space(self) -> Space:
        return self.retriever.searches.space_for("")

    @property
    def has_built_in_embedder(self) -> bool:
        return self.space.embedder == catalog.EMBEDDER.name

    def step(self, work: str, done: int, total: int) -> None:
        self.models.priority.give_way()
        self.report(f"{work}: {done + 1:,} of {total:,}")

    def search(self, examples: Sequence[Example], tuning: Tuning, work: str) -> list[list[Candidate]]:
        """By the same code as a chat, less the marks on single questions."""
        found = []
        for place, example in enumerate(examples):
            self.step(work, place, len(examples))
            asked = example.query, example.as_typed, example.history, example.scope
            found.append(self.retriever.candidates(*asked, replace(tuning, known=self._logits[example.query])))
        return found

    def keep(self, summary: str, weights: Sequence[float], *folders: Path) -> None:
        """In one transaction, so that until then the old models stay in use."""
        self.report("Saving")
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for path in (path for folder in folders for path in folder.iterdir()):
                archive.write(path, f"{path.parent.name}/{path.name}")
        self.retriever.lessons.add(summary, weights, self.space.embedder, packed.getvalue() if folders else None)


def order(candidates: Sequence[Candidate], weights: Sequence[float]) -> list[int]:
    return [source.passage.id for source in ranked(candidates, weights)]
