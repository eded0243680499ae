"""A small way to write ONNX graphs, and the three forms of int8 matrix product."""

import json
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx  # also teaches numpy bfloat16
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from safetensors import safe_open

Value = str | NDArray[Any] | np.generic  # a node's output, or a constant
Floats = NDArray[np.float32]

CONTRIB = "com.microsoft"
INLINE_BYTES = 1024  # shapes and scalars must be in the graph itself
ALIGNMENT = 65536  # so that the runtime can map a matrix, on Windows too
# A CPU without VNNI adds pairs of products in 16 bits. With weights this small they cannot overflow.
MAX_WEIGHT = 64


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_text("utf-8"))
        self._path = folder / "model.safetensors"

    def __call__(self, *names: str) -> Floats:
        """These tensors, joined. The file is opened each time, or every page that was read would stay in memory."""
        with safe_open(self._path, "np") as file:
            return np.concatenate([file.get_tensor(name).astype(np.float32) for name in names])


class Graph:
    """Weights go to the disk as they are added, so converting takes little memory."""

    def __init__(self, path: Path) -> None:
        self._path, self._data = path, path.with_suffix(".bin")
        self._names = map("_{}".format, count())
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, kind: type[np.generic], *shape: int | str) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape))
        return name

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        return self.ops(kind, [next(self._names)], *inputs, **attributes)[0]

    def ops(self, kind: str, outputs: int | Sequence[str], *inputs: Value, **attributes: Any) -> Sequence[str]:
        """A node with several outputs, given by number or by name."""
        names = [next(self._names) for _ in range(outputs)] if isinstance(outputs, int) else outputs
        given = [value if isinstance(value, str) else self._constant(np.asarray(value)) for value in inputs]
        self._nodes.append(helper.make_node(kind, given, names, **attributes))
        return names

    def look_up(self, table: Floats, ids: str) -> str:
        return self.op("Cast", self.op("Gather", table.astype(np.float16), ids), to=onnx.TensorProto.FLOAT)

    def rms_norm(self, x: str, weight: Floats, epsilon: float) -> str:
        return self.op("SimplifiedLayerNormalization", x, weight, axis=-1, epsilon=epsilon)

    def from_token(self, x: str, start: Value, stop: int = 2**31) -> str:
        return self.op("Slice", x, start, np.array([stop]), np.array([1]))

    def by_text(self, x: str, weight: Floats, bias: Floats) -> str:
        """The quickest product: one scale for all of a text. Only for layers whose inputs have no great outliers."""
        return self.op("DynamicQuantizeMatMul", x, *_by_column(weight), "", bias, domain=CONTRIB)

    def by_token(self, x: str, *weights: Floats) -> list[str]:
        """A scale for each token, and the product with each matrix."""
        peak = self.op("ReduceMax", self.op("Abs", x), np.array([-1]))
        scale = self.op("Mul", self.op("Max", peak, np.float32(1e-9)), np.float32(1 / 127))
        one, zero = np.float32(1), np.uint8(128)
        steps = self.op("QuantizeLinear", self.op("Div", x, scale), one, zero)
        products = (
            self.op("MatMulIntegerToFloat", steps, matrix, one, scales, zero, domain=CONTRIB)
            for matrix, scales in map(_by_column, weights)
        )
        return [self.op("Mul", product, scale) for product in products]

    def by_block(self, x: str, weight: Floats) -> str:
        """A scale for each block of channels. Some of a decoder's are 5,000 times the rest, and spoil only their block.

        It is as quick as the others for a few tokens, and half as quick for many.
        """
        outputs, inputs = weight.shape
        size = 128 if inputs % 128 == 0 else 64
        blocks = weight.reshape(outputs, -1, size)
        scales = np.abs(blocks).max(axis=2, keepdims=True).clip(min=1e-12) / 127
        steps = (np.rint(blocks / scales) + 128).astype(np.uint8)
        shape = {"K": inputs, "N": outputs, "bits": 8, "block_size": size}
        return self.op("MatMulNBits", x, steps, scales[..., 0], domain=CONTRIB, accuracy_level=4, **shape)

    def save(self, outputs: Mapping[str, str]) -> None:
        """`outputs` gives the public name of each result."""
        for name, value in outputs.items():
            if name != value:
                self.ops("Identity", [name], value)
        results = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self._nodes, self._path.stem, self._inputs, results, self._constants)
        versions = [helper.make_opsetid("", 21), helper.make_opsetid(CONTRIB, 1)]
        self._path.write_bytes(helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString())

    def _constant(self, array: NDArray[Any]) -> str:
        name = next(self._names)
        if array.nbytes <= INLINE_BYTES:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        with self._data.open("ab") as file:
            file.write(bytes(-file.tell() % ALIGNMENT))
            place = {"location": self._data.name, "offset": file.tell(), "length": array.nbytes}
            file.write(array.tobytes())
        self._constants.append(
            onnx.TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=onnx.TensorProto.EXTERNAL,
                external_data=[onnx.StringStringEntryProto(key=key, value=str(value)) for key, value in place.items()],
            )
        )
        return name


def _by_column(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    scales = np.abs(weight).max(axis=1).clip(min=1e-12) / MAX_WEIGHT
    return np.rint(weight / scales[:, None]).astype(np.int8).T, scales
