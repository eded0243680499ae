"""What all the users of one library share within a process."""

import threading

from rag_chat.core.settings import Settings
from rag_chat.ingestion.crew import crew_for
from rag_chat.ingestion.worker import Worker
from rag_chat.models.suite import Models
from rag_chat.retrieval.learned import Learned
from rag_chat.retrieval.searches import Searches
from rag_chat.storage.database import Database
from rag_chat.storage.feedback import LessonStore
from rag_chat.storage.originals import Originals


class Services:
    def __init__(self, settings: Settings, database: Database, models: Models) -> None:
        self.settings, self.database, self.models = settings, database, models
        self.originals = Originals(database, settings.originals)
        self.worker = Worker(database, self.originals, crew_for(settings, models), models.own_embedder)
        self._loaded: dict[int, tuple[Searches, Learned]] = {}
        self._loading = threading.Lock()

    def loaded(self, collection_id: int) -> tuple[Searches, Learned]:
        """A collection's vector index and trained models are in memory once, however many people it is shared with."""
        with self._loading:
            if collection_id not in self._loaded:
                lessons = LessonStore(self.database, self.originals, collection_id)
                self._loaded[collection_id] = Searches(self.database, collection_id, self.models), Learned(lessons)
            return self._loaded[collection_id]

    def unload(self, *collection_ids: int) -> None:
        """These, or else all."""
        with self._loading:
            for collection_id in collection_ids or list(self._loaded):
                self._loaded.pop(collection_id, None)

    def close(self) -> None:
        self.worker.stop()
        self.database.close()
