"""The built-in chat models, in int8 on CTranslate2."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import ctranslate2
from langchain_core.messages import BaseMessage
from pydantic import PrivateAttr
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from rag_chat.models.runtime import load_engine, load_tokenizer
from rag_chat.models.streaming import ROLES, StreamingChatModel
from rag_chat.models.writer import REPLY_TOKENS

START, END = "<|im_start|>", "<|im_end|>"
SMOLLM_CONTEXT = 8192
MAX_CACHED_PREFIXES = 4  # the engine never drops a cached prefix


class LocalChatModel(StreamingChatModel):
    """All messages but the last are a prefix that is read once and cached, so worked examples cost no time."""

    folder: Path
    _tokenizer: Tokenizer = PrivateAttr()
    _engine: Any = PrivateAttr()
    _prefixes: set[tuple[str, ...]] = PrivateAttr(default_factory=set)

    def model_post_init(self, context: Any) -> None:
        self._tokenizer = load_tokenizer(self.folder)
        self._engine = load_engine(
            ctranslate2.Generator, self.folder, lambda engine: engine.generate_batch([[START]], max_length=2)
        )

    def get_token_ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text).ids)

    def _write(self, messages: list[BaseMessage]) -> Generator[str, None, None]:
        *prefix, last = (
            [START, *self._tokens(f"{ROLES[message.type]}\n{message.text}"), END, *self._tokens("\n")]
            for message in messages
        )
        fixed = tuple(token for message in prefix for token in message)
        if len(self._prefixes) < MAX_CACHED_PREFIXES:
            self._prefixes.add(fixed)
        steps = self._engine.generate_tokens(
            [*last, START, *self._tokens("assistant\n")],
            static_prompt=list(fixed) or None,
            cache_static_prompt=fixed in self._prefixes,
            max_length=REPLY_TOKENS,
            end_token=END,
        )
        decoder = DecodeStream(skip_special_tokens=True)
        with closing(steps):
            for step in steps:
                if step.token != END and (piece := decoder.step(self._tokenizer, step.token_id)):
                    yield piece

    def _tokens(self, text: str) -> list[str]:
        return list(self._tokenizer.encode(text).tokens)
