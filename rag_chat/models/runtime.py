"""Loading converted models into CTranslate2."""

import atexit
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakSet

import ctranslate2
import numpy as np
import psutil
from tokenizers import Tokenizer

from rag_chat.core.errors import ModelError

logger = logging.getLogger(__name__)

COMPUTE_TYPE = "int8_float32"
GPU_UNUSABLE = "The GPU cannot be used, so the CPU is: %s"
MAX_THREADS = 8  # matrices this small are not worth splitting further
EXIT_WAIT_S = 5.0

_engines: WeakSet[Any] = WeakSet()


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # tokenizers raises nothing narrower
        raise ModelError(f"The model in {folder} is damaged. Delete that folder, and it will be made again.") from error


def load_tokenizer(folder: Path) -> Tokenizer:
    with reading(folder):
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "</s>" or "<|im_end|>" in a document is text
    return tokenizer


def load_engine(engine_class: Any, folder: Path, try_out: Callable[[Any], object]) -> Any:
    """The model on the GPU where there is one that works, and otherwise on the CPU."""
    engine = _load(engine_class, folder, try_out)
    _engines.add(engine)
    return engine


@atexit.register
def settle() -> None:
    """An engine's thread lets go of a callback just after its result is out. That aborts an exiting Python."""
    deadline = time.monotonic() + EXIT_WAIT_S
    while any(engine.num_active_batches for engine in list(_engines)) and time.monotonic() < deadline:
        time.sleep(0.005)


def _load(engine_class: Any, folder: Path, try_out: Callable[[Any], object]) -> Any:
    if ctranslate2.get_cuda_device_count():
        try:
            # "auto" would choose float16, whose range is too small for T5's activations.
            has_int8 = COMPUTE_TYPE in ctranslate2.get_supported_compute_types("cuda")
            engine = engine_class(str(folder), device="cuda", compute_type=COMPUTE_TYPE if has_int8 else "float32")
            try_out(engine)  # missing CUDA libraries show only at the first call
        except (RuntimeError, ValueError) as error:
            logger.warning(GPU_UNUSABLE, error)
        else:
            return engine
    require_memory(folder.name, sum(path.stat().st_size for path in folder.glob("*.bin")))
    with reading(folder):
        return engine_class(str(folder), device="cpu", compute_type=COMPUTE_TYPE, intra_threads=_threads())


def _threads() -> int:
    """One for each real core that this process may use."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else MAX_THREADS
    return min(psutil.cpu_count(logical=False) or 1, allowed, MAX_THREADS)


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
