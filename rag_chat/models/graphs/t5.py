"""T5 version 1.1, as two graphs. The decoder keeps no state: its replies are so short that it rereads them."""

from pathlib import Path

import numpy as np

from rag_chat.models.graphs.builder import CONTRIB, Checkpoint, Floats, Graph


def convert(weights: Checkpoint, target: Path) -> None:
    _encoder(weights, Graph(target / "encoder.onnx"))
    _decoder(weights, Graph(target / "decoder.onnx"))


def _encoder(weights: Checkpoint, graph: Graph) -> None:
    """Its results are the keys and values that each layer of the decoder attends to."""
    config = weights.config
    x, bias = _start(weights, graph, "encoder")
    for number in range(config["num_layers"]):
        layer = f"encoder.block.{number}.layer"
        matrices = (weights(f"{layer}.0.SelfAttention.{part}.weight") for part in "qkv")
        attended = _attend(weights, graph, *graph.by_token(_norm(weights, graph, x, f"{layer}.0."), *matrices), bias)
        x = graph.op("Add", x, *graph.by_token(attended, weights(f"{layer}.0.SelfAttention.o.weight")))
        matrices = (weights(f"{layer}.1.DenseReluDense.wi_{part}.weight") for part in "01")
        hidden = _gated(graph, *graph.by_token(_norm(weights, graph, x, f"{layer}.1."), *matrices))
        x = graph.op("Add", x, *graph.by_token(hidden, weights(f"{layer}.1.DenseReluDense.wo.weight")))
    crossing = [(part, number) for number in range(config["num_decoder_layers"]) for part in "kv"]
    matrices = (weights(f"decoder.block.{number}.layer.1.EncDecAttention.{part}.weight") for part, number in crossing)
    products = graph.by_token(_norm(weights, graph, x, "encoder.final_"), *matrices)
    heads = np.array([1, -1, config["num_heads"], config["d_kv"]])
    by_head = (graph.op("Transpose", graph.op("Reshape", product, heads), perm=[0, 2, 1, 3]) for product in products)
    graph.save({f"{part}{number}": value for (part, number), value in zip(crossing, by_head, strict=True)})


def _decoder(weights: Checkpoint, graph: Graph) -> None:
    config = weights.config

    def dense(x: str, name: str) -> str:
        return graph.by_block(x, weights(f"{name}.weight"))

    x, bias = _start(weights, graph, "decoder")
    for number in range(config["num_decoder_layers"]):
        layer = f"decoder.block.{number}.layer"
        normed = _norm(weights, graph, x, f"{layer}.0.")
        query, key, value = (dense(normed, f"{layer}.0.SelfAttention.{part}") for part in "qkv")
        x = graph.op("Add", x, dense(_attend(weights, graph, query, key, value, bias), f"{layer}.0.SelfAttention.o"))
        query = dense(_norm(weights, graph, x, f"{layer}.1."), f"{layer}.1.EncDecAttention.q")
        shape = 1, config["num_heads"], "read", config["d_kv"]
        key, value = (graph.input(f"{part}{number}", np.float32, *shape) for part in "kv")
        x = graph.op("Add", x, dense(_attend(weights, graph, query, key, value, ""), f"{layer}.1.EncDecAttention.o"))
        normed = _norm(weights, graph, x, f"{layer}.2.")
        hidden = _gated(graph, *(dense(normed, f"{layer}.2.DenseReluDense.wi_{part}") for part in "01"))
        x = graph.op("Add", x, dense(hidden, f"{layer}.2.DenseReluDense.wo"))
    last = graph.from_token(x, graph.input("first_scored", np.int64, 1))
    graph.save({"logits": dense(_norm(weights, graph, last, "decoder.final_"), "lm_head")})


def _start(weights: Checkpoint, graph: Graph, side: str) -> tuple[str, str]:
    """The tokens' vectors, and what is added to attention for the distance between each two."""
    ids, table = graph.input("ids", np.int64, 1, "tokens"), _bias_by_distance(weights, side)
    reach = np.int64(table.shape[1] // 2)
    places = graph.op("Range", np.int64(0), graph.op("Size", ids), np.int64(1))
    distances = graph.op("Sub", places, graph.op("Unsqueeze", places, np.array([1])))
    columns = graph.op("Add", graph.op("Clip", distances, -reach, reach), reach)
    return graph.look_up(weights("shared.weight"), ids), graph.op("Gather", table[None], columns, axis=2)


def _bias_by_distance(weights: Checkpoint, side: str) -> Floats:
    """For each head. Near distances have a bucket each, and far ones share buckets that widen logarithmically."""
    learned = weights(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
    reach = weights.config.get("relative_attention_max_distance", 128)
    offsets = np.arange(-reach, reach + 1)
    buckets = len(learned) // 2 if side == "encoder" else len(learned)
    near, distances = buckets // 2, np.abs(offsets)
    widening = np.log2(distances.clip(min=near) / near) / np.log2(reach / near) * (buckets - near)
    chosen = np.where(distances < near, distances, np.minimum(near + widening.astype(int), buckets - 1))
    if side == "encoder":
        return np.asarray(learned[chosen + buckets * (offsets > 0)].T)
    return np.where(offsets > 0, np.float32(-1e9), learned[chosen].T)  # the decoder may not look ahead


def _norm(weights: Checkpoint, graph: Graph, x: str, prefix: str) -> str:
    return graph.rms_norm(x, weights(f"{prefix}layer_norm.weight"), weights.config["layer_norm_epsilon"])


def _attend(weights: Checkpoint, graph: Graph, *inputs: str) -> str:
    query, key, value, bias = inputs
    heads = weights.config["num_heads"]
    return graph.op("MultiHeadAttention", query, key, value, "", "", bias, domain=CONTRIB, num_heads=heads, scale=1.0)


def _gated(graph: Graph, *inputs: str) -> str:
    gate, value = inputs
    return graph.op("Mul", graph.op("FastGelu", gate, domain=CONTRIB), value)
