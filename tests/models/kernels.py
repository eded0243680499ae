"""How far each int8 product is from float32. As a module it prints that, so that it can run on an emulated CPU."""

import json
import sys
from pathlib import Path

import numpy as np

from rag_chat.models.graphs.builder import Graph
from rag_chat.models.runtime import load_graph


def products(folder):
    """Half of the weights and one of the inputs are the worst for 16-bit sums: all at their largest."""
    random = np.random.default_rng(0)
    weight = np.concatenate([random.normal(size=(32, 256)), np.ones((32, 256))]).astype(np.float32)
    graph = Graph(folder / "model.onnx")
    x = graph.input("x", np.float32, 1, "tokens", 256)
    text, (token,) = graph.by_text(x, weight, np.zeros(64, np.float32)), graph.by_token(x, weight)
    graph.save({"text": text, "token": token, "block": graph.by_block(x, weight)})
    session, errors = load_graph(folder), []
    for shape in ((1, 1, 256), (1, 9, 256)):
        for values in (random.normal(size=shape).astype(np.float32), np.ones(shape, np.float32)):
            expected = np.einsum("bti,oi->bto", values, weight)
            found = session.run(None, {"x": values})
            errors += [float(np.linalg.norm(actual - expected) / np.linalg.norm(expected)) for actual in found]
    return errors


if __name__ == "__main__":
    json.dump(products(Path(sys.argv[1])), sys.stdout)
