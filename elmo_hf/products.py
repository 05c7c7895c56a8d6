"""Matrix products for inference on a CPU. No copy of the weights outlives its batch, so nothing
can go stale. With AVX2 they go to our kernel, on AMD with AVX-512 to oneDNN, and otherwise to
torch's default."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, cast

import torch
from torch import Tensor, nn

from .mkl import can_tile, is_intel, on_amd, on_intel, store
from .native import FloatProduct, prefers_kernels
from .onednn import fill_up, is_wanted, multiply, pack

LARGE = 2**21  # weights
ONEDNN_ROWS, ONEDNN_WORK = 3, 2**21  # the fewest rows, and rows times weights, that repay a call
ONEDNN_COLUMNS = 4096  # of a tile
PACKED_USES, PACKED_WEIGHTS = 8, 2**20  # the fewest products that repay a copy; and its largest


class Product(Protocol):
    def __call__(self, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        """Write `layer(x)` to `out`, or add it."""


def infers_on_cpu(x: Tensor, *weights: Tensor) -> bool:
    """Whether this is plain fp32 work that no gradient will pass through."""
    return (
        x.is_cpu
        and x.dtype == torch.float32
        and not torch.is_autocast_enabled("cpu")
        and not torch.jit.is_tracing()  # a trace would miss what the C kernels do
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


def prepared(layer: nn.Module, heights: Sequence[int] = ()) -> Product:
    """What `layer` computes, for one piece of work that `infers_on_cpu`: it may hold a copy of the
    weights, if `heights`, the rows of the products to come, repay that."""
    if own := getattr(layer, "own_product", None):  # as an int8 layer has
        return own()
    if not _is_readable(layer):
        return unfused(layer)
    weight, bias = cast(Tensor, layer.weight), cast(Tensor | None, layer.bias)
    if prefers_kernels():
        return FloatProduct(weight, bias)
    usual = partial(_whole, weight.T)
    if weight.numel() >= LARGE and can_tile(weight):
        usual = partial(on_intel if is_intel() else on_amd, weight)
    tiles = weight.split(ONEDNN_COLUMNS) if _prefers_onednn() and weight.is_contiguous() else ()
    fewest = max(ONEDNN_ROWS, ONEDNN_WORK / weight.numel())
    if weight.numel() <= PACKED_WEIGHTS and sum(rows >= fewest for rows in heights) >= PACKED_USES:
        tiles = tuple(map(pack, tiles))

    def product(x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        if tiles and len(x) >= fewest:
            return _by_onednn(tiles, bias, x, out, add)
        usual(x, out, add)
        return out if bias is None else out.add_(bias)

    return product


def unfused(layer: Callable[[Tensor], Tensor]) -> Product:
    return lambda x, out, add=False: store(layer(x), out, add)


def _is_readable(layer: nn.Module) -> bool:
    return is_plain(layer) and type(layer.weight) is nn.Parameter  # and no quantized kind


def _prefers_onednn() -> bool:
    return is_wanted() and not is_intel()


def _whole(columns: Tensor, x: Tensor, out: Tensor, add: bool) -> Tensor:
    return out.addmm_(x, columns, beta=int(add))


def _by_onednn(
    tiles: Sequence[Tensor], bias: Tensor | None, x: Tensor, out: Tensor, add: bool
) -> Tensor:
    filled = fill_up(x)
    for number, weight in enumerate(tiles):
        columns = slice(number * ONEDNN_COLUMNS, (number + 1) * ONEDNN_COLUMNS)
        tile, part = multiply(filled, weight)[: len(x)], out[:, columns]
        if bias is None:
            store(tile, part, add)
        else:
            torch.add(tile.add_(part) if add else tile, bias[columns], out=part)
    return out
