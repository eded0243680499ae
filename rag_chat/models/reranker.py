"""The cross-encoder that scores how well a text bears on a question."""

from collections.abc import Sequence
from pathlib import Path

from rag_chat.models.encoder import Encoder


class Reranker:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=384)

    def knows(self, word: str) -> bool:
        """Whether a word is common enough to be one token."""
        return self._encoder.knows(word)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Logits, from about -11 (unrelated) to 10 (answers it)."""
        return self._encoder.classify([(query, text) for text in texts])[:, 0].tolist() if texts else []
