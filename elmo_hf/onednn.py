"""oneDNN's matrix product. With AVX-512 on AMD it is twice as fast as MKL's, torch's default."""

from functools import cache

import torch
from torch import Tensor


def is_wanted() -> bool:
    return bool(torch.backends.mkldnn.enabled) and _is_available()


def fill_up(x: Tensor) -> Tensor:
    """`x` with zero rows up to one of a few heights: oneDNN keeps half a megabyte for each."""
    power = 1 << (len(x) - 1).bit_length()
    missing = -len(x) % min(power, max(16, power // 16))
    return torch.cat([x, x.new_zeros(missing, x.shape[1])]) if missing else x.contiguous()


def multiply(x: Tensor, weight: Tensor) -> Tensor:
    """`x @ weight.T`"""
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, None, "none", [], "")


@cache
def _is_available() -> bool:
    """The operator is private to torch, so it is tried before it is trusted."""
    if torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    x = torch.arange(16, dtype=torch.float32, device="cpu").view(4, 4)
    try:
        return multiply(x, x).equal((x[:, None] * x).sum(2))
    except (AttributeError, RuntimeError, TypeError):
        return False
