"""All the models of one library, each loaded when it is first needed."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from rag_chat.core.language import is_english
from rag_chat.core.settings import Settings
from rag_chat.models import catalog, gpu, providers
from rag_chat.models.choice import ModelChoice
from rag_chat.models.embedder import FastEmbeddings, HubEmbeddings
from rag_chat.models.encoder import Floats
from rag_chat.models.failures import plain_errors
from rag_chat.models.local_chat import SMOLLM_CONTEXT, LocalChatModel
from rag_chat.models.priority import Priority
from rag_chat.models.reader import Reader
from rag_chat.models.reranker import Reranker
from rag_chat.models.store import Download, ModelStore
from rag_chat.models.writer import Writer

T = TypeVar("T")

_loaded: dict[object, Any] = {}  # shared by every library in the process: the models hold no state
_locks: dict[object, threading.Lock] = defaultdict(threading.Lock)


class Models:
    def __init__(
        self, settings: Settings, choice: ModelChoice | BaseChatModel, embeddings: Embeddings | None = None
    ) -> None:
        self.store = ModelStore(settings.cache)
        self.priority = Priority()
        self.choice = choice
        self._settings = settings
        self._writer: tuple[ModelChoice, Writer] | None = None
        self._writer_lock = threading.Lock()
        self._embeddings = embeddings
        self.own_embedder = None if embeddings is None else _name(embeddings)

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.choice, ModelChoice) and self.choice.built_in is not None

    @property
    def destination(self) -> str | None:
        """The host that passages are sent to, when that is not this computer."""
        return self.choice.destination if isinstance(self.choice, ModelChoice) else None

    @property
    def loaded_size(self) -> tuple[int, int] | None:
        loaded = self._writer
        return loaded[1].size if loaded and loaded[0] == self.choice else None

    def downloads(self) -> list[Download]:
        chat = self.choice.built_in if isinstance(self.choice, ModelChoice) else None
        needed = [catalog.EMBEDDER, catalog.RERANKER, catalog.READER, chat]
        return [self.store.status(model) for model in needed if model]

    def embed(self, embedder: str, texts: list[str]) -> Floats:
        return unit(self.embedder(embedder).embed_documents(texts))

    def embed_queries(self, embedder: str, texts: list[str]) -> Floats:
        return unit([self.embedder(embedder).embed_query(text) for text in texts])

    def embedder(self, name: str) -> Embeddings:
        if self._embeddings is not None and name == self.own_embedder:
            return self._embeddings
        if name == catalog.EMBEDDER.name:
            return self._built_in(FastEmbeddings, catalog.EMBEDDER)
        if name == catalog.ANY_LANGUAGE:
            self._built_in(Reranker, catalog.ANY_LANGUAGE_RERANKER)  # first, so that the embedder stands for both
            return self._built_in(FastEmbeddings, catalog.ANY_LANGUAGE_EMBEDDER)
        return self._once(name, lambda: HubEmbeddings(name))

    @property
    def reranker(self) -> Reranker:
        return self._built_in(Reranker, catalog.RERANKER)

    @property
    def reads_any_language(self) -> bool:
        """Whether the models for other languages are here. They are downloaded when one first appears."""
        return self.store.status(catalog.ANY_LANGUAGE_EMBEDDER).state == "ready"

    def reranker_for(self, *texts: str) -> Reranker:
        if all(map(is_english, texts)) or not self.reads_any_language:
            return self.reranker
        return self._built_in(Reranker, catalog.ANY_LANGUAGE_RERANKER)

    @property
    def reader(self) -> Reader:
        return self._built_in(Reader, catalog.READER)

    @property
    def writer(self) -> Writer:
        choice = self.choice
        if isinstance(choice, BaseChatModel):
            return Writer(type(choice).__name__, choice, providers.own_context(choice))
        return self.load_writer(choice)

    def load_writer(self, choice: ModelChoice) -> Writer:
        """Only the last one is kept, because chat models are large."""
        if choice.built_in:
            self.store.ensure(choice.built_in)  # outside the lock, so that the model in use goes on answering
        with self._writer_lock:
            if self._writer is None or self._writer[0] != choice:
                self._writer = None
                self._writer = choice, self._new_writer(choice)
            return self._writer[1]

    def _new_writer(self, choice: ModelChoice) -> Writer:
        if built_in := choice.built_in:
            model = gpu.attempt(partial(self._chat_on_gpu, built_in))
            model = model or LocalChatModel(folder=self.store.ensure(built_in))
            return Writer(
                built_in.name,
                model,
                SMOLLM_CONTEXT,
                model.get_num_tokens,
                small=built_in == catalog.QUICK,
                quotes_first=built_in == catalog.QUICK,
                local=True,
                likelihood=model.likelihood if isinstance(model, LocalChatModel) else None,
            )
        if choice.provider:
            return providers.connect(choice, self._settings.model_timeout)
        from rag_chat.models import hub_chat  # imports torch

        with plain_errors(choice.name):
            return hub_chat.load(choice, self.store.fetch)

    def _chat_on_gpu(self, model: catalog.BuiltIn, device: str) -> BaseChatModel:
        from rag_chat.models import hub_chat

        return hub_chat.on_device(self.store.original(model), device)

    def _built_in(self, kind: Callable[[Path, Any], T], model: catalog.BuiltIn) -> T:
        def load() -> T:
            folder = self.store.ensure(model)
            return kind(folder, gpu.attempt(lambda device: gpu.network(model.task, self.store.original(model), device)))

        return self._once(model, load)

    def _once(self, name: object, load: Callable[[], T]) -> T:
        key = (self._settings.cache, name)
        with _locks[key]:
            if key not in _loaded:
                _loaded[key] = load()
            model: T = _loaded[key]
        return model


def unit(vectors: list[list[float]]) -> Floats:
    matrix = np.array(vectors, np.float32)
    unit: Floats = matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(min=1e-9)
    return unit


def _name(embeddings: Embeddings) -> str:
    """Names a program's own embedder by its class and the usual fields that tell one model from another."""
    fields = (getattr(embeddings, field, None) for field in ("model", "model_name", "model_id", "dimensions", "size"))
    return ":".join([type(embeddings).__qualname__, *(str(field) for field in fields if isinstance(field, str | int))])
