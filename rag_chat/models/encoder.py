"""A BERT-like encoder, which the embedder and the reranker share."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from rag_chat.models.runtime import cores, load_graph, load_tokenizer

Floats = NDArray[np.float32]
Network = Callable[[Sequence[Encoding]], Floats]  # a row for each text: its mean state, or its logit


class Encoder:
    def __init__(self, folder: Path, max_tokens: int, network: Network | None) -> None:
        self._tokenizer = load_tokenizer(folder)
        self._tokenizer.enable_truncation(max_tokens)
        self._network = network or _in_int8(folder)

    def __call__(self, texts: Sequence[str] | Sequence[tuple[str, str]]) -> Floats:
        return self._network(self._tokenizer.encode_batch_fast(list(texts)))

    def knows(self, word: str) -> bool:
        return self._tokenizer.token_to_id(word) is not None


def _in_int8(folder: Path) -> Network:
    """Each core takes whole texts, so nothing is padded, and no text's result depends on the others."""
    graph, pool = load_graph(folder, threads=1), ThreadPoolExecutor(cores(), "rag-chat-encoder")

    def run(text: Encoding) -> Floats:
        inputs = {"word": text.ids, "token_type": text.type_ids, "position": range(len(text))}
        output: Floats = graph.run(None, {name: np.array([ids], np.int64) for name, ids in inputs.items()})[0]
        return output

    return lambda texts: np.stack(list(pool.map(run, texts)))
