"""Converts a downloaded model for ONNX Runtime, in a process of its own that takes its memory with it."""

import shutil
import sys
from pathlib import Path

from rag_chat.models.graphs import bert, llama, t5
from rag_chat.models.graphs.builder import Checkpoint


def convert(task: str, source: Path, target: Path) -> None:
    target.mkdir()
    weights = Checkpoint(source)
    if task == "chat":
        llama.convert(weights, target)
    elif task == "read":
        t5.convert(weights, target)
    else:
        bert.convert(weights, target, ranks=task == "rank")
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
