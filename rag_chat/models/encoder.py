"""A BERT-like encoder in int8, which the embedder and the reranker share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from rag_chat.models.runtime import load_engine, load_tokenizer, reading, to_numpy

Floats = NDArray[np.float32]

BATCH_TOKENS = 512  # small batches stay in the CPU's cache, and waste little on padding


class Encoder:
    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._tokenizer.enable_truncation(max_tokens)
        self._engine = load_engine(ctranslate2.Encoder, folder, lambda engine: engine.forward_batch([[0, 1]]))
        with reading(folder), np.load(folder / "head.npz") as arrays:
            self._head: list[Floats] = list(arrays.values())

    def tokenize(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> list[Encoding]:
        return list(self._tokenizer.encode_batch(list(texts)))

    def knows(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None

    def states(self, encodings: Sequence[Encoding]) -> list[Floats]:
        """The last layer's output for each token of each text."""
        states: dict[int, Floats] = {}
        for batch in _batches([len(encoding) for encoding in encodings]):
            output = self._engine.forward_batch(
                [encodings[i].ids for i in batch], token_type_ids=[encodings[i].type_ids for i in batch]
            )
            for i, padded in zip(batch, to_numpy(output.last_hidden_state), strict=True):
                states[i] = padded[: len(encodings[i])]
        return [states[i] for i in range(len(encodings))]

    def head(self, states: Floats) -> Floats:
        for layer, (weight, bias) in enumerate(zip(self._head[::2], self._head[1::2], strict=True)):
            # einsum stays on this thread, where a BLAS call would leave its own threads spinning on the engine's cores.
            states = np.einsum("ni,oi->no", np.tanh(states) if layer else states, weight) + bias
        return states

    def classify(self, pairs: Sequence[tuple[str, str]]) -> Floats:
        return self.head(np.stack([states[0] for states in self.states(self.tokenize(pairs))]))


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
    while order:
        size = max(1, BATCH_TOKENS // lengths[order[0]])
        yield order[:size]
        order = order[size:]
