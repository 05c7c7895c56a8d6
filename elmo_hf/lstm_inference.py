"""`Lstm.step` in place: the fast path for CPU inference."""

import torch
from torch import Tensor

from .products import Product

# A Python number would be made into a tensor at every use, which one sentence by itself notices.
HALF, ONE, TWO = torch.tensor([0.5, 1, 2], dtype=torch.float32, device="cpu")


def step_in_place(
    recurrent: Product,
    projection: Product,
    cell_clip: float | None,
    projection_clip: float | None,
    input_gates: Tensor,
    hidden: Tensor,
    cell: Tensor,
) -> tuple[Tensor, Tensor]:
    gates = recurrent(hidden).add_(input_gates)
    write, candidate, forget, read = gates.chunk(4, dim=1)
    # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh.
    candidate.mul_(TWO)
    forget.add_(ONE)
    gates.sigmoid_()
    cell = (forget * cell).addcmul_(write, candidate, value=2).sub_(write)
    if cell_clip is not None:
        cell.clamp_(-cell_clip, cell_clip)
    hidden = projection((cell + cell).sigmoid_().sub_(HALF).mul_(read)).mul_(TWO)
    if projection_clip is not None:
        hidden.clamp_(-projection_clip, projection_clip)
    return hidden, cell
