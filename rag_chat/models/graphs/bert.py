"""BERT and XLM-RoBERTa, for one text at a time: as an embedder, or as a cross-encoder."""

from pathlib import Path

import numpy as np

from rag_chat.models.graphs.builder import CONTRIB, Checkpoint, Graph

ROBERTA_FIRST_POSITION = 2


def convert(weights: Checkpoint, target: Path, ranks: bool) -> None:
    graph, config = Graph(target / "model.onnx"), weights.config
    is_bert = config["model_type"] == "bert"
    base = "" if not ranks else "bert." if is_bert else "roberta."

    def norm(x: str, skip: str, name: str) -> str:
        scale, bias = (weights(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        return graph.op(
            "SkipLayerNormalization", x, skip, scale, bias, domain=CONTRIB, epsilon=config["layer_norm_eps"]
        )

    def dense(x: str, name: str) -> str:
        return graph.by_text(x, weights(f"{name}.weight"), weights(f"{name}.bias"))

    def exact(x: str, name: str) -> str:
        return graph.op("Add", graph.op("MatMul", x, weights(f"{name}.weight").T), weights(f"{name}.bias"))

    def embedded(kind: str, first: int = 0) -> str:
        ids = graph.input(kind, np.int64, 1, "tokens")
        return graph.look_up(weights(f"{base}embeddings.{kind}_embeddings.weight")[first:], ids)

    placed = graph.op("Add", embedded("position", 0 if is_bert else ROBERTA_FIRST_POSITION), embedded("token_type"))
    x = norm(embedded("word"), placed, f"{base}embeddings")
    for number in range(layers := config["num_hidden_layers"]):
        layer = f"{base}encoder.layer.{number}"
        key, value = dense(x, f"{layer}.attention.self.key"), dense(x, f"{layer}.attention.self.value")
        if ranks and number == layers - 1:  # only the first token is scored
            x = graph.from_token(x, np.array([0]), 1)
        query, heads = dense(x, f"{layer}.attention.self.query"), config["num_attention_heads"]
        attended = graph.op("MultiHeadAttention", query, key, value, domain=CONTRIB, num_heads=heads)
        x = norm(dense(attended, f"{layer}.attention.output.dense"), x, f"{layer}.attention.output")
        hidden = graph.op("Gelu", dense(x, f"{layer}.intermediate.dense"))
        (product,) = graph.by_token(hidden, weights(f"{layer}.output.dense.weight"))
        x = norm(graph.op("Add", product, weights(f"{layer}.output.dense.bias")), x, f"{layer}.output")
    if ranks:
        pooler, top = ("bert.pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
        x = exact(graph.op("Tanh", exact(x, pooler)), top)
    graph.save({"output": graph.op("ReduceMean", x, np.array([0, 1]), keepdims=0)})
