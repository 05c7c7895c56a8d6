"""Products in 8-bit integers, for `precision="int8"`: faster on x86, and slightly inexact.

The model keeps its exact weights. Every set of kernels is given the same rounded copy of them.
"""

from functools import cache, partial
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from elmo_hf.engines.torch_internals import version_of

from .kernels import Kernels, Product

# Without VNNI, products with inputs of up to 255 are summed in 16 bits: by torch in pairs, and by
# us in these fours of each eight. So a four's levels of one sign must not total more than 128.
FOURS = (1, 1, 0, 0, 1, 1, 0, 0), (0, 0, 1, 1, 0, 0, 1, 1)
FOUR_LEVELS = 124  # as rounding may add almost one to each
WEIGHTS_AT_ONCE = 2**18  # which stay in the cache
WATCHED = 1024  # weights of a layer, by which a change that torch does not count is noticed

_copies: WeakKeyDictionary[nn.Linear, tuple[object, Product]] = WeakKeyDictionary()


def product(layer: nn.Linear, kernels: Kernels) -> Product:
    """By the layer's rounded copy, which is made anew when its weights have changed."""
    identity, copy = (kernels, fingerprint(layer.weight)), _copies.get(layer)
    if copy is None or copy[0] != identity:
        copy = _copies[layer] = identity, kernels.integers(*rounded(layer.weight.detach()))
    return partial(copy[1], layer.bias)


def fingerprint(weight: Tensor) -> object:
    """A value that changes with the weights."""
    weight = weight.detach()
    # Fused optimisers, and the merging of an adapter, leave the version as it is.
    sample = weight.flatten()[:: weight.numel() // WATCHED | 1].numpy().tobytes()
    return weight.data_ptr(), version_of(weight), sample


@cache
def is_exact(kernels: Kernels) -> bool:
    """Whether their integer product exists here, and is right for the largest sums of levels.

    Those come from every pattern of signs, with the largest inputs, in many rows and in few.
    A kernel that saturates fails.
    """
    signs = torch.cartesian_prod(*[torch.tensor([-1, 0, 1], dtype=torch.float32)] * 8)
    (levels, steps), x = rounded(signs), 127 * signs[[0, -1] * 32]
    try:
        multiply = kernels.integers(levels, torch.ones_like(steps))
        found = [multiply(None, rows, x.new_empty(len(rows), len(levels))) for rows in (x, x[:2])]
    except (AttributeError, RuntimeError, TypeError):  # torch's are private, and for x86 alone
        return False
    return torch.cat(found).round().equal(torch.cat([x, x[:2]]) @ levels.float().T)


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
