"""The Python API's entry point. It builds the parts and hands them their models."""

import copy
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import Self

import langsmith
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from rag_chat.chats import Chats
from rag_chat.collection import Collection
from rag_chat.core.allowance import Allowance
from rag_chat.core.errors import InputError, NotFoundError
from rag_chat.core.people import LOCAL, User, as_person
from rag_chat.core.settings import Settings, load_settings
from rag_chat.models import catalog
from rag_chat.models.choice import ModelChoice
from rag_chat.models.suite import Models
from rag_chat.services import Services
from rag_chat.storage import backup, integrity, keys, transfer
from rag_chat.storage.chats import ChatStore
from rag_chat.storage.collections import CollectionStore, followed
from rag_chat.storage.database import Database
from rag_chat.storage.opening import open_database
from rag_chat.storage.preferences import prefer, preference
from rag_chat.storage.tokens import Tokens
from rag_chat.storage.work import WorkQueue

DEFAULT_COLLECTION = "default"
MAX_NAME_CHARS = 80


class Library:
    """One user's documents and chats. It can be shared between threads, and several processes can open one home.

    Whoever opens it has its files, and so is an administrator. `as_user` gives what someone who signs in may have.
    """

    _open: dict[tuple[int, str], Collection]

    def __init__(
        self,
        home: str | PathLike[str] | None = None,
        *,
        user: str | None = None,
        model: str | ModelChoice | BaseChatModel | None = None,
        embeddings: Embeddings | None = None,
    ) -> None:
        self.settings = settings = load_settings(home)
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(open_database(settings.home, settings.database_url)))
            if not isinstance(model, ModelChoice | BaseChatModel):
                model = _choice(model or settings.model, settings, database)
            self.models = Models(settings, model, embeddings)
            self._services = Services(settings, database, self.models)
            on_failure.pop_all()
        self._database, self._originals = database, self._services.originals
        self._views: dict[User, Library] = {}
        self._opening = threading.Lock()
        self._become(User(user or settings.user, is_admin=True))

    def as_user(self, address: str) -> "Library":
        """The same library as this person has it, with a team's limits. It is closed with this one."""
        self.user.require_admin()
        if (person := as_person(address)) == LOCAL:
            return self._view(User(LOCAL, is_admin=True))
        return self._view(User(self.settings.admitted(person), person in self.settings.admins, is_limited=True))

    def collection(self, name: str = DEFAULT_COLLECTION, *, create: bool = False) -> Collection:
        name = " ".join(name.split())
        known = self._store.all()
        if (collection_id := known.get(name)) is None:
            if not create and name != DEFAULT_COLLECTION:
                raise NotFoundError(
                    f"There is no collection named “{name}”. There is: {', '.join(self.collections())}."
                )
            if not 0 < len(name) <= MAX_NAME_CHARS or "\0" in name:
                raise InputError(f"A collection needs a name of 1 to {MAX_NAME_CHARS} characters.")
            collection_id = self._store.create(name, catalog.EMBEDDER.name)
        with self._opening:
            self._open = {key: kept for key, kept in self._open.items() if known.get(key[1]) == key[0]}
            if (collection_id, name) not in self._open:
                opened = Collection(collection_id, name, self._services, self.user, self.allowance)
                self._open[collection_id, name] = opened
            return self._open[collection_id, name]

    def collections(self) -> list[str]:
        """The user's own, then those that others share, each as "NAME (OWNER)"."""
        return list(dict.fromkeys([DEFAULT_COLLECTION, *self._store.all()]))

    def delete_collection(self, name: str) -> None:
        """Its documents go with it, and everyone's chats in it."""
        collection = self.collection(name)
        collection.access.require("owner")
        self._store.delete(collection.id)
        self._services.unload(collection.id)
        self._originals.erase()

    def hand_over(self, address: str) -> None:
        """Give this user's collections, chats and feedback to another."""
        self.user.require_admin()
        if (heir := as_person(address)) != self.user.name:
            self._store.hand_over(heir)

    def followed(self) -> list[tuple[Collection, str]]:
        """Everyone's followed folders, each with its collection as the owner has it."""
        self.user.require_admin()
        found = followed(self._database)
        return [(self._view(User(owner, is_admin=True)).collection(name), path) for owner, name, path in found]

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Held by one of the library's processes at a time."""
        self.user.require_admin()
        return self._database.lock(name)

    def choose_model(self, choice: ModelChoice) -> None:
        """Load a chat model and, only if that works, use it from now on."""
        self.user.require_admin()
        if choice.key and self._database.is_shared:
            raise InputError(
                "A key would be saved on this machine only. Set RAG_CHAT_MODEL, RAG_CHAT_MODEL_URL and "
                "RAG_CHAT_MODEL_KEY for every app process instead."
            )
        self.models.load_writer(choice)
        with self._database.storage_errors():
            keys.write_key(self.settings.home, None)  # a failure below must not pair the old key with the new address
            prefer(self._database, "model", {"name": choice.name, "url": choice.url, "context": choice.context})
            keys.write_key(self.settings.home, choice.key)
        self.models.choice = choice

    def saved_model(self) -> ModelChoice:
        """The one that was last chosen, in any process."""
        self.user.require_admin()
        return _choice(None, self.settings, self._database)

    def measure_speed(self) -> None:
        """Time the chat model on this computer, and keep the figure."""
        self.user.require_admin()
        if isinstance(choice := self.models.choice, ModelChoice):
            prefer(self._database, "speeds", self.speeds() | {choice.name: self.models.writer.words_a_second()})

    def speeds(self) -> dict[str, float]:
        """Words a second, for each chat model that has been timed."""
        return preference(self._database, "speeds") or {}

    def resume(self) -> None:
        """Go on in the background with any reading and embedding that is unfinished."""
        self._services.worker.wake()

    def files_waiting(self) -> int:
        """Everyone's."""
        self.user.require_admin()
        return WorkQueue(self._database).length()

    def backup(self, path: str | PathLike[str]) -> None:
        self.user.require_admin()
        backup.back_up(self._database, self._originals, Path(path).absolute())

    def restore(self, path: str | PathLike[str]) -> None:
        """Only an empty library can be restored into."""
        self.user.require_admin()
        backup.restore(self._database, self._originals, Path(path))
        self._forget_collections()

    def move_in(self, home: str | PathLike[str] | None = None, report: Callable[[str], None] = lambda _: None) -> None:
        """Fill this empty library from the SQLite one in a home, which is left as it is."""
        self.user.require_admin()
        transfer.move(
            Path(home or self.settings.home), self.settings.originals, self._database, self._originals, report
        )
        self._forget_collections()

    def check(self, *, repair: bool = False) -> list[integrity.Problem]:
        self.user.require_admin()
        problems = integrity.check(self._database, self._originals, repair)
        if repair:
            self._originals.erase()
            for name in self.collections():
                self.collection(name).wait()
        return problems

    def close(self) -> None:
        if self.user.is_limited:
            return
        for view in list(self._views.values()):
            view.chats.close()
        self._services.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _view(self, user: User) -> "Library":
        with self._opening:
            if user not in self._views:
                copy.copy(self)._become(user)
            return self._views[user]

    def _become(self, user: User) -> None:
        self.user, self._views[user] = user, self
        self.allowance = Allowance(self.settings, user)
        self.tokens = Tokens(self._database, user.name)
        self.chats = Chats(ChatStore(self._database, user.name), self.collection, self._originals)
        self._store = CollectionStore(self._database, user.name)
        self._open = {}

    def _forget_collections(self) -> None:
        self._services.unload()
        for view in list(self._views.values()):
            view._open = {}


def switch_off_tracing() -> None:
    """LangChain sends every prompt to LangSmith if a variable left over from another project says so."""
    langsmith.configure(enabled=False)


def _choice(name: str | None, settings: Settings, database: Database) -> ModelChoice:
    if name:
        key = settings.model_key.get_secret_value() if settings.model_key else None
        return ModelChoice(name, settings.model_url, key, settings.model_context)
    saved = ModelChoice(**preference(database, "model") or {})
    # A key goes only to its own address: not RAG_CHAT_MODEL_KEY to a saved one, nor this home's to another machine's.
    key = None if database.is_shared else keys.read_key(settings.home)
    return replace(saved, key=key, context=settings.model_context or saved.context)
