"""This module writes the biLM and its mix as an ONNX graph.

torch's exporters unroll the loop over words, so the graph is written here. Inside it, sentences are
padded on the right, and tensors are (words, batch, width).
"""

from collections.abc import Iterable
from typing import cast

import onnx
import torch
from torch import nn

from elmo_hf.model.bilm import BACKWARD, FORWARD, BiLm
from elmo_hf.model.characters import spell_boundaries
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.layers import Dense
from elmo_hf.model.lstm import Lstm
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.model.scalar_mix import EPSILON, ScalarMix
from elmo_hf.model.word_encoder import Highway, WordEncoder

from .onnx_graph import Graph, Shape

INT64, FLOAT, BOOL = onnx.TensorProto.INT64, onnx.TensorProto.FLOAT, onnx.TensorProto.BOOL


def encoder_graph(model: ElmoModel) -> onnx.GraphProto:
    writer = EncoderWriter(model.config)
    layers = writer.bilm(model.bilm)
    named = {"last_hidden_state": writer.mix(model.scalar_mix, layers)}
    named |= {f"layer_{index}": layer for index, layer in enumerate(layers)}
    without_boundaries = {name: writer.g.Slice(x, [1], [-1]) for name, x in named.items()}
    return writer.finish_words(without_boundaries, model.config.hidden_size)


