"""Matrix products for inference on a CPU. They read the weights where they lie, so nothing can go
stale. MKL is slow on AMD: with AVX-512 they go to oneDNN, and otherwise large ones are cut into
tiles that stay in the cache. On Intel, MKL is left to itself."""

import platform
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Protocol, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .onednn import fill_up, is_wanted, multiply

LARGE = 2**21  # weights
ONEDNN_ROWS, ONEDNN_WORK = 3, 2**21  # the fewest rows, and rows times weights, that repay a call
ONEDNN_WEIGHTS = 2**15  # that repay the memory of their kernels
ONEDNN_COLUMNS = 4096  # of a tile
FEW_ROWS, SOME_ROWS = 8, 32
NARROW, WIDE = 64, 512  # the columns of a tile, for up to some rows and for more
CPU_DESCRIPTION = Path("/proc/cpuinfo")


class Product(Protocol):
    def __call__(self, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        """Write `layer(x)` to `out`, or add it."""


def infers_on_cpu(x: Tensor, *weights: Tensor) -> bool:
    """Whether this is plain fp32 work that no gradient will pass through."""
    return (
        x.is_cpu
        and x.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and not (torch.is_grad_enabled() and any(y.requires_grad for y in (x, *weights)))
    )


def is_hooked(layer: nn.Module) -> bool:
    return bool(layer._forward_hooks or layer._forward_pre_hooks or "forward" in vars(layer))


def is_plain(layer: nn.Module) -> bool:
    """Whether reading the weights is as good as calling it: no adapter or hook intervenes."""
    return type(layer) is nn.Linear and not is_hooked(layer)


def apply(layer: nn.Module, x: Tensor) -> Tensor:
    """`layer(x)`"""
    if not (_is_readable(layer) and infers_on_cpu(x, *layer.parameters())):
        return layer(x)
    return prepared(layer)(x, x.new_empty(len(x), cast(nn.Linear, layer).out_features))


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """`F.linear`, for a tall `x`."""
    large = type(weight) is Tensor and weight.numel() >= ONEDNN_WEIGHTS
    if not (large and _prefers_onednn() and infers_on_cpu(x, weight)):
        return F.linear(x, weight)
    rows = x.flatten(0, -2)
    return multiply(fill_up(rows), weight)[: len(rows)].unflatten(0, x.shape[:-1])


def prepared(layer: nn.Module) -> Product:
    """What `layer` computes, for work that `infers_on_cpu`."""
    if own := getattr(layer, "own_product", None):  # as an int8 layer has
        return own()
    if not _is_readable(layer):
        return unfused(layer)
    weight, bias = cast(Tensor, layer.weight), cast(Tensor | None, layer.bias)
    tiles = _suits_tiles(weight)
    usual = partial(_tiled, weight, bias) if tiles else partial(_whole, weight.T, bias)
    if not (_prefers_onednn() and weight.is_contiguous()):
        return usual
    fewest = max(ONEDNN_ROWS, ONEDNN_WORK / weight.numel())

    def product(x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        return usual(x, out, add) if len(x) < fewest else _by_onednn(weight, bias, x, out, add)

    return product


def unfused(layer: Callable[[Tensor], Tensor]) -> Product:
    return lambda x, out, add=False: _store(layer(x), out, add)


def _is_readable(layer: nn.Module) -> bool:
    return is_plain(layer) and type(layer.weight) is nn.Parameter  # and no quantized kind


def _suits_tiles(weight: Tensor) -> bool:
    large = weight.numel() >= LARGE and len(weight) % NARROW == 0 and weight.is_contiguous()
    return large and torch.backends.mkl.is_available() and not _is_intel()


def _prefers_onednn() -> bool:
    return is_wanted() and not _is_intel()


@cache
def _is_intel() -> bool:
    try:
        with CPU_DESCRIPTION.open("rb") as description:
            return b"GenuineIntel" in description.read(256)
    except OSError:
        return "GenuineIntel" in platform.processor()  # as Windows gives it


def _store(result: Tensor, out: Tensor, add: bool) -> Tensor:
    return out.add_(result) if add else out.copy_(result)


def _whole(
    columns: Tensor, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False
) -> Tensor:
    out.addmm_(x, columns, beta=int(add))
    return out if bias is None else out.add_(bias)


def _tiled(
    weight: Tensor, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False
) -> Tensor:
    if len(x) > SOME_ROWS:
        width = WIDE * torch.get_num_threads()
        for part, columns in zip(out.split(width, 1), weight.T.split(width, 1), strict=True):
            part.addmm_(x, columns, beta=int(add))
    else:  # memory sets the pace, and in a batch of products each thread reads tiles of its own
        tiles = weight.view(-1, NARROW, weight.shape[1])
        rows = x.expand(len(tiles), -1, -1)
        parts = tiles.bmm(rows.mT).mT if len(x) <= FEW_ROWS else rows.bmm(tiles.mT)
        _store(parts.transpose(0, 1), out.unflatten(1, (-1, NARROW)), add)
    return out if bias is None else out.add_(bias)


def _by_onednn(weight: Tensor, bias: Tensor | None, x: Tensor, out: Tensor, add: bool) -> Tensor:
    filled = fill_up(x)
    for start in range(0, len(weight), ONEDNN_COLUMNS):
        columns = slice(start, start + ONEDNN_COLUMNS)
        tile, part = multiply(filled, weight[columns])[: len(x)], out[:, columns]
        if bias is None:
            _store(tile, part, add)
        else:
            torch.add(tile.add_(part) if add else tile, bias[columns], out=part)
    return out
