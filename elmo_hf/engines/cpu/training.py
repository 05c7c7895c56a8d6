"""Run the biLM with gradients: packed, and with a hand-written backward through each LSTM.

Autograd would form each weight's gradient at every step. Here it is one product over all steps,
and the gate arithmetic runs in place.
"""

import math
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from elmo_hf.engines.packing import HalfLayer, Packing, join, take_rows
from elmo_hf.engines.torch_internals import is_batched
from elmo_hf.model.bilm import BACKWARD, FORWARD, BiLm, BiLmOutput, ElmoState, Sentences
from elmo_hf.model.lstm import Lstm
from elmo_hf.model.padding import leading
from elmo_hf.model.tracing import is_traced

from .words import encode_words, pool_by_products, read_characters

WEIGHTS = ["input.weight", "input.bias", "recurrent.weight", "projection.weight"]

aten = torch.ops.aten


class Training:
    def __init__(self, bilm: BiLm) -> None:
        self.bilm = bilm

    def encode_words(self, ids: Tensor) -> Tensor:
        encoder, linear = self.bilm.word_encoder, nn.Module.__call__
        spell = partial(read_characters, encoder, pool_by_products, linear)
        return encode_words(encoder, ids, spell if encoder.reads_characters else None, linear, map)

    def read_sentences(
        self, sentences: Sentences, state: ElmoState | None, dropout: float
    ) -> BiLmOutput:
        stacks = [self.bilm.stack(FORWARD), self.bilm.stack(BACKWARD)]
        if state is not None or not all(_has_usual_weights(x) for stack in stacks for x in stack):
            return self.bilm.read_sentences(sentences, state, dropout)
        packing = Packing(sentences.lengths, sentences.rows.shape[1], sentences.closed)
        forward = self._read(sentences, packing, FORWARD, dropout)
        backward = self._read(sentences, packing, BACKWARD, dropout)
        return BiLmOutput(join(forward, backward), None)

    def _read(
        self, sentences: Sentences, packing: Packing, direction: int, dropout: float
    ) -> list[HalfLayer]:
        output_rows = packing.unpack(direction)
        layers = [HalfLayer(sentences.vectors, sentences.rows.numpy())]
        for depth, lstm in enumerate(self.bilm.stack(direction)):
            below = layers[-1].table
            if depth == 0:  # the table has a row for each distinct word
                x = F.dropout(below, dropout)
                rows = torch.from_numpy(packing.pack(direction, sentences.rows))
            else:
                x, rows = _drop_out(below, packing, dropout), None
            weights = map(lstm.get_parameter, WEIGHTS)
            output = Recurrence.apply(lstm, packing.sizes, rows, x, *weights)
            if depth > 0 and self.bilm.skip_connections:
                output = output + below
            layers.append(HalfLayer(output, output_rows))
        return layers


