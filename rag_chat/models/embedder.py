"""Embedders: the built-in one in int8, and any other through sentence-transformers."""

from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings

from rag_chat.core.errors import ModelError
from rag_chat.models.encoder import Encoder, Network


class FastEmbeddings(Embeddings):
    def __init__(self, folder: Path, network: Network | None = None) -> None:
        self._encoder = Encoder(folder, 256, network)  # the length that MiniLM was trained for

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [(mean / np.linalg.norm(mean)).tolist() for mean in self._encoder(texts)] if texts else []

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class HubEmbeddings(Embeddings):
    """A Hugging Face name or folder, on the GPU where there is one."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        try:
            try:
                self._model = SentenceTransformer(name, local_files_only=True)  # no request once it is downloaded
            except OSError:
                self._model = SentenceTransformer(name)
        except (OSError, ValueError) as error:
            raise ModelError(
                f"The embedder {name} could not be loaded. Check its name and the connection to huggingface.co."
            ) from error

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [vector.tolist() for vector in self._model.encode_document(texts, show_progress_bar=False)]

    def embed_query(self, text: str) -> list[float]:
        return [float(value) for value in self._model.encode_query(text, show_progress_bar=False)]
