"""Matrix products for inference on x86, through oneDNN: on AMD, far faster than torch's default.

No copy of a weight outlives a call of the model, so none can go stale.
"""

import os
import platform
from collections.abc import Callable
from functools import cache, partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

MIN_WORK = 2**21  # rows times weights: a smaller product is over before oneDNN has begun
PACKING_ROWS, PACKING_USES = 4, 4  # from here on, reordering the weights repays its time
# oneDNN and torch each keep a kernel for every shape, up to 1,024 of nearly a megabyte, and our
# shapes follow the text. They read these variables at their first product.
KERNEL_CACHES, KERNELS_KEPT = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"), "32"

Product = Callable[[Tensor], Tensor]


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


def linear(x: Tensor, weight: Tensor) -> Tensor:
    """`F.linear`"""
    suits = _suits(x, x.shape[:-1].numel(), weight)
    return _onednn(x, weight, None) if suits else F.linear(x, weight)


def apply(layer: nn.Module, x: Tensor) -> Tensor:
    """`layer(x)`"""
    return prepared(layer, x, len(x), uses=1)(x)


def prepared(layer: nn.Module, like: Tensor, rows: int, uses: int) -> Product:
    """What `layer` computes, ready for so many `uses` on so many `rows` of tensors `like` this."""
    if not (is_plain(layer) and _suits(like, rows, *layer.parameters())):
        return layer
    weight = layer.get_parameter("weight").detach()
    if rows >= PACKING_ROWS and uses >= PACKING_USES:
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, rows)
    return partial(_onednn, weight=weight, bias=cast(nn.Linear, layer).bias)


def _suits(x: Tensor, rows: int, weight: Tensor, *others: Tensor) -> bool:
    large = rows * weight.numel() >= MIN_WORK and type(weight) in (Tensor, nn.Parameter)
    wanted = large and bool(torch.backends.mkldnn.enabled)
    return wanted and infers_on_cpu(x, weight, *others) and _has_onednn()


def _onednn(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")


@cache
def _has_onednn() -> bool:
    """The operators are private to torch, so they are tried before they are trusted."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    for name in KERNEL_CACHES:
        os.environ.setdefault(name, KERNELS_KEPT)
    x = torch.arange(16, dtype=torch.float32, device="cpu").view(4, 4)
    try:
        packed = torch.ops.mkldnn._reorder_linear_weight(x, 4)
        return all(_onednn(x, y, x[0]).equal(F.linear(x, x, x[0])) for y in (x, packed))
    except (AttributeError, RuntimeError, TypeError):
        return False
