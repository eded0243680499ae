"""The built-in chat models, in int8 on ONNX Runtime."""

import math
import mmap
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from langchain_core.messages import BaseMessage
from onnxruntime import OrtValue
from pydantic import PrivateAttr
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from rag_chat.models.decoding import decode
from rag_chat.models.encoder import Floats
from rag_chat.models.runtime import load_graph, load_tokenizer
from rag_chat.models.streaming import ROLES, StreamingChatModel
from rag_chat.models.writer import REPLY_TOKENS

START, END = "<|im_start|>", "<|im_end|>"
SMOLLM_CONTEXT = 8192
MAX_MEMORIES = 5
ROOM_STEP = 256  # tokens


class Memory:
    """The keys and values of the tokens that have been read. A new text is read from where it departs from them."""

    def __init__(self, graph: Any) -> None:
        self._graph = graph
        self._read: list[int] = []
        shapes = {part.name: part.shape for part in graph.get_inputs() if part.name.startswith("past")}
        self._names, (_, heads, _, size) = list(shapes), next(iter(shapes.values()))
        self._past = np.empty((len(shapes), 1, heads, 0, size), np.float32)

    @property
    def _room(self) -> int:
        return int(self._past.shape[3])

    def logits(self, tokens: list[int], count: int) -> Floats:
        """Of the last `count` places."""
        if len(tokens) > self._room:
            self._grow(len(tokens))
        pairs = zip(self._read, tokens[:-count], strict=False)
        known = sum(takewhile(bool, (old == new for old, new in pairs)))
        self._read = tokens[:known]
        binding = self._binding
        binding.bind_cpu_input("ids", np.array([tokens[known:]], np.int64))
        binding.bind_cpu_input("last", np.array([len(tokens) - 1], np.int32))
        binding.bind_cpu_input("total", np.array([len(tokens)], np.int32))
        binding.bind_cpu_input("first_scored", np.array([-count], np.int64))
        binding.bind_output("logits")
        self._graph.run_with_iobinding(binding)
        self._read = tokens
        logits: Floats = binding.get_outputs()[0].numpy()[0].copy()
        return logits

    def _grow(self, needed: int) -> None:
        shape = (*self._past.shape[:3], math.ceil(needed / ROOM_STEP) * ROOM_STEP, self._past.shape[4])
        # Straight from the system, which gets it back. malloc would keep a freed one for each thread that made one.
        block = mmap.mmap(-1, math.prod(shape) * self._past.itemsize)
        grown = np.frombuffer(block, np.float32).reshape(shape)
        grown[..., : self._room, :] = self._past
        self._past, self._binding = grown, self._graph.io_binding()
        self._binding.bind_output("logits")
        for name, past in zip(self._names, grown, strict=True):
            shared = OrtValue.ortvalue_from_numpy(past)  # written in place, so no step copies it
            self._binding.bind_ortvalue_input(name, shared)
            self._binding.bind_ortvalue_output(name.replace("past", "present"), shared)


class LocalChatModel(StreamingChatModel):
    """It keeps a memory for each instruction, so worked examples are read only once."""

    folder: Path
    _tokenizer: Tokenizer = PrivateAttr()
    _graph: Any = PrivateAttr()
    _idle: list[tuple[str, Memory]] = PrivateAttr(default_factory=list)  # by instruction, the latest first
    _lock: Any = PrivateAttr(default_factory=Lock)

    def model_post_init(self, context: Any) -> None:
        self._tokenizer = load_tokenizer(self.folder)
        self._graph = load_graph(self.folder)

    def get_token_ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def likelihood(self, context: str, text: str) -> float:
        tokens = self.get_token_ids(text)
        with self._memory("") as memory:
            logits = memory.logits(self.get_token_ids(context) + tokens[:-1], len(tokens))
        logits -= logits.max(axis=1, keepdims=True)
        return float((logits[range(len(tokens)), tokens] - np.log(np.exp(logits).sum(axis=1))).sum())

    def _write(self, messages: list[BaseMessage]) -> Generator[str, None, None]:
        tokenizer, ids = self._tokenizer, self.get_token_ids
        start, end = (tokenizer.token_to_id(token) or 0 for token in (START, END))
        turns = [[start, *ids(f"{ROLES[message.type]}\n{message.text}"), end, *ids("\n")] for message in messages]
        prompt = [*(token for turn in turns for token in turn), start, *ids("assistant\n")]
        with self._memory(messages[0].text) as memory:
            decoder = DecodeStream(skip_special_tokens=True)
            steps = decode(lambda written, count: memory.logits(prompt + written, count), turns[-1], end, REPLY_TOKENS)
            for token, _ in steps:
                if piece := decoder.step(tokenizer, token):
                    yield piece

    @contextmanager
    def _memory(self, instruction: str) -> Iterator[Memory]:
        with self._lock:
            kept = [known for known, _ in self._idle]
            memory = self._idle.pop(kept.index(instruction))[1] if instruction in kept else Memory(self._graph)
        try:
            yield memory
        finally:
            with self._lock:
                self._idle = [(instruction, memory), *self._idle][:MAX_MEMORIES]
