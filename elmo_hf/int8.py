"""Products in 8-bit integers, for `precision="int8"`: faster on x86, and slightly inexact."""

import threading
import warnings
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from .products import Product, infers_on_cpu

# Without VNNI, a CPU adds two products in 16 bits, which 255 * 63 * 2 just fits.
INPUT_LEVELS, INPUT_ZERO, WEIGHT_LEVELS = 127, 128, 63
TILE_ROWS = 36  # in a product: more are no faster, and their result would leave the cache
PACKING = threading.Lock()  # threads that change the warning filters at once leave them changed


class Int8Linear(nn.Linear):
    """Keeps its weights, and uses them wherever integers will not do: training, GPUs, fp16."""

    _packed: tuple[tuple[int, int], Any] | None = None  # which weights, and their integer form

    def forward(self, input: Tensor) -> Tensor:
        if not infers_on_cpu(input, self.weight):
            self._packed = None
            return super().forward(input)
        rows = input.reshape(-1, self.in_features)
        output = self.own_product()(rows, rows.new_empty(len(rows), self.out_features))
        return output.view(*input.shape[:-1], self.out_features)

    def own_product(self) -> Product:
        weight, packed = self.weight, self._packed
        identity = weight.data_ptr(), 0 if weight.is_inference() else weight._version
        if packed is None or packed[0] != identity:
            packed = self._packed = identity, _pack(weight.detach())
        return partial(_product, packed[1], self.bias)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._packed = None
        super()._load_from_state_dict(*args, **kwargs)

    def _apply(self, *args: Any, **kwargs: Any) -> Any:  # which `to` calls
        self._packed = None
        return super()._apply(*args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_packed": None}


def quantize(module: nn.Module) -> None:
    """Make its linear layers compute in int8; or warn, where torch has no kernel for that."""
    if not (next(module.parameters()).is_cpu and _has_kernel()):
        warnings.warn("int8 needs an x86 CPU and torch's FBGEMM: running in fp32", stacklevel=2)
        return
    for layer in module.modules():
        if type(layer) is nn.Linear:
            layer.__class__ = Int8Linear


def _product(packed: Any, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
    if len(x) > TILE_ROWS:
        for rows, part in zip(x.split(TILE_ROWS), out.split(TILE_ROWS), strict=True):
            _product(packed, bias, rows, part, add)
        return out
    scale = _largest(x)  # a row's own, so that its batch has no say
    scaled = _multiply(x / scale, packed)
    if add:
        return (out if bias is None else out.add_(bias)).addcmul_(scaled, scale)
    if bias is None:
        return torch.mul(scaled, scale, out=out)
    return torch.addcmul(bias, scaled, scale, out=out)


def _largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-30)


def _pack(weight: Tensor) -> Any:
    scale = torch.cat([_largest(rows) for rows in weight.split(512)])[:, 0] / WEIGHT_LEVELS
    zeros = torch.zeros(len(scale), dtype=torch.long)
    with PACKING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")  # `_has_kernel` notices a removal
        integers = torch.quantize_per_channel(weight, scale.double(), zeros, 0, torch.qint8)
        return torch.ops.quantized.linear_prepack(integers, None)


def _multiply(x: Tensor, packed: Any) -> Tensor:
    """Round `x`, which lies between -1 and 1, and multiply."""
    kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
    return kernel(x, 1 / INPUT_LEVELS, INPUT_ZERO, packed)


def _has_kernel() -> bool:
    """Try the largest numbers, which a kernel that saturates gets wrong."""
    x = weight = torch.ones(16, 64, dtype=torch.float32, device="cpu")
    try:
        return _multiply(x, _pack(weight)).allclose(x @ weight.T)
    except (AttributeError, RuntimeError, TypeError):
        return False
