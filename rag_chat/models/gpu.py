"""The built-in models on an NVIDIA GPU, where they run in transformers from their original weights."""

import logging
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tokenizers import Encoding

from rag_chat.core.errors import ModelError
from rag_chat.models import encoder, reader
from rag_chat.models.decoding import Step

logger = logging.getLogger(__name__)

T = TypeVar("T")

UNUSABLE = "The GPU cannot be used, so the CPU is: %s"


def device() -> str | None:
    """torch is slow to import, so it is asked only where there is a driver."""
    if not shutil.which("nvidia-smi"):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None


def attempt(load: Callable[[str], T]) -> T | None:
    """What `load` makes on the GPU. None if there is no GPU, or it fails."""
    try:
        return load(name) if (name := device()) else None
    except (RuntimeError, ModelError) as error:  # it is full, or the original weights cannot be had
        logger.warning(UNUSABLE, error)
        return None


def network(task: str, source: Path, device: str) -> Any:
    """It is tried out at once, because missing CUDA libraries show only at the first call."""
    import torch
    import transformers

    kinds: dict[str, Any] = {
        "embed": transformers.AutoModel,
        "rank": transformers.AutoModelForSequenceClassification,
        "read": transformers.AutoModelForSeq2SeqLM,
    }
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    model = kinds[task].from_pretrained(source, dtype=torch.float32)  # T5's activations overflow float16
    model.requires_grad_(False).to(device)

    def tensor(rows: Sequence[Sequence[int]]) -> Any:
        return torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, rows)), batch_first=True).to(device)

    def encode(texts: Sequence[Encoding]) -> encoder.Floats:
        mask = tensor([text.attention_mask for text in texts])
        output = model(tensor([text.ids for text in texts]), mask, tensor([text.type_ids for text in texts]))
        rows = output.logits if task == "rank" else (output[0] * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return rows.cpu().numpy()  # type: ignore[no-any-return]

    def read(ids: list[int]) -> Step:
        states = model.encoder(tensor([ids]))

        def step(written: list[int], count: int) -> encoder.Floats:
            logits = model(encoder_outputs=states, decoder_input_ids=tensor([[reader.START, *written]])).logits
            return logits[0, -count:].cpu().numpy()  # type: ignore[no-any-return]

        return step

    (model.encoder if task == "read" else model)(tensor([[0]]))
    return read if task == "read" else encode
