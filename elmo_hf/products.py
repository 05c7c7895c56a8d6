"""Matrix products for inference on a CPU. On x86 the large ones go through oneDNN, which on AMD is
far faster than torch's default. They read the weights where they lie, so nothing can go stale."""

import math
import os
import platform
from functools import cache, partial
from typing import Protocol, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LARGE = 2**21  # weights. With fewer, oneDNN's kernel for each new shape takes too long to build
FEW_ROWS = 32  # up to here, oneDNN is faster with the weights as its first operand
TILE_COLUMNS = 2048  # a taller result is made in parts, which stay in the cache
# oneDNN and torch each keep a kernel for every shape, up to 1,024 of nearly a megabyte, and our
# shapes follow the text. They read these variables at their first product.
KERNEL_CACHES, KERNELS_KEPT = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), "16"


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
    if not (is_plain(layer) and infers_on_cpu(x, *layer.parameters()) and _suits(layer)):
        return layer(x)
    linear = cast(nn.Linear, layer)
    return _onednn(x, linear.weight, linear.bias)


def prepared(layer: nn.Module) -> Product:
    """What `layer` computes, for work that `infers_on_cpu`."""
    if own := getattr(layer, "own_product", None):  # as an int8 layer has
        return own()
    linear = cast(nn.Linear, layer)
    if not is_plain(layer) or type(linear.weight) is not nn.Parameter:
        return partial(_called, layer)
    if _suits(layer):
        return partial(_large, linear.weight, linear.bias)
    return partial(_default, linear.weight.T, linear.bias)


def _suits(layer: nn.Module) -> bool:
    large = type(layer.weight) is nn.Parameter and layer.weight.numel() >= LARGE
    return large and bool(torch.backends.mkldnn.enabled) and _has_onednn()


def _store(result: Tensor, out: Tensor, add: bool) -> Tensor:
    return out.add_(result) if add else out.copy_(result)


def _called(layer: nn.Module, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
    return _store(layer(x), out, add)


def _default(
    columns: Tensor, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False
) -> Tensor:
    out.addmm_(x, columns, beta=int(add))
    return out if bias is None else out.add_(bias)


def _large(
    weight: Tensor, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False
) -> Tensor:
    if len(x) > FEW_ROWS:
        for start in range(0, len(weight), TILE_COLUMNS):
            tile = slice(start, start + TILE_COLUMNS)
            part = _onednn(x, weight[tile], bias if bias is None else bias[tile])
            _store(part, out[:, tile], add)
        return out
    if len(x) == 1 and (threads := math.gcd(len(weight), torch.get_num_threads())) > 1:
        # Memory sets the pace, and this is the cheapest call that has every thread read a share.
        shares = weight.reshape(threads, -1, weight.shape[1])
        out.view(threads, -1, 1).baddbmm_(shares, x.T.expand(threads, -1, 1), beta=int(add))
    else:
        _store(_onednn(weight, x, None).T, out, add)
    return out if bias is None else out.add_(bias)


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


@cache
def _has_onednn() -> bool:
    """The operator is private to torch, so it is tried before it is trusted."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    for name in KERNEL_CACHES:
        os.environ.setdefault(name, KERNELS_KEPT)
    x = torch.arange(16, dtype=torch.float32, device="cpu").view(4, 4)
    try:
        return _onednn(x, x, x[0]).equal(F.linear(x, x, x[0]))
    except (AttributeError, RuntimeError, TypeError):
        return False
