"""Converts a downloaded model to CTranslate2 int8, in a process of its own that takes torch's memory with it."""

import gc
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from ctranslate2.converters import TransformersConverter
from safetensors import safe_open

from rag_chat.models.smoothing import smooth

MODEL_CLASSES: dict[str, Any] = {
    "embed": transformers.AutoModel,
    "rank": transformers.AutoModelForSequenceClassification,
    "read": transformers.AutoModelForSeq2SeqLM,
    "chat": transformers.AutoModelForCausalLM,
}


class Converter(TransformersConverter):  # type: ignore[misc]
    """It keeps no hold on the model, so each float matrix can be freed as its int8 form is made."""

    def __init__(self, task: str, source: Path) -> None:
        super().__init__(str(source))
        self.task, self.source = task, source
        self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(source)
        self.head: list[Any] = []

    def load_model(self, *args: Any, **kwargs: Any) -> Any:
        model = MODEL_CLASSES[self.task].from_pretrained(self.source)
        if self.task == "chat":
            smooth(model, self.tokenizer)
        elif self.task == "read":
            _halve(model, self.source / "model.safetensors")
        elif self.task == "rank":  # CTranslate2 runs an encoder without the small layers above it
            top, is_bert = model.classifier, model.config.model_type == "bert"  # or else XLM-RoBERTa
            layers = (model.base_model.pooler.dense, top) if is_bert else (top.dense, top.out_proj)
            # Copies, because converting scales the weights in place.
            self.head = [part.detach().numpy().copy() for layer in layers for part in (layer.weight, layer.bias)]
            return model.base_model if is_bert else model
        return model


def convert(task: str, source: Path, target: Path) -> None:
    converter = Converter(task, source)
    converter.convert(target, quantization="int8")
    converter.tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    np.savez(target / "head.npz", *converter.head)


def _halve(model: Any, weights: Path) -> None:
    """Hold the matrices in float16. Each row is put on its int8 steps first, so it rounds as float32 would have."""
    for name, layer in model.named_modules():
        if isinstance(layer, torch.nn.Linear):
            # The model's own map of the file would keep each page in memory once it had been read.
            with safe_open(weights, "pt") as file:
                matrix = file.get_tensor(f"{name}.weight")
            scale = 127 / matrix.abs().amax(dim=1, keepdim=True).clamp(min=1e-30)
            layer.weight.data = matrix.mul_(scale).round_().div_(scale).half()


if __name__ == "__main__":
    gc.freeze()  # the converter collects garbage after each layer, and need not search all of torch each time
    convert(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
