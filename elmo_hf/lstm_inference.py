"""`Lstm.step` over a whole sequence, in place: the fast path for CPU inference."""

from collections.abc import Iterator

import torch
from torch import Tensor

from .buffers import buffer
from .packing import Steps
from .products import Product

# A Python number would be made into a tensor at every use, which one sentence by itself notices.
HALF, ONE, TWO = torch.tensor([0.5, 1, 2], dtype=torch.float32, device="cpu")


def run_in_place(
    recurrent: Product,
    projection: Product,
    cell_clip: float | None,
    projection_clip: float | None,
    input_gates: Iterator[Tensor],
    steps: Steps,
    hidden: Tensor,
    first_cell: Tensor,
) -> tuple[Tensor, Tensor]:
    """The outputs, (packed, size); and unless rows are shared, the cell in which each ends."""
    outputs = buffer(sum(steps.sizes), hidden.shape[1])
    cells, spares = (buffer(max(steps.sizes), first_cell.shape[1]) for _ in range(2))
    cells[: len(first_cell)] = first_cell
    rows = {size: (cells[:size], spares[:size]) for size in set(steps.sizes)}
    for time, output in enumerate(outputs.split(steps.sizes)):
        gates, (cell, spare) = next(input_gates), rows[steps.sizes[time]]
        if time < len(steps.parents):
            cell.copy_(torch.index_select(cells, 0, steps.parents[time], out=spare))
        if time or hidden.any():
            recurrent(steps.before(time, hidden), gates, add=True)
        write, candidate, forget, read = gates.chunk(4, dim=1)
        # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh.
        candidate.mul_(TWO)
        forget.add_(ONE)
        gates.sigmoid_()
        cell.mul_(forget).addcmul_(write, candidate, value=2).sub_(write)
        if cell_clip is not None:
            cell.clamp_(-cell_clip, cell_clip)
        halved = torch.add(cell, cell, out=spare).sigmoid_().sub_(HALF).mul_(read)
        hidden = projection(halved, output).mul_(TWO)
        if projection_clip is not None:
            hidden.clamp_(-projection_clip, projection_clip)
    return outputs, cells
