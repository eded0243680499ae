"""The Python API's entry point. It builds the parts and hands them their models."""

import threading
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Self

import langsmith
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from pydantic import ValidationError

from rag_chat.chats import Chats
from rag_chat.collection import Collection
from rag_chat.core.errors import InputError, NotFoundError
from rag_chat.core.settings import Settings
from rag_chat.ingestion.worker import Worker
from rag_chat.models import catalog
from rag_chat.models.choice import ModelChoice
from rag_chat.models.suite import Models
from rag_chat.storage import backup, integrity, keys
from rag_chat.storage.chats import ChatStore
from rag_chat.storage.collections import CollectionStore
from rag_chat.storage.database import Database
from rag_chat.storage.originals import Originals
from rag_chat.storage.tokens import Tokens

DEFAULT_COLLECTION = "default"
MAX_NAME_CHARS = 80


class Library:
    """One user's documents and chats. It can be shared between threads, and several processes can open one home."""

    def __init__(
        self,
        home: str | PathLike[str] | None = None,
        *,
        user: str = "local",
        model: str | ModelChoice | BaseChatModel | None = None,
        embeddings: Embeddings | None = None,
    ) -> None:
        self.settings = _settings(home)
        self._database = Database(self.settings.home)
        self._originals = Originals(self._database)
        self._store = CollectionStore(self._database, user)
        self._open: dict[int, Collection] = {}
        self._opening = threading.Lock()
        choice = model if isinstance(model, ModelChoice | BaseChatModel) else self._choice(model or self.settings.model)
        self.models = Models(self.settings, choice, embeddings)
        self._worker = Worker(self._database, self._originals, self.models)
        self.tokens = Tokens(self._database, user)
        self.chats = Chats(ChatStore(self._database, user), self.collection, self._originals)

    def collection(self, name: str = DEFAULT_COLLECTION, *, create: bool = False) -> Collection:
        name = " ".join(name.split())
        known = self._store.all()
        if (collection_id := known.get(name)) is None:
            if not create and name != DEFAULT_COLLECTION:
                raise NotFoundError(
                    f"There is no collection named “{name}”. There is: {', '.join(self.collections())}."
                )
            if not 0 < len(name) <= MAX_NAME_CHARS:
                raise InputError(f"A collection needs a name of 1 to {MAX_NAME_CHARS} characters.")
            collection_id = self._store.create(name, catalog.EMBEDDER.name)
        with self._opening:
            if collection_id not in self._open:
                self._open[collection_id] = Collection(
                    collection_id, name, self._database, self._store, self._worker, self.models, self.settings
                )
            return self._open[collection_id]

    def collections(self) -> list[str]:
        return list(dict.fromkeys([DEFAULT_COLLECTION, *self._store.all()]))

    def delete_collection(self, name: str) -> None:
        """Its documents and chats go with it."""
        collection_id = self.collection(name).id
        self._store.delete(collection_id)
        self._open.pop(collection_id, None)
        self._originals.erase()

    def choose_model(self, choice: ModelChoice) -> None:
        """Load a chat model and, only if that works, use it from now on."""
        self.models.load_writer(choice)
        with self._database.storage_errors():
            keys.write_key(self.settings.home, None)  # a failure below must not pair the old key with the new address
            self._store.prefer("model", {"name": choice.name, "url": choice.url, "context": choice.context})
            keys.write_key(self.settings.home, choice.key)
        self.models.choice = choice

    def measure_speed(self) -> None:
        """Time the chat model on this computer, and keep the figure."""
        if isinstance(choice := self.models.choice, ModelChoice):
            self._store.prefer("speeds", self.speeds() | {choice.name: self.models.writer.words_a_second()})

    def speeds(self) -> dict[str, float]:
        """Words a second, for each chat model that has been timed."""
        return self._store.preference("speeds") or {}

    def resume(self) -> None:
        """Go on in the background with any reading and embedding that is unfinished."""
        self._worker.wake()

    def backup(self, path: str | PathLike[str]) -> None:
        backup.back_up(self._database, self._originals, Path(path).absolute())

    def restore(self, path: str | PathLike[str]) -> None:
        """Only an empty library can be restored into."""
        backup.restore(self._database, self._originals, Path(path))
        self._open.clear()

    def check(self, *, repair: bool = False) -> list[integrity.Problem]:
        problems = integrity.check(self._database, self._originals, repair)
        if repair:
            self._originals.erase()
            for name in self.collections():
                self.collection(name).wait()
        return problems

    def close(self) -> None:
        self.chats.close()
        self._worker.stop()
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _choice(self, name: str | None) -> ModelChoice:
        settings = self.settings
        key = settings.model_key.get_secret_value() if settings.model_key else None
        if name:
            return ModelChoice(name, settings.model_url, key, settings.model_context)
        saved = ModelChoice(**self._store.preference("model") or {})
        # RAG_CHAT_MODEL_KEY belongs to RAG_CHAT_MODEL, and must not go to an address that was saved for another.
        return replace(saved, key=keys.read_key(settings.home), context=settings.model_context or saved.context)


def switch_off_tracing() -> None:
    """LangChain sends every prompt to LangSmith if a variable left over from another project says so."""
    langsmith.configure(enabled=False)


def _settings(home: str | PathLike[str] | None) -> Settings:
    try:
        return Settings() if home is None else Settings(home=Path(home))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"RAG_CHAT_{str(fault['loc'][0]).upper()} cannot be used: {fault['msg']}.") from None
