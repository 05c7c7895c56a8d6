"""An ONNX graph is written as calls: `graph.Add(x, 1.0)` adds a node and names its result."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper
from torch import Tensor

Operand = str | Tensor | float | Sequence[float]  # the name of a result, or a constant


class Graph:
    def __init__(self, outer: "Graph | None" = None) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.names: Iterator[str] = outer.names if outer else (f"v{n}" for n in count())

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
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(array, next(self.names)))
        return self.constants[-1].name

    def scan(self, step: Callable[..., Sequence[str]], state: list[str], steps: list[str]) -> str:
        """Stack what `step(graph, *state, *rows)` returns after the new state, over axis 0."""
        body = Graph(self)
        inputs = [next(self.names) for _ in state + steps]
        outputs = [body.Identity(value) for value in step(body, *inputs)]
        ends = ([helper.make_empty_tensor_value_info(x) for x in xs] for xs in (inputs, outputs))
        proto = body.proto(*ends)
        return self.Scan(
            *state, *steps, body=proto, num_scan_inputs=len(steps), outputs=len(outputs)
        )[-1]

    def proto(self, inputs: list[ValueInfoProto], outputs: list[ValueInfoProto]) -> GraphProto:
        return helper.make_graph(self.nodes, next(self.names), inputs, outputs, self.constants)
