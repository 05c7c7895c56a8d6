"""Integer products for x86: ours, and torch's two. Those are private, so each is tried first."""

import threading
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from .int8_rounding import rounded
from .native import IntegerWeight, has_kernels
from .onednn import fill_up, is_wanted

INPUT_LEVELS, INPUT_ZERO = 127, 128
WHOLE = 2.0**23  # adding it rounds a float, and leaves the integer in its lowest byte
FBGEMM_ROWS, ONEDNN_OUTPUTS = 36, 3 * 2**20  # at once: more would leave the cache
PACKING = threading.Lock()  # threads that change the warning filters at once leave them changed


class Kernel(NamedTuple):
    multiply: Callable[[Tensor, Tensor], Tensor]  # (x, largest(x)) -> x / largest(x) @ weight.T
    rows: int  # the most that it should be given

    def product(self, bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        if x.shape[0] > self.rows:
            for rows, part in zip(x.split(self.rows), out.split(self.rows), strict=True):
                self.product(bias, rows, part, add)
            return out
        scale = largest(x)  # a row's own, so that its batch has no say
        scaled = self.multiply(x, scale)
        if add:
            return (out if bias is None else out.add_(bias)).addcmul_(scaled, scale)
        if bias is None:
            return torch.mul(scaled, scale, out=out)
        return torch.addcmul(bias, scaled, scale, out=out)


Packed = Kernel | IntegerWeight
Packer = Callable[[Tensor], Packed]


def largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-30)


def best_packer() -> Packer | None:
    """Without VNNI, oneDNN's kernel is no faster than fbgemm's, and on few rows far slower."""
    if has_kernels():
        return native
    has_vnni = getattr(torch.cpu, "_is_vnni_supported", lambda: False)()
    working = list(filter(_works, [fbgemm, onednn] if has_vnni and is_wanted() else [fbgemm]))
    return by_height if len(working) == 2 else next(iter(working), None)


def native(weight: Tensor) -> IntegerWeight:
    return IntegerWeight(*rounded(weight))


def by_height(weight: Tensor) -> Kernel:
    """fbgemm's for few rows, where it is up to twice as fast, and oneDNN's for many."""
    few, many = (cache(partial(pack, weight)) for pack in (fbgemm, onednn))  # packed at first use

    def multiply(x: Tensor, scale: Tensor) -> Tensor:
        return (few if x.shape[0] <= FBGEMM_ROWS else many)().multiply(x, scale)

    return Kernel(multiply, _onednn_rows(weight))


def fbgemm(weight: Tensor) -> Kernel:
    (levels, steps), zeros = rounded(weight), torch.zeros(len(weight), dtype=torch.long)
    with PACKING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")  # `_works` notices a removal
        integers = torch._make_per_channel_quantized_tensor(levels, steps.double(), zeros, 0)
        packed = torch.ops.quantized.linear_prepack(integers, None)
    # `op` skips a search of the arguments in Python, which one sentence by itself notices.
    kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default.op

    def multiply(x: Tensor, scale: Tensor) -> Tensor:
        return kernel(x / scale, 1 / INPUT_LEVELS, INPUT_ZERO, packed)

    return Kernel(multiply, FBGEMM_ROWS)


def onednn(weight: Tensor) -> Kernel:
    (levels, steps), zeros = rounded(weight), torch.zeros(len(weight), dtype=torch.long)
    packed = torch.ops.onednn.qlinear_prepack(levels, None)
    kernel = torch.ops.onednn.qlinear_pointwise.default
    as_floats: tuple[object, ...] = None, 1.0, 0, torch.float32, "none", [], ""

    def multiply(x: Tensor, scale: Tensor) -> Tensor:
        shifted = (x * (INPUT_LEVELS / scale)).add_(WHOLE + INPUT_ZERO)
        inputs = fill_up(shifted.view(torch.int32).to(torch.uint8))
        product = kernel(inputs, 1 / INPUT_LEVELS, INPUT_ZERO, packed, steps, zeros, *as_floats)
        return product[: len(x)]

    return Kernel(multiply, _onednn_rows(weight))


def _onednn_rows(weight: Tensor) -> int:
    return max(16, ONEDNN_OUTPUTS // len(weight))


@cache
def _works(pack: Packer) -> bool:
    """Try the largest numbers, which a kernel that saturates gets wrong."""
    x = weight = torch.ones(16, 64, dtype=torch.float32, device="cpu")
    try:
        return pack(weight).product(None, x, x.new_empty(16, 16)).sub(64).abs().max().item() < 1e-3
    except (AttributeError, RuntimeError, TypeError):
        return False