class EncoderWriter:
    def __init__(self, config: ElmoConfig, pairs: bool = False) -> None:
        """With `pairs`, the batch is doubled: the first texts, and then the second ones."""
        self.config, self.pairs = config, pairs
        self.g = Graph()
        g, width = self.g, config.max_characters_per_token
        is_word = g.Greater(g.Gather(self.padded("char_ids", [width]), 0, axis=2), 0)
        if pairs:
            is_second = g.Equal(g.Squeeze(self.given("token_type_ids", []), [2]), 1)
            is_word = g.And(is_word, g.Concat(g.Not(is_second), is_second, axis=1))
        self.mask = g.Cast(is_word, to=INT64)  # (words, batch)
        self.lengths = g.ReduceSum(self.mask, [0], keepdims=0)
        # Ties keep their order, so this brings each sentence's words to the front.
        _, self.order = g.TopK(self.mask, g.Shape(self.mask, end=1), axis=0, outputs=2)
        self.char_ids = self.input("char_ids", [width])

    def given(self, name: str, shape: Shape) -> str:
        """Declare an input, and add one more word of padding so that no axis is empty."""
        self.g.input(name, INT64, ["batch", "words", *shape])
        ids = name if shape else self.g.Unsqueeze(name, [2])
        return self.g.Pad(self.g.Transpose(ids, perm=[1, 0, 2]), [0, 0, 0, 1, 0, 0])

    def padded(self, name: str, shape: Shape) -> str:
        ids = self.given(name, shape)
        return self.g.Concat(ids, ids, axis=1) if self.pairs else ids

    def input(self, name: str, shape: Shape) -> str:
        return self.reorder(self.padded(name, shape), self.order)

    def finish_words(self, outputs: dict[str, str], size: int) -> onnx.GraphProto:
        """End the graph with outputs for each word, put back where the input had that word."""
        g = self.g
        places = g.Max(g.Sub(g.CumSum(self.mask, 0), 1), 0)
        present = g.Cast(g.Unsqueeze(self.mask, [2]), to=BOOL)
        placed = {
            name: g.Slice(g.Where(present, self.reorder(x, places), 0.0), [0], [-1])
            for name, x in outputs.items()
        }
        by_batch = {name: g.Transpose(x, perm=[1, 0, 2]) for name, x in placed.items()}
        return self.finish(by_batch, ["batch", "words", size])

    def finish(self, outputs: dict[str, str], shape: Shape) -> onnx.GraphProto:
        for name, x in outputs.items():
            self.g.output(name, x, FLOAT, shape)
        return self.g.proto()

    def reorder(self, x: str, order: str) -> str:
        g = self.g
        return g.GatherElements(x, g.Expand(g.Unsqueeze(order, [2]), g.Shape(x)), axis=0)

    def times(self, x: str) -> str:
        """Number the words from 0, as (words, 1)."""
        return self.g.Unsqueeze(self.g.Range(0, self.g.Gather(self.g.Shape(x), 0), 1), [1])

    def reverse(self, x: str, lengths: str) -> str:
        g = self.g
        return self.reorder(x, g.Mod(g.Sub(g.Sub(lengths, 1), self.times(x)), g.Shape(x, end=1)))

    def zeros(self, size: int) -> str:
        return self.g.Expand(0.0, self.g.Concat(self.g.Shape(self.lengths), [size], axis=0))

    def bilm(self, bilm: BiLm) -> list[str]:
        """Write the layers, with both boundaries."""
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
        for stack, rows in [(bilm.stack(FORWARD), index), (bilm.stack(BACKWARD), backwards)]:
            outputs = [self.lstm(stack[0], g.Gather(linear(g, stack[0].input, encoded), rows))]
            for lstm in stack[1:]:
                output = self.lstm(lstm, linear(g, lstm.input, outputs[-1]))
                outputs.append(g.Add(output, outputs[-1]) if config.skip_connections else output)
            halves.append(outputs)
        pairs = [(x, self.reverse(y, lengths)) for x, y in zip(*halves, strict=True)]
        return [g.Concat(*pair, axis=2) for pair in [[g.Gather(encoded, index)] * 2, *pairs]]

    def word_encoder(self, encoder: WordEncoder, ids: str) -> str:
        g, parts = self.g, []
        if encoder.words:
            parts.append(g.Gather(encoder.words.weight, g.Gather(ids, 0, axis=1)))
            ids = g.Slice(ids, [1], [2**31], [1])
        if encoder.reads_characters:
            x = g.Transpose(g.Gather(encoder.characters.weight, ids), perm=[0, 2, 1])
            windows = (g.Conv(x, layer.weight, layer.bias) for layer in encoder.convolutions)
            x = g.Concat(*(g.ReduceMax(y, [2], keepdims=0) for y in windows), axis=1)
            x = g.Relu(x) if self.config.activation == "relu" else g.Tanh(x)
            for highway in cast(Iterable[Highway], encoder.highways):
                gate = g.Sigmoid(linear(g, highway.gate, x))
                x = g.Add(x, g.Mul(gate, g.Sub(g.Relu(linear(g, highway.transform, x)), x)))
            parts.append(x)
        return linear(g, encoder.projection, g.Concat(*parts, axis=1))

    def lstm(self, lstm: Lstm, input_gates: str) -> str:
        def step(g: Graph, hidden: str, cell: str, gates: str) -> list[str]:
            gates = g.Add(gates, linear(g, lstm.recurrent, hidden))
            write, candidate, forget, read = g.Split(gates, axis=1, num_outputs=4, outputs=4)
            kept = g.Mul(g.Sigmoid(g.Add(forget, 1.0)), cell)
            cell = _clip(g, g.Add(kept, g.Mul(g.Sigmoid(write), g.Tanh(candidate))), lstm.cell_clip)
            hidden = linear(g, lstm.projection, g.Mul(g.Sigmoid(read), g.Tanh(cell)))
            hidden = _clip(g, hidden, lstm.projection_clip)
            return [hidden, cell, hidden]

        return self.g.scan(step, [self.zeros(lstm.size), self.zeros(lstm.cell_size)], [input_gates])

    def mix(self, mix: ScalarMix, layers: list[str]) -> str:
        g = self.g
        if mix.layer_norm:
            inside = g.Less(self.times(layers[0]), g.Add(self.lengths, 2))
            inside = g.Unsqueeze(g.Cast(inside, to=FLOAT), [2])

            def mean(x: str) -> str:
                total = g.ReduceSum(g.ReduceMean(g.Mul(x, inside), [2]), [0])
                return g.Div(total, g.ReduceSum(inside, [0]))

            centred = [g.Sub(x, mean(x)) for x in layers]
            layers = [g.Div(x, g.Sqrt(g.Add(mean(g.Mul(x, x)), EPSILON))) for x in centred]
        shares = mix.scale() * mix.shares()
        return g.Sum(*(g.Mul(x, share) for x, share in zip(layers, shares, strict=True)))


def linear(g: Graph, layer: nn.Module, x: str) -> str:
    if not isinstance(layer, nn.Linear | Dense):  # an absent projection
        return x
    product = g.MatMul(x, layer.weight.T)
    return product if layer.bias is None else g.Add(product, layer.bias)


def _clip(g: Graph, x: str, limit: float | None) -> str:
    return x if limit is None else g.Clip(x, -float(limit), float(limit))
