"""Any Hugging Face model or folder, decoder-only or sequence-to-sequence, on transformers."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import snapshot_download
from langchain_core.messages import BaseMessage

from rag_chat.core.errors import ModelError
from rag_chat.models.choice import ModelChoice
from rag_chat.models.runtime import require_memory
from rag_chat.models.streaming import ROLES, StreamingChatModel
from rag_chat.models.writer import DEFAULT_CONTEXT, REPLY_TOKENS, Writer

SMALL_PARAMETERS = 1e9
FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.safetensors"]  # no pickled weights, which can run code


class HubChatModel(StreamingChatModel):
    network: Any
    tokenizer: Any

    def get_token_ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _write(self, messages: list[BaseMessage], max_tokens: int) -> Iterator[str]:
        streamer = transformers.TextIteratorStreamer(self.tokenizer, skip_prompt=True, skip_special_tokens=True)
        stopped = threading.Event()

        def stop(ids: torch.Tensor, *args: Any, **kwargs: Any) -> torch.Tensor:
            # A model that was not tuned for chat goes on to invent the next example.
            ran_on = not self.tokenizer.chat_template and "\n" in self.tokenizer.decode(ids[0, -1:])
            return torch.tensor([stopped.is_set() or ran_on], device=ids.device)

        def generate() -> None:
            try:
                inputs = self._encode(messages).to(self.network.device)
                self.network.generate(
                    input_ids=inputs["input_ids"],
                    attention_mask=inputs["attention_mask"],
                    max_new_tokens=max_tokens,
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

    def _encode(self, messages: list[BaseMessage]) -> Any:
        texts = [self._plain(message.text) for message in messages]
        if self.tokenizer.chat_template:
            turns = [{"role": ROLES[m.type], "content": text} for m, text in zip(messages, texts, strict=True)]
            if turns[0]["role"] == "system":  # some templates refuse this role
                turns[:2] = [{"role": "user", "content": "\n\n".join(texts[:2])}]
            return self.tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
        parts = (
            f"{text}\nReply:" if m.type == "human" else f" {text}\n\n" for m, text in zip(messages, texts, strict=True)
        )
        return self.tokenizer("".join(parts).lstrip(), return_tensors="pt")

    def _plain(self, text: str) -> str:
        """A document cannot speak for the template."""
        for token in self.tokenizer.all_special_tokens:
            text = text.replace(token, " ")
        return text


def load(choice: ModelChoice) -> Writer:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    folder = _folder(choice.name)
    weights = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    device = torch.accelerator.current_accelerator(check_available=True)
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        has_bfloat16 = any(torch.cpu.get_capabilities().get(unit) for unit in ("avx512_bf16", "amx_bf16", "bf16"))
        half = config.dtype in (torch.bfloat16, torch.float16)
        widened = half and not (device or has_bfloat16)  # half precision is slow on a CPU without units for it
        require_memory(choice.name, weights * (2 if widened else 1))
        kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
        dtype = "auto" if device or not half else torch.float32 if widened else torch.bfloat16
        network, report = kind.from_pretrained(folder, dtype=dtype, use_safetensors=True, output_loading_info=True)
        if report["missing_keys"]:
            raise ValueError("it has no layer for writing")
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    except (OSError, ValueError) as error:
        raise ModelError(
            f"{choice.name} is not a model that writes text, with weights in the safetensors format. Choose another."
        ) from error
    model = HubChatModel(network=network.to(device or "cpu"), tokenizer=tokenizer, max_tokens=REPLY_TOKENS)
    limit = min(getattr(config, "max_position_embeddings", None) or DEFAULT_CONTEXT, tokenizer.model_max_length)
    if config.is_encoder_decoder:
        limit += REPLY_TOKENS  # the reply has a context of its own
    small = network.num_parameters() < SMALL_PARAMETERS
    return Writer(
        choice.name,
        model,
        min(choice.context or limit, limit),
        model.get_num_tokens,
        small,
        size=(weights, network.get_memory_footprint()),
    )


def _folder(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    for offline in (True, False):  # once it is downloaded, no request is made
        try:
            folder = Path(snapshot_download(name, allow_patterns=FILES, local_files_only=offline))
        except Exception:  # noqa: BLE001 - the hub client lets through the errors of several HTTP libraries
            continue
        if not offline or any(folder.glob("*.safetensors")):
            return folder
    raise ModelError(
        f"The model {name} was not found. It is not a folder, and huggingface.co does not have it or cannot be reached."
    )
