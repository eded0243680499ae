"""Llama. It reads some more tokens after those whose keys and values it is given."""

from pathlib import Path

import numpy as np

from rag_chat.models.graphs.builder import CONTRIB, Checkpoint, Graph


def convert(weights: Checkpoint, target: Path) -> None:
    graph, config = Graph(target / "model.onnx"), weights.config
    heads = {"num_heads": config["num_attention_heads"], "kv_num_heads": config["num_key_value_heads"]}
    size = config["hidden_size"] // heads["num_heads"]

    def norm(x: str, name: str) -> str:
        return graph.rms_norm(x, weights(f"{name}.weight"), config["rms_norm_eps"])

    def dense(x: str, *names: str) -> str:
        return graph.by_block(x, weights(*(f"{name}.weight" for name in names)))

    angles = np.outer(range(config["max_position_embeddings"]), config["rope_theta"] ** -(np.arange(0, size, 2) / size))
    rotation = [graph.op("Identity", turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]
    lengths = graph.input("last", np.int32, 1), graph.input("total", np.int32, 1)
    x = graph.look_up(weights("model.embed_tokens.weight"), graph.input("ids", np.int64, 1, "tokens"))
    kept: list[str] = []
    for number in range(config["num_hidden_layers"]):
        layer = f"model.layers.{number}"
        past = [
            graph.input(f"past_{part}{number}", np.float32, 1, heads["kv_num_heads"], "room", size) for part in "kv"
        ]
        kept += [f"present_{part}{number}" for part in "kv"]
        packed = dense(norm(x, f"{layer}.input_layernorm"), *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        outputs, inputs = [f"attended{number}", *kept[-2:]], (packed, "", "", *past, *lengths, *rotation)
        attended, *_ = graph.ops("GroupQueryAttention", outputs, *inputs, domain=CONTRIB, do_rotary=1, **heads)
        x = graph.op("Add", x, dense(attended, f"{layer}.self_attn.o_proj"))
        normed = norm(x, f"{layer}.post_attention_layernorm")
        gate = graph.op("QuickGelu", dense(normed, f"{layer}.mlp.gate_proj"), domain=CONTRIB, alpha=1.0)  # SiLU
        hidden = graph.op("Mul", gate, dense(normed, f"{layer}.mlp.up_proj"))
        x = graph.op("Add", x, dense(hidden, f"{layer}.mlp.down_proj"))
    last = norm(graph.from_token(x, graph.input("first_scored", np.int64, 1)), "model.norm")
    logits = dense(last, "model.embed_tokens" if config["tie_word_embeddings"] else "lm_head")
    graph.save({"logits": logits} | {name: name for name in kept})
