"""The cross-encoder that scores how well a text bears on a question."""

from collections.abc import Sequence
from pathlib import Path

from rag_chat.models.encoder import Encoder, Network


class Reranker:
    def __init__(self, folder: Path, network: Network | None = None) -> None:
        self._encoder = Encoder(folder, 384, network)

    def knows(self, word: str) -> bool:
        """Whether a word is common enough to be one token."""
        return self._encoder.knows(word)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Logits, from about -11 (unrelated) to 10 (answers it)."""
        return self._encoder([(query, text) for text in texts])[:, 0].tolist() if texts else []
