"""Any Hugging Face model or folder, decoder-only or sequence-to-sequence, on transformers."""

import logging
import threading
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import transformers
from jinja2 import TemplateError
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage
from safetensors import SafetensorError

from rag_chat.core.errors import ModelError
from rag_chat.models import gpu
from rag_chat.models.choice import ModelChoice
from rag_chat.models.download import SETTINGS_FILES, download, downloaded, weight_bytes
from rag_chat.models.runtime import require_memory
from rag_chat.models.streaming import ROLES, StreamingChatModel
from rag_chat.models.writer import DEFAULT_CONTEXT, REPLY_TOKENS, Writer

logger = logging.getLogger(__name__)

SMALL_PARAMETERS = 1e9
MIN_VOCABULARY = 200  # without its files, transformers makes a tokenizer that has only the special tokens


class HubChatModel(StreamingChatModel):
    network: Any
    tokenizer: Any

    def get_token_ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(self._plain(text), add_special_tokens=False))

    def prompt_ids(self, messages: list[BaseMessage]) -> list[int]:
        turns = [{"role": ROLES[message.type], "content": self._plain(message.text)} for message in messages]
        if not self.tokenizer.chat_template:
            parts = (turn["content"] + ("\nReply:" if turn["role"] == "user" else "\n\n") for turn in turns)
            return list(self.tokenizer.encode(" ".join(parts)))
        try:
            return self._templated(turns)
        except TemplateError:  # some templates refuse a system message
            first = {"role": "user", "content": "\n\n".join(turn["content"] for turn in turns[:2])}
            return self._templated([first, *turns[2:]])

    def _write(self, messages: list[BaseMessage]) -> Generator[str, None, None]:
        prompt = torch.tensor([self.prompt_ids(messages)], device=self.network.device)
        streamer = transformers.TextIteratorStreamer(self.tokenizer, skip_prompt=True, skip_special_tokens=True)
        stopped = threading.Event()

        def stop(ids: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
            # A model that was not tuned for chat goes on to invent the next example.
            ran_on = not self.tokenizer.chat_template and "\n" in self.tokenizer.decode(ids[0, -1:])
            return torch.tensor([stopped.is_set() or ran_on], device=ids.device)

        def generate() -> None:
            try:
                self.network.generate(
                    input_ids=prompt,
                    attention_mask=torch.ones_like(prompt),
                    min_length=0,  # a summariser's own minimum would pad out a short answer
                    max_new_tokens=REPLY_TOKENS,
                    do_sample=False,
                    num_beams=1,
                    streamer=streamer,
                    stopping_criteria=transformers.StoppingCriteriaList([stop]),
                )
            finally:
                streamer.on_finalized_text("", stream_end=True)

        with ThreadPoolExecutor(1) as pool:
            generating = pool.submit(generate)
            try:
                yield from streamer
            finally:
                stopped.set()
            generating.result()

    def _templated(self, turns: list[dict[str, str]]) -> list[int]:
        # Thinking aloud would use up the whole reply.
        options = {"add_generation_prompt": True, "enable_thinking": False, "return_dict": False}
        return list(self.tokenizer.apply_chat_template(turns, **options))

    def _plain(self, text: str) -> str:
        """A document cannot speak for the template."""
        for token in self.tokenizer.added_tokens_decoder.values():
            if token.special:
                text = text.replace(token.content, " ")
        return text


def on_device(folder: Path, device: str) -> HubChatModel:
    """A built-in chat model."""
    network = _read(folder.name, folder, transformers.AutoConfig.from_pretrained(folder), "auto").to(device)
    return HubChatModel(network=network, tokenizer=transformers.AutoTokenizer.from_pretrained(folder))


def load(choice: ModelChoice, fetch: Callable[[str], Path]) -> Writer:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    name = choice.name
    try:
        folder, config = _find(name, fetch)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if len(tokenizer) < MIN_VOCABULARY:
            raise ModelError(f"{name} has no tokenizer. Save its tokenizer's files beside its weights.")
        network = _network(name, folder, config)
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(
            f"{name} could not be loaded: its files are missing or damaged, or it needs code of its own. "
            "Download it again, or choose another model."
        ) from error
    model = HubChatModel(network=network, tokenizer=tokenizer)
    positions = (getattr(config.get_text_config(), key, None) for key in ("max_position_embeddings", "n_positions"))
    limit = min(next(filter(None, positions), DEFAULT_CONTEXT), tokenizer.model_max_length)
    template = len(model.prompt_ids([SystemMessage(""), HumanMessage("")]))  # some add a long preamble
    return Writer(
        name,
        model,
        min(choice.context or limit, limit),
        model.get_num_tokens,
        small=network.num_parameters() < SMALL_PARAMETERS,
        local=True,
        size=(weight_bytes(folder), network.get_memory_footprint()),
        reserved=template + (0 if config.is_encoder_decoder else REPLY_TOKENS),  # a decoder has a context of its own
    )


def _find(name: str, fetch: Callable[[str], Path]) -> tuple[Path, Any]:
    """The model's folder and configuration. One that cannot write is refused before its weights are downloaded."""
    given = Path(name).expanduser()
    present = given if given.is_dir() else downloaded(name)
    config = transformers.AutoConfig.from_pretrained(present or download(name, SETTINGS_FILES), trust_remote_code=False)
    if config.is_encoder_decoder:
        writes = type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING
    else:  # BERT and its kin load as decoders without complaint, and write nonsense
        is_encoder = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        writes = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not is_encoder
    if not writes:
        raise _cannot_write(name)
    folder = present or fetch(name)
    if not weight_bytes(folder):
        raise ModelError(f"{name} has no weights in the safetensors format, the only one that is read. Choose another.")
    return folder, config


def _network(name: str, folder: Path, config: Any) -> Any:
    """On the GPU where there is one that can hold it, and otherwise on the CPU."""
    if device := torch.accelerator.current_accelerator(check_available=True):
        try:
            return _read(name, folder, config, "auto").to(device)
        except RuntimeError as error:
            logger.warning(gpu.UNUSABLE, error)
    if config.dtype not in (torch.bfloat16, torch.float16):
        return _read(name, folder, config, "auto")
    if any(torch.cpu.get_capabilities().get(unit) for unit in ("avx512_bf16", "amx_bf16", "bf16")):
        return _read(name, folder, config, torch.bfloat16)
    return _read(name, folder, config, torch.float32)  # half precision is slow on a CPU without units for it


def _read(name: str, folder: Path, config: Any, dtype: torch.dtype | str) -> Any:
    require_memory(name, weight_bytes(folder) * (2 if dtype == torch.float32 else 1))
    kind: Any = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    network, report = kind.from_pretrained(
        folder, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
    )
    if report["missing_keys"]:  # transformers has filled them at random
        raise _cannot_write(name)
    return network


def _cannot_write(name: str) -> ModelError:
    return ModelError(f"{name} is not a model that writes text. Choose one like GPT, Llama, T5 or BART.")
