"""Multiply in 8-bit integers, for `precision="int8"`. That is faster on x86, and slightly inexact.

The model keeps its exact weights. Every set of kernels is given the same rounded copy of them.
"""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from .kernels import Kernels, Product

# Without VNNI, products with inputs of up to 255 are summed in 16 bits: by torch in pairs, and by
# us in these fours of each eight. So a four's levels of one sign must not total more than 128.
FOURS = (1, 1, 0, 0, 1, 1, 0, 0), (0, 0, 1, 1, 0, 0, 1, 1)
FOUR_LEVELS = 124  # as rounding may add almost one to each
WEIGHTS_AT_ONCE = 2**18  # which stay in the cache


def product(kernels: Kernels, weight: Tensor, bias: Tensor | None, may_round: bool) -> Product:
    """Return the product with a matrix, or with a rounded copy if allowed. The bias stays exact."""
    if may_round and is_exact(kernels):
        return kernels.integers(*rounded(weight.detach()), bias)
    return kernels.floats(weight, bias)


@cache
def is_exact(kernels: Kernels) -> bool:
    """Tell whether the integer product exists here, and is right for the largest sums of levels.

    Those come from every pattern of signs, with the largest inputs, in many rows and in few.
    A kernel that saturates fails.
    """
    signs = torch.cartesian_prod(*[torch.tensor([-1, 0, 1], dtype=torch.float32)] * 8)
    levels, steps = rounded(signs)
    x = 127 * signs[[0, -1] * 32]  # 64 rows, which are all -127 and all 127 in turn
    try:
        multiply = kernels.integers(levels, torch.ones_like(steps), None)
        found = [multiply(rows, x.new_empty(len(rows), len(levels))) for rows in (x, x[:2])]
    except (AttributeError, RuntimeError, TypeError):  # torch's are private, and for x86 alone
        return False
    return torch.cat(found).round().equal(torch.cat([x, x[:2]]) @ levels.float().T)


def rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Round a matrix to int8 levels and a step a row: it is about `levels * steps[:, None]`."""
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
    """Return, for each row, the largest total of the weights of one sign in any of its fours."""
    eights = F.pad(rows, (0, -rows.shape[1] % 8)).reshape(-1, 8).T
    fours = rows.new_tensor(FOURS)
    # The sum of the sizes plus the size of the sum is twice the total of the heavier sign.
    twice = (fours @ eights.abs()).add_((fours @ eights).abs_())  # (2, rows * eights)
    return twice.view(2, len(rows), -1).amax((0, 2)) / 2
