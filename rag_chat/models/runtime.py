"""Loading converted models into ONNX Runtime."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnxruntime
import psutil
from tokenizers import Tokenizer

from rag_chat.core.errors import ModelError

MAX_THREADS = 8  # matrices this small are not worth splitting further

onnxruntime.disable_telemetry_events()  # on Windows the variable is not enough


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # neither library raises anything narrower
        raise ModelError(f"The model in {folder} is damaged. Delete that folder, and it will be made again.") from error


def load_tokenizer(folder: Path) -> Tokenizer:
    with reading(folder):
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # "</s>" or "<|im_end|>" in a document is text
    return tokenizer


def load_graph(folder: Path, name: str = "model", threads: int = 0) -> Any:
    require_memory(folder.name, sum(path.stat().st_size for path in folder.glob(f"{name}.bin")))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or cores()
    options.log_severity_level = 4  # failures are raised
    options.enable_mem_pattern = False  # no two texts have the same length
    # Spinning threads are a little quicker on idle cores, and twice as slow once a browser shares them.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with reading(folder):
        return onnxruntime.InferenceSession(folder / f"{name}.onnx", options, providers=["CPUExecutionProvider"])


def cores() -> int:
    """The real ones that this process may use."""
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
