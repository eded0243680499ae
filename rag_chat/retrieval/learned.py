"""Puts a collection's latest lesson to use."""

import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from rag_chat.core.records import Lesson
from rag_chat.models.embedder import FastEmbeddings
from rag_chat.models.encoder import Floats
from rag_chat.models.reranker import Reranker
from rag_chat.models.suite import unit
from rag_chat.retrieval.tuning import Tuning
from rag_chat.storage.feedback import LessonStore

QUESTIONS, RERANKER, GENERATOR = "questions", "reranker", "generator"  # the folders that a lesson's models may have


class Learned:
    def __init__(self, lessons: LessonStore) -> None:
        self.lessons = lessons
        self._lock = threading.Lock()
        self._loaded: tuple[Lesson | None, Tuning] = None, Tuning()

    def tuning(self, embedder: str) -> Tuning:
        """What was learned with another embedder does not fit this one's vectors."""
        lesson = self.lessons.latest()
        if lesson is None or lesson.embedder != embedder:
            return Tuning()
        with self._lock:
            if self._loaded[0] != lesson:
                self._loaded = lesson, self._load(lesson)
            return self._loaded[1]

    def _load(self, lesson: Lesson) -> Tuning:
        if not lesson.content_hash:
            return Tuning(lesson.weights)
        return load_tuning(lesson.weights, self.lessons.originals.unpacked(lesson.content_hash))


def load_tuning(weights: Sequence[float], folder: Path) -> Tuning:
    embed = partial(_embed, FastEmbeddings(folder / QUESTIONS)) if (folder / QUESTIONS).exists() else None
    return Tuning(weights, embed, Reranker(folder / RERANKER).score if (folder / RERANKER).exists() else None)


def _embed(embeddings: FastEmbeddings, texts: list[str]) -> Floats:
    return unit(embeddings.embed_documents(texts))
