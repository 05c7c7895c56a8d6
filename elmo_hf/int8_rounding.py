"""Weights as 8-bit levels, with a step for each row. Every kernel is given the same ones."""

import torch
from torch import Tensor
from torch.nn import functional as F

# Without VNNI, products with inputs of up to 255 are summed in 16 bits: by torch in pairs, and by
# us in these fours of each eight. So a four's levels of one sign must not total more than 128.
FOURS = (1, 1, 0, 0, 1, 1, 0, 0), (0, 0, 1, 1, 0, 0, 1, 1)
FOUR_LEVELS = 124  # as rounding may add almost one to each
WEIGHTS_AT_ONCE = 2**18  # which stay in the cache


def rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The levels, and the steps: `weight` is about `levels * steps[:, None]`."""
    parts = weight.split(1 + WEIGHTS_AT_ONCE // weight.shape[1])
    levels, steps = zip(*map(_round_rows, parts), strict=True)
    return torch.cat(levels), torch.cat(steps)


def _round_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    steps = _largest_four(rows).clamp_(min=1e-30) / FOUR_LEVELS
    exact = rows / steps[:, None]
    levels, shift = exact.round(), rows.new_zeros(len(rows), 1)
    # Inputs from a ReLU all have one sign, so a row's errors would add up unless they cancel.
    for _ in range(2):
        shift.add_((exact - levels).mean(1, keepdim=True)).clamp_(-0.25, 0.25)
        torch.add(exact, shift, out=levels).round_()
    return levels.to(torch.int8), steps


def _largest_four(rows: Tensor) -> Tensor:
    """Of each row: the most that the weights of one sign total in any four."""
    eights = F.pad(rows, (0, -rows.shape[1] % 8)).reshape(-1, 8).T
    fours = rows.new_tensor(FOURS)
    twice = (fours @ eights.abs()).add_((fours @ eights).abs_())  # (2, rows * eights)
    return twice.view(2, len(rows), -1).amax((0, 2)) / 2