class Recurrence(torch.autograd.Function):
    """Run an LSTM from zeros over the packed rows `x` or `x[index]`, and give (packed, size)."""

    @staticmethod
    def forward(
        ctx: Any, lstm: Lstm, sizes: list[int], index: Tensor | None, x: Tensor, *weights: Tensor
    ) -> Tensor:
        input_weight, bias, recurrent, projection = weights
        limits = lstm.cell_clip or math.inf, lstm.projection_clip or math.inf
        cell_range, hidden_range = ((-limit, limit) for limit in limits)
        gates = _rows(F.linear(x, input_weight, bias), index)  # (packed, 4 * cell_size)
        cells, squashed, gated = (x.new_empty(len(gates), lstm.cell_size) for _ in range(3))
        hiddens, previous = (x.new_empty(len(gates), lstm.size) for _ in range(2))
        hidden, cell = (x.new_zeros(sizes[0], n) for n in (lstm.size, lstm.cell_size))

        for now, count in _steps(sizes):
            previous[now] = hidden[:count]
            gates[now].addmm_(previous[now], recurrent.T)
            write, candidate, forget, read = gates[now].chunk(4, dim=1)
            # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh.
            candidate.mul_(2)
            forget.add_(1)
            gates[now].sigmoid_()
            candidate.mul_(2).sub_(1)
            cell = torch.mul(forget, cell[:count], out=cells[now])
            cell.addcmul_(write, candidate).clamp_(*cell_range)
            torch.add(cell, cell, out=squashed[now]).sigmoid_().mul_(2).sub_(1)
            torch.mul(read, squashed[now], out=gated[now])
            hidden = torch.mm(gated[now], projection.T, out=hiddens[now]).clamp_(*hidden_range)

        ctx.save_for_backward(gates, cells, squashed, gated, hiddens, previous, x, *weights)
        ctx.settings = lstm, sizes, index, cell_range, hidden_range
        return hiddens

    @staticmethod
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        gates, cells, squashed, gated, hiddens, previous, *inputs = ctx.saved_tensors
        lstm, sizes, index, cell_range, hidden_range = ctx.settings
        if torch.is_grad_enabled() or is_batched(d_outputs) or is_traced(d_outputs):
            return None, None, None, *_plain_gradients(lstm, sizes, index, inputs, d_outputs)
        x, input_weight, _, recurrent, projection = inputs
        d_gates, d_hiddens = torch.empty_like(gates), d_outputs.contiguous().clone()
        d_next_cell, steps = cells[:0], _steps(sizes)

        for time, (now, count) in reversed(list(enumerate(steps))):
            write, candidate, forget, read = gates[now].chunk(4, dim=1)
            d_write, d_candidate, d_forget, d_read = d_gates[now].chunk(4, dim=1)
            d_hiddens[now] = aten.hardtanh_backward(d_hiddens[now], hiddens[now], *hidden_range)
            d_gated = d_hiddens[now] @ projection
            d_cell = aten.tanh_backward(d_gated * read, squashed[now])
            d_cell[: len(d_next_cell)] += d_next_cell
            d_cell = aten.hardtanh_backward(d_cell, cells[now], *cell_range)

            aten.sigmoid_backward(d_gated.mul_(squashed[now]), read, grad_input=d_read)
            aten.sigmoid_backward(d_cell * candidate, write, grad_input=d_write)
            aten.tanh_backward(d_cell * write, candidate, grad_input=d_candidate)
            if time == 0:
                d_forget.zero_()
            else:
                before = steps[time - 1][0]
                aten.sigmoid_backward(d_cell * cells[before][:count], forget, grad_input=d_forget)
                d_hiddens[before][:count].addmm_(d_gates[now], recurrent)
                d_next_cell = d_cell.mul_(forget)

        d_input = d_gates
        if index is not None:
            d_input = d_gates.new_zeros(len(x), gates.shape[1]).index_add_(0, index, d_gates)
        d_weights = d_input.T @ x, d_input.sum(0), d_gates.T @ previous, d_hiddens.T @ gated
        return None, None, None, d_input @ input_weight, *d_weights


def _has_usual_weights(lstm: Lstm) -> bool:
    """Tell whether an LSTM has just the weights that `Recurrence` takes, with a projection."""
    return {name for name, _ in lstm.named_parameters()} == set(WEIGHTS)


def _plain_gradients(
    lstm: nn.Module, sizes: list[int], index: Tensor | None, inputs: list[Tensor], d_outputs: Tensor
) -> list[Tensor | None]:
    """Go back through the plain LSTM, for a backward pass that is differentiated or batched."""
    running = leading(torch.tensor(sizes), sizes[0])  # (steps, batch)
    create_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # With views, a weight that also shaped `x` gets only this layer's share of its gradient.
        inputs = [y.view_as(y) for y in inputs]
        x, *weights = inputs
        padded = x.new_zeros(*running.shape, x.shape[1]).index_put((running,), _rows(x, index))
        arguments = padded.transpose(0, 1), running.sum(0)
        outputs, *_ = functional_call(lstm, dict(zip(WEIGHTS, weights, strict=True)), arguments)
        packed = outputs.transpose(0, 1)[running]
        wanted = [y for y in inputs if y.requires_grad]
        found = iter(torch.autograd.grad(packed, wanted, d_outputs, create_graph=create_graph))
    return [next(found) if y.requires_grad else None for y in inputs]


def _drop_out(packed: Tensor, packing: Packing, dropout: float) -> Tensor:
    """Draw the dropout for the padded batch, so that a seed gives the reference's result."""
    if not dropout:
        return packed
    noise = F.dropout(packed.new_ones(math.prod(packing.shape), packed.shape[1]), dropout)
    return packed * take_rows(noise, packing.positions[FORWARD])


def _rows(x: Tensor, index: Tensor | None) -> Tensor:
    return x if index is None else x.index_select(0, index)


def _steps(sizes: list[int]) -> list[tuple[slice, int]]:
    """Return the packed rows of each step, and their number."""
    return [(slice(end - n, end), n) for end, n in zip(accumulate(sizes), sizes, strict=True)]
