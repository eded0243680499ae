"""Where files are read and passages are embedded: on this computer, or on a cluster."""

from collections.abc import Callable
from typing import Protocol

from rag_chat.core.errors import team_extra
from rag_chat.core.records import Contents
from rag_chat.core.settings import Settings
from rag_chat.models.encoder import Floats
from rag_chat.models.suite import Models
from rag_chat.reading.process import ReaderPool, Request

STEP_PASSAGES = 8  # a question waits for at most this many
LOCAL_READERS = 3  # each for another person, so that a short file does not wait for someone's long scan


class Crew(Protocol):
    def capacity(self) -> tuple[int, int]:
        """How many files can be read, and spaces filled, at once. Then how many of one person or collection."""

    def read(self, request: Request, report: Callable[[float], None], preview: Callable[[Contents], None]) -> Contents:
        """`report` may raise to abandon the file."""

    def embed(self, embedder: str, texts: list[str], check_stop: Callable[[], None]) -> list[Floats]: ...

    def rest(self) -> None:
        """No file is waiting."""

    def close(self) -> None: ...


class LocalCrew:
    """It shares the cores with the questions, and gives way to them."""

    def __init__(self, models: Models) -> None:
        self._models, self._readers = models, ReaderPool()
        self.rest = self.close = self._readers.close

    def capacity(self) -> tuple[int, int]:
        return LOCAL_READERS, 1

    def read(self, request: Request, report: Callable[[float], None], preview: Callable[[Contents], None]) -> Contents:
        def between(skimmed: Contents | None) -> None:
            if skimmed and skimmed.chunks:
                preview(skimmed)
            self._models.priority.give_way()

        self._models.priority.give_way()
        return self._readers.read(request, report, between)

    def embed(self, embedder: str, texts: list[str], check_stop: Callable[[], None]) -> list[Floats]:
        vectors: list[Floats] = []
        for start in range(0, len(texts), STEP_PASSAGES):
            self._models.priority.give_way()
            check_stop()
            vectors.extend(self._models.embed(embedder, texts[start : start + STEP_PASSAGES]))
        return vectors


def crew_for(settings: Settings, models: Models) -> Crew:
    """A program's own embedder exists only in its own process."""
    if not settings.dask or models.own_embedder:
        return LocalCrew(models)
    with team_extra("RAG_CHAT_DASK"):
        from rag_chat.ingestion.cluster import ClusterCrew

    return ClusterCrew(settings.dask)
