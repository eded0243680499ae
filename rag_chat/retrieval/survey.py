"""Whole documents, for the questions that a few passages cannot answer."""

import sys
from collections.abc import Sequence, Set

import numpy as np

from rag_chat.core.records import Document, Passage, described
from rag_chat.models.encoder import Floats
from rag_chat.models.suite import Models
from rag_chat.storage.documents import DocumentStore
from rag_chat.storage.spaces import Space, SpaceStore


class Survey:
    def __init__(self, documents: DocumentStore, spaces: SpaceStore, models: Models) -> None:
        self._documents, self._spaces, self._models = documents, spaces, models

    def documents(self, scope: Sequence[str] | None) -> list[Document]:
        return [document for document in self._documents.all() if scope is None or document.id in scope]

    def is_empty(self) -> bool:
        return self._documents.is_empty()

    def passages(self, ids: Sequence[int]) -> dict[int, Passage]:
        return self._documents.passages(ids)

    def stored(self, space: Space, ids: Set[int], others: int) -> tuple[list[int], Floats]:
        """The vectors of these passages and of a random sample of others, with their ids."""
        found = self._spaces.vectors(space, sorted({*ids, *self._spaces.sample(space, others)}))
        return list(found), np.stack(list(found.values()))

    def opening(self, document_id: str) -> list[Passage]:
        return self._documents.stretch(document_id, 0, 2)

    def whole(self, document_id: str) -> list[Passage]:
        return self._documents.stretch(document_id, 0, sys.maxsize)

    def vectors(self, space: Space, passages: Sequence[Passage]) -> Floats:
        """Those that are not stored yet are made now."""
        known = self._spaces.vectors(space, [passage.id for passage in passages])
        if missing := [passage for passage in passages if passage.id not in known]:
            made = self._models.embed(space.embedder, [described(passage, passage.title) for passage in missing])
            known.update(zip((passage.id for passage in missing), made, strict=True))
        return np.stack([known[passage.id] for passage in passages])
