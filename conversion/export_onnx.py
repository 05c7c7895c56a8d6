"""An encoder or a tagger as an ONNX graph, for any batch size and length.

torch's exporters unroll the loop over words, so the graph is written here. Inside it, sentences are
padded on the right, and tensors are (words, batch, width).
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from elmo_hf import ElmoForTokenClassification, ElmoModel, crf
from elmo_hf.characters import FILL, spell_boundaries
from elmo_hf.files.atomic import staged
from elmo_hf.loading import load_config, load_model
from elmo_hf.scalar_mix import EPSILON

try:
    import onnx

    from .onnx_graph import Graph
except ImportError as error:
    raise ValueError('exporting needs onnx: pip install "elmo-hf[onnx]"') from error

OPSET, IR_VERSION = 18, 8


def export_onnx(name: str | Path, out: Path) -> None:
    saved_as = load_config(name).architectures or []
    if "ElmoForSequenceClassification" in saved_as:
        raise ValueError(f"{name} classifies sentences: only encoders and taggers are exported")
    is_tagger = ElmoForTokenClassification.__name__ in saved_as
    model: Any = load_model(ElmoForTokenClassification if is_tagger else ElmoModel, name)[0]
    if is_tagger and model.config.type_vocab_size:
        raise ValueError(f"{name} reads token_type_ids, which the export has no input for")
    writer = _Writer(model.config)
    outputs = writer.tagger(model) if is_tagger else writer.encoder(model)
    opsets = [onnx.helper.make_opsetid("", OPSET)]
    proto = onnx.helper.make_model(
        writer.finish(outputs), opset_imports=opsets, ir_version=IR_VERSION
    )
    with staged(out) as partial:
        onnx.save(proto, partial, format="protobuf")


class _Writer:
    def __init__(self, config: Any) -> None:
        self.config, self.g, self.inputs = config, Graph(), dict[str, list[Any]]()
        g, width = self.g, config.max_characters_per_token
        first = g.Gather(self.padded("char_ids", [width]), 0, axis=2)
        self.mask = g.Cast(g.Greater(first, 0), to=onnx.TensorProto.INT64)  # (words, batch)
        self.lengths = g.ReduceSum(self.mask, [0], keepdims=0)
        # Ties keep their order, so this brings each sentence's words to the front.
        _, self.order = g.TopK(self.mask, g.Shape(self.mask, end=1), axis=0, outputs=2)
        self.char_ids = self.input("char_ids", [width])

    def padded(self, name: str, shape: list[Any]) -> str:
        """An input, with one more word of padding so that no axis is empty."""
        self.inputs[name] = ["batch", "words", *shape]
        ids = name if shape else self.g.Unsqueeze(name, [2])
        return self.g.Pad(self.g.Transpose(ids, perm=[1, 0, 2]), [0, 0, 0, 1, 0, 0])

    def input(self, name: str, shape: list[Any]) -> str:
        return self.reorder(self.padded(name, shape), self.order)

    def finish(self, outputs: dict[str, tuple[str, int]]) -> Any:
        """Put each word back where the input had it."""
        g, value, types = self.g, onnx.helper.make_tensor_value_info, onnx.TensorProto
        places = g.Max(g.Sub(g.CumSum(self.mask, 0), 1), 0)
        present = g.Cast(g.Unsqueeze(self.mask, [2]), to=types.BOOL)
        for name, (x, _) in outputs.items():
            placed = g.Slice(g.Where(present, self.reorder(x, places), 0.0), [0], [-1])
            g.nodes.append(onnx.helper.make_node("Transpose", [placed], [name], perm=[1, 0, 2]))
        return g.proto(
            [value(name, types.INT64, shape) for name, shape in self.inputs.items()],
            [value(name, types.FLOAT, ["batch", "words", n]) for name, (_, n) in outputs.items()],
        )

    def reorder(self, x: str, order: str) -> str:
        g = self.g
        return g.GatherElements(x, g.Expand(g.Unsqueeze(order, [2]), g.Shape(x)), axis=0)

    def times(self, x: str) -> str:
        """(words, 1): 0, 1, 2 and so on."""
        return self.g.Unsqueeze(self.g.Range(0, self.g.Gather(self.g.Shape(x), 0), 1), [1])

    def reverse(self, x: str, lengths: str) -> str:
        g = self.g
        return self.reorder(x, g.Mod(g.Sub(g.Sub(lengths, 1), self.times(x)), g.Shape(x, end=1)))

    def zeros(self, size: int) -> str:
        return self.g.Expand(0.0, self.g.Concat(self.g.Shape(self.lengths), [size], axis=0))

    def encoder(self, model: ElmoModel) -> dict[str, tuple[str, int]]:
        layers = self.bilm(model.bilm)
        named = {"last_hidden_state": self.mix(model.scalar_mix, layers)}
        named |= {f"layer_{index}": layer for index, layer in enumerate(layers)}
        size = self.config.hidden_size
        return {name: (self.g.Slice(x, [1], [-1]), size) for name, x in named.items()}

    def bilm(self, bilm: Any) -> list[str]:
        """The layers, with both boundaries."""
        g, ids, config = self.g, self.char_ids, self.config
        marks = torch.tensor(spell_boundaries(config.max_characters_per_token))
        if bilm.word_encoder.words:
            ids = g.Concat(self.input("vocab_ids", []), ids, axis=2)
            marks = torch.cat([torch.tensor(bilm.boundary_ids), marks], dim=1)
        ids, lengths = g.Pad(ids, [1, 0, 0, 1, 0, 0]), g.Add(self.lengths, 2)
        for mark, time in zip(marks, [0, g.Sub(lengths, 1)], strict=True):
            ids = g.Where(g.Unsqueeze(g.Equal(self.times(ids), time), [2]), mark, ids)
        distinct, _, index, _ = g.Unique(g.Flatten(ids, axis=2), axis=0, outputs=4)
        index = g.Reshape(index, g.Shape(ids, end=2))
        encoded = self.word_encoder(bilm.word_encoder, distinct)

        backwards = g.Squeeze(self.reverse(g.Unsqueeze(index, [2]), lengths), [2])
        halves = []
        for stack, rows in [(bilm.forward_layers, index), (bilm.backward_layers, backwards)]:
            outputs = [self.lstm(stack[0], g.Gather(_linear(g, stack[0].input, encoded), rows))]
            for lstm in stack[1:]:
                output = self.lstm(lstm, _linear(g, lstm.input, outputs[-1]))
                outputs.append(g.Add(output, outputs[-1]) if config.skip_connections else output)
            halves.append(outputs)
        pairs = [(x, self.reverse(y, lengths)) for x, y in zip(*halves, strict=True)]
        return [g.Concat(*pair, axis=2) for pair in [[g.Gather(encoded, index)] * 2, *pairs]]

    def word_encoder(self, encoder: Any, ids: str) -> str:
        g, parts = self.g, []
        if encoder.words:
            parts.append(g.Gather(encoder.words.weight, g.Gather(ids, 0, axis=1)))
            ids = g.Slice(ids, [1], [2**31], [1])
        if encoder.reads_characters:
            x = g.Transpose(g.Gather(encoder.characters.weight, ids), perm=[0, 2, 1])
            windows = (g.Conv(x, layer.weight, layer.bias) for layer in encoder.convolutions)
            x = g.Concat(*(g.ReduceMax(y, [2], keepdims=0) for y in windows), axis=1)
            x = g.Relu(x) if self.config.activation == "relu" else g.Tanh(x)
            for highway in encoder.highways:
                gate = g.Sigmoid(_linear(g, highway.gate, x))
                x = g.Add(x, g.Mul(gate, g.Sub(g.Relu(_linear(g, highway.transform, x)), x)))
            parts.append(x)
        return _linear(g, encoder.projection, g.Concat(*parts, axis=1))

    def lstm(self, lstm: Any, input_gates: str) -> str:
        def step(g: Graph, hidden: str, cell: str, gates: str) -> list[str]:
            gates = g.Add(gates, _linear(g, lstm.recurrent, hidden))
            write, candidate, forget, read = g.Split(gates, axis=1, num_outputs=4, outputs=4)
            kept = g.Mul(g.Sigmoid(g.Add(forget, 1.0)), cell)
            cell = _clip(g, g.Add(kept, g.Mul(g.Sigmoid(write), g.Tanh(candidate))), lstm.cell_clip)
            hidden = _linear(g, lstm.projection, g.Mul(g.Sigmoid(read), g.Tanh(cell)))
            hidden = _clip(g, hidden, lstm.projection_clip)
            return [hidden, cell, hidden]

        return self.g.scan(step, [self.zeros(lstm.size), self.zeros(lstm.cell_size)], [input_gates])

    def mix(self, mix: Any, layers: list[str]) -> str:
        g = self.g
        if mix.layer_norm:
            inside = g.Less(self.times(layers[0]), g.Add(self.lengths, 2))
            inside = g.Unsqueeze(g.Cast(inside, to=onnx.TensorProto.FLOAT), [2])

            def mean(x: str) -> str:
                total = g.ReduceSum(g.ReduceMean(g.Mul(x, inside), [2]), [0])
                return g.Div(total, g.ReduceSum(inside, [0]))

            centred = [g.Sub(x, mean(x)) for x in layers]
            layers = [g.Div(x, g.Sqrt(g.Add(mean(g.Mul(x, x)), EPSILON))) for x in centred]
        shares = mix.gamma * mix.shares()
        return g.Sum(*(g.Mul(x, share) for x, share in zip(layers, shares, strict=True)))

    def tagger(self, model: Any) -> dict[str, tuple[str, int]]:
        g, task, config, parts = self.g, model.task_encoder, self.config, []
        if config.use_elmo:
            mixed = self.mix(model.elmo.scalar_mix, self.bilm(model.elmo.bilm))
            parts.append(g.Slice(mixed, [1], [-1]))
        features = (
            self.input("feature_ids", ["features"]) if task.words or task.own_alphabet else ""
        )
        if task.own_alphabet:
            parts.append(self.characters(task.characters, g.Slice(features, [1], [2**31], [2])))
        elif task.characters:
            spelled = g.Where(g.Equal(self.char_ids, FILL), 0, self.char_ids)
            parts.append(self.characters(task.characters, spelled))
        if task.words:
            parts.append(g.Gather(task.words.weight, g.Gather(features, 0, axis=2)))
        x = g.Concat(*parts, axis=2)
        for layer in task.lstms:
            backward = self.plain_lstm(layer.backward_lstm, self.reverse(x, self.lengths))
            forward = self.plain_lstm(layer.forward_lstm, x)
            x = g.Concat(forward, self.reverse(backward, self.lengths), axis=2)
        x = _linear(g, model.classifier, x)
        if model.crf:
            x = self.decode(model.crf.constrained(config.constraining_labels), x)
        return {"logits": (x, config.num_labels)}

    def characters(self, features: Any, ids: str) -> str:
        g, maxima = self.g, []
        flat = g.Pad(g.Flatten(ids, axis=2), [0, 0, 0, max(features.widths)])
        x = g.Transpose(g.Gather(features.characters.weight, flat), perm=[0, 2, 1])
        for width, layer in zip(features.widths, features.convolutions, strict=True):
            inside = g.Unsqueeze(g.Greater(g.Slice(flat, [width - 1], [2**31], [1]), 0), [1])
            windows = g.Where(inside, g.Relu(g.Conv(x, layer.weight, layer.bias)), 0.0)
            maxima.append(g.ReduceMax(windows, [2], keepdims=0))
        return g.Reshape(g.Concat(*maxima, axis=1), g.Concat(g.Shape(ids, end=2), [-1], axis=0))

    def plain_lstm(self, lstm: Any, x: str) -> str:
        def gates(weight: Tensor) -> Tensor:
            write, forget, candidate, read = weight.chunk(4)
            return torch.cat([write, read, forget, candidate])[None]

        bias = torch.cat([gates(lstm.bias_ih_l0), gates(lstm.bias_hh_l0)], dim=1)
        weights = gates(lstm.weight_ih_l0), gates(lstm.weight_hh_l0), bias
        return self.g.Squeeze(self.g.LSTM(x, *weights, hidden_size=lstm.hidden_size), [1])

    def decode(self, transitions: Tensor, emissions: str) -> str:
        """As `Crf.decode`."""
        g, size = self.g, len(transitions) - 1

        def sweep(x: str, moves: Tensor) -> str:
            def step(g: Graph, arriving: str, emission: str) -> list[str]:
                score = g.Add(arriving, emission)
                score = g.Sub(score, g.ReduceMax(score, [1]))
                onward = g.Add(g.Unsqueeze(score, [2]), moves[:-1, :-1])
                return [g.ReduceMax(onward, [1], keepdims=0), score]

            return g.scan(step, [g.Add(self.zeros(size), moves[-1, :-1])], [x])

        def step_back(g: Graph, following: str, score: str) -> list[str]:
            best = g.ArgMax(
                g.Add(score, g.Gather(transitions.T[:, :-1], following)), axis=1, keepdims=0
            )
            return [best, best]

        forward = sweep(emissions, transitions)
        backward = sweep(self.reverse(emissions, self.lengths), transitions.T)
        through = g.Sub(g.Add(forward, self.reverse(backward, self.lengths)), emissions)
        logits = g.Clip(g.Sub(through, g.ReduceMax(through, [2])), crf.LOWEST, -crf.MARGIN)
        edge = g.Expand(size, g.Shape(self.lengths))
        path = g.scan(step_back, [edge], [self.reverse(forward, self.lengths)])
        path = self.reverse(g.Unsqueeze(path, [2]), self.lengths)
        return g.Where(g.Equal(path, list(range(size))), 0.0, logits)


def _linear(g: Graph, layer: nn.Module, x: str) -> str:
    if not isinstance(layer, nn.Linear):
        return x
    product = g.MatMul(x, layer.weight.T)
    return product if layer.bias is None else g.Add(product, layer.bias)


def _clip(g: Graph, x: str, limit: float | None) -> str:
    return x if limit is None else g.Clip(x, -float(limit), float(limit))
