"""Loading converted models into CTranslate2."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import psutil
from tokenizers import Tokenizer

from rag_chat.core.errors import ModelError

logger = logging.getLogger(__name__)

MAX_THREADS = 8  # matrices this small are not worth splitting further


def load_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "</s>" or "<|im_end|>" in a document is text
    return tokenizer


def load_engine(engine_class: Any, folder: Path, try_out: Callable[[Any], object]) -> Any:
    """The model on the GPU where there is one that works, and otherwise on the CPU."""
    if ctranslate2.get_cuda_device_count():
        try:
            engine = engine_class(str(folder), device="cuda", compute_type="auto")
            try_out(engine)  # missing CUDA libraries show only at the first call
        except (RuntimeError, ValueError) as error:
            logger.warning("The GPU cannot be used, so the CPU is: %s", error)
        else:
            return engine
    require_memory(folder.name, (folder / "model.bin").stat().st_size)
    threads = min(psutil.cpu_count(logical=False) or 1, MAX_THREADS)
    try:
        return engine_class(str(folder), compute_type="int8", intra_threads=threads)
    except RuntimeError as error:
        raise ModelError(f"The model in {folder} is damaged. Delete that folder, and it will be made again.") from error


def require_memory(name: str, needed: int) -> None:
    """Refuse before loading, because the system would kill the whole app rather than raise an error."""
    free = psutil.virtual_memory().available + psutil.swap_memory().free
    if needed > free:
        raise ModelError(
            f"{name} needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free. "
            "Close other programs or choose a smaller model."
        )


def to_numpy(values: Any) -> Any:
    return np.array(values.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu))
