"""The small models that judge text: how relevant it is, where it answers a question, and what it entails."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rag_chat.core.records import Span
from rag_chat.models.encoder import Encoder

MAX_ANSWER_TOKENS = 40
ENTAILMENT = 1  # the checker's labels are contradiction, entailment, neutral


class Reranker:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=384)

    def score(self, query: str, texts: Sequence[str]) -> list[float]:
        """Logits, from about -11 (unrelated) to 10 (answers it)."""
        return self._encoder.classify([(query, text) for text in texts])[:, 0].tolist() if texts else []


class Finding(NamedTuple):
    span: Span
    margin: float  # the logit of this span over that of "no answer here"


class Reader:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=512)

    def find(self, question: str, texts: Sequence[str]) -> list[Finding]:
        """The words of each text that best answer the question."""
        encodings = self._encoder.tokenize([(question, text) for text in texts])
        findings = []
        for encoding, states in zip(encodings, self._encoder.states(encodings), strict=True):
            starts, ends = self._encoder.head(states).T
            inside = np.flatnonzero([sequence == 1 for sequence in encoding.sequence_ids])
            lengths = inside[None, :] - inside[:, None]
            allowed = (lengths >= 0) & (lengths < MAX_ANSWER_TOKENS)
            scores = np.where(allowed, starts[inside, None] + ends[None, inside], -np.inf)
            first, last = inside[list(np.unravel_index(scores.argmax(), scores.shape))]
            span = encoding.offsets[first][0], encoding.offsets[last][1]
            findings.append(Finding(span, float(scores.max() - starts[0] - ends[0])))
        return findings


class Checker:
    def __init__(self, folder: Path) -> None:
        self._encoder = Encoder(folder, max_tokens=512)

    def entailment(self, premises: Sequence[str], claim: str) -> list[float]:
        """The probability that each premise entails the claim."""
        odds = np.exp(self._encoder.classify([(premise, claim) for premise in premises]))
        return [float(row[ENTAILMENT] / row.sum()) for row in odds]
