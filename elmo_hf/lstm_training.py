"""`Lstm.step` from a zero state with a hand-written backward: the fast path for CPU training.

Autograd would form each weight's gradient at every step. Here it is one product over all steps,
and the gate arithmetic runs in place.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

aten = torch.ops.aten


class TrainingRecurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        input_gates: Tensor,  # (distinct inputs, 4 * cell_size)
        index: Tensor,  # (packed,) into them
        recurrent: Tensor,  # (4 * cell_size, size)
        projection: Tensor,  # (size, cell_size)
        batch_sizes: list[int],
        cell_clip: float | None,
        projection_clip: float | None,
    ) -> Tensor:
        cell_clip, projection_clip = cell_clip or math.inf, projection_clip or math.inf
        rows, (size, cell_size) = len(index), projection.shape
        gates = input_gates.index_select(0, index)
        cells, squashed, gated = (input_gates.new_empty(rows, cell_size) for _ in range(3))
        hiddens, previous = (input_gates.new_empty(rows, size) for _ in range(2))
        hidden, cell = (input_gates.new_zeros(batch_sizes[0], n) for n in (size, cell_size))

        for now, count in _steps(batch_sizes):
            previous[now] = hidden[:count]
            gates[now].addmm_(previous[now], recurrent.T)
            write, candidate, forget, read = gates[now].chunk(4, dim=1)
            # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh.
            candidate.mul_(2)
            forget.add_(1)
            gates[now].sigmoid_()
            candidate.mul_(2).sub_(1)
            cell = torch.mul(forget, cell[:count], out=cells[now])
            cell.addcmul_(write, candidate).clamp_(-cell_clip, cell_clip)
            torch.add(cell, cell, out=squashed[now]).sigmoid_().mul_(2).sub_(1)
            torch.mul(read, squashed[now], out=gated[now])
            hidden = torch.mm(gated[now], projection.T, out=hiddens[now])
            hidden.clamp_(-projection_clip, projection_clip)

        ctx.save_for_backward(
            index, recurrent, projection, gates, cells, squashed, gated, hiddens, previous
        )
        ctx.settings = len(input_gates), batch_sizes, cell_clip, projection_clip
        return hiddens

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        index, recurrent, projection, *activations = ctx.saved_tensors
        gates, cells, squashed, gated, hiddens, previous = activations
        inputs, batch_sizes, cell_clip, projection_clip = ctx.settings
        d_gates, d_hiddens = torch.empty_like(gates), d_outputs.contiguous().clone()
        d_next_cell = cells[:0]
        steps = _steps(batch_sizes)

        for time, (now, count) in reversed(list(enumerate(steps))):
            write, candidate, forget, read = gates[now].chunk(4, dim=1)
            d_write, d_candidate, d_forget, d_read = d_gates[now].chunk(4, dim=1)
            d_hiddens[now] = _through_clip(d_hiddens[now], hiddens[now], projection_clip)
            d_gated = d_hiddens[now] @ projection
            d_cell = aten.tanh_backward(d_gated * read, squashed[now])
            d_cell[: len(d_next_cell)] += d_next_cell
            d_cell = _through_clip(d_cell, cells[now], cell_clip)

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

        if inputs < len(index) or not index.equal(torch.arange(inputs)):
            d_inputs = d_gates.new_zeros(inputs, gates.shape[1]).index_add_(0, index, d_gates)
        else:
            d_inputs = d_gates
        return d_inputs, None, d_gates.T @ previous, d_hiddens.T @ gated, None, None, None


def _steps(batch_sizes: list[int]) -> list[tuple[slice, int]]:
    """The packed rows of each step, and their number."""
    steps, start = [], 0
    for count in batch_sizes:
        steps.append((slice(start, start + count), count))
        start += count
    return steps


def _through_clip(gradient: Tensor, clipped: Tensor, limit: float) -> Tensor:
    return aten.hardtanh_backward(gradient, clipped, -limit, limit)
