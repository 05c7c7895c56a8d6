"""An ONNX graph is written as calls: `graph.Add(x, 1.0)` adds a node and names its result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from torch import Tensor

# An operand is the name of a result, or a constant. Only an array keeps its own type.
Operand = str | np.ndarray | Tensor | float | Sequence[float]
Shape = Sequence[int | str]  # a name stands for any size

TABLES = "ai.onnx.ml"  # the domain of `LabelEncoder`
OPSETS, IR_VERSION = {"": 18, TABLES: 3}, 8
LARGE = 4096  # numbers, from which a constant is stored in fp16 if that loses nothing


class Graph:
    def __init__(self, outer: "Graph | None" = None, prefix: str = "v") -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: dict[str, ValueInfoProto] = {}
        self.outputs: list[ValueInfoProto] = []
        self.shapes: list[ValueInfoProto] = []  # of inner results, where a runtime cannot tell
        self.names: Iterator[str] = outer.names if outer else (f"{prefix}{n}" for n in count())

    def __getattr__(self, operator: str) -> Callable[..., Any]:
        def add(*inputs: Operand, outputs: int = 1, **attributes: object) -> str | list[str]:
            names = [next(self.names) for _ in range(outputs)]
            values = [x if isinstance(x, str) else self.constant(x) for x in inputs]
            node = helper.make_node(operator, values, names)
            node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
            self.nodes.append(node)
            return names[0] if outputs == 1 else names

        return add

    def constant(self, value: Operand) -> str:
        array = np.asarray(value.detach() if isinstance(value, Tensor) else value)
        if not isinstance(value, np.ndarray):
            array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        if array.dtype == np.float32 and array.size >= LARGE and _fits_in_half(array):
            return self.Cast(array.astype(np.float16), to=TensorProto.FLOAT)  # once, at loading
        self.constants.append(numpy_helper.from_array(array, next(self.names)))
        return self.constants[-1].name

    def input(self, name: str, type_: int, shape: Shape) -> str:
        self.inputs[name] = helper.make_tensor_value_info(name, type_, shape)
        return name

    def output(self, name: str, x: str, type_: int, shape: Shape) -> None:
        self.rename(x, name)
        self.outputs.append(helper.make_tensor_value_info(name, type_, shape))

    def rename(self, x: str, name: str) -> None:
        self.nodes.append(helper.make_node("Identity", [x], [name]))

    def look_up(self, x: str, table: Mapping[str, int] | Mapping[int, int], default: int) -> str:
        """Replace each string or integer by its value in a table, which must not be empty."""
        keys = "keys_strings" if isinstance(next(iter(table)), str) else "keys_int64s"
        columns = {keys: list(table), "values_int64s": list(table.values())}
        result = self.LabelEncoder(x, default_int64=default, **columns)
        self.nodes[-1].domain = TABLES
        return result

    def scan(self, step: Callable[..., Sequence[str]], state: list[str], steps: list[str]) -> str:
        """Stack what `step(graph, *state, *rows)` returns after the new state, over axis 0."""
        body = Graph(self)
        inputs = [next(self.names) for _ in state + steps]
        outputs = [body.Identity(value) for value in step(body, *inputs)]
        body.inputs = {name: helper.make_empty_tensor_value_info(name) for name in inputs}
        body.outputs = [helper.make_empty_tensor_value_info(name) for name in outputs]
        return self.Scan(
            *state, *steps, body=body.proto(), num_scan_inputs=len(steps), outputs=len(outputs)
        )[-1]

    def include(self, other: GraphProto) -> None:
        """Add a graph whose inputs are results of this one, under the same names."""
        self.nodes += other.node
        self.constants += other.initializer
        self.shapes += other.input

    def proto(self) -> GraphProto:
        name, inputs = next(self.names), list(self.inputs.values())
        return helper.make_graph(
            self.nodes, name, inputs, self.outputs, self.constants, value_info=self.shapes
        )


def _fits_in_half(array: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(array.astype(np.float16), array)


def save_graph(graph: GraphProto, file: Path) -> None:
    used = sorted({node.domain for node in graph.node})
    opsets = [helper.make_opsetid(domain, OPSETS[domain]) for domain in used]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
    onnx.save(model, file, format="protobuf")
