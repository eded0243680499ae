"""Converts a downloaded model to CTranslate2 int8. It runs as a process of its own, which takes torch's memory with it."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from ctranslate2.converters import TransformersConverter

from rag_chat.models.smoothing import smooth

MODEL_CLASSES: dict[str, Any] = {
    "embed": transformers.AutoModel,
    "rank": transformers.AutoModelForSequenceClassification,
    "read": transformers.AutoModelForSeq2SeqLM,
    "chat": transformers.AutoModelForCausalLM,
}


class LoadedConverter(TransformersConverter):  # type: ignore[misc]
    def __init__(self, source: str, model: Any) -> None:
        super().__init__(source)
        self.model = model

    def load_model(self, *args: Any, **kwargs: Any) -> Any:
        return self.model


def convert(task: str, source: str, target: Path) -> None:
    model = MODEL_CLASSES[task].from_pretrained(source)
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    if task == "chat":
        smooth(model, tokenizer)
    # CTranslate2 runs an encoder without the small layers above it. They are copied now: converting scales in place.
    head = [
        parameter.detach().numpy().copy()
        for name, layer in model.named_modules()
        if task == "rank" and isinstance(layer, torch.nn.Linear) and ".encoder." not in name
        for parameter in (layer.weight, layer.bias)
    ]
    LoadedConverter(source, model.base_model if task == "rank" else model).convert(target, quantization="int8")
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    np.savez(target / "head.npz", *head)


if __name__ == "__main__":
    convert(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
