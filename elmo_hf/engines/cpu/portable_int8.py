"""Integer products by torch's own operators, which exist on x86 and are private to torch."""

import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from .int8 import is_exact
from .kernels import IntegerProduct

LEVELS, ZERO = 127, 128  # of the inputs
WHOLE = 2.0**23  # adding it rounds a float, and leaves the integer in its lowest byte
PACKING = threading.Lock()  # threads that change the warning filters at once leave them changed

Multiply = Callable[[Tensor], Tensor]  # rows of numbers from -1 to 1, times the weight


class Library(NamedTuple):
    pack: Callable[[Tensor, Tensor], Multiply]
    rows: int  # at once: more would leave the cache

    def integers(self, levels: Tensor, steps: Tensor) -> IntegerProduct:
        multiply = self.pack(levels, steps)

        def product(bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            if x.shape[0] > self.rows:
                for rows, part in zip(x.split(self.rows), out.split(self.rows), strict=True):
                    product(bias, rows, part, add)
                return out
            scale = x.abs().amax(1, keepdim=True).clamp_(min=1e-30)
            scaled = multiply(x / scale)
            if add:
                return (out if bias is None else out.add_(bias)).addcmul_(scaled, scale)
            if bias is None:
                return torch.mul(scaled, scale, out=out)
            return torch.addcmul(bias, scaled, scale, out=out)

        return product


def integers(levels: Tensor, steps: Tensor) -> IntegerProduct:
    """fbgemm's product; and for many rows on a CPU with VNNI, oneDNN's."""
    if not (libraries := _libraries()):
        raise RuntimeError("torch has no int8 product for this CPU")
    products = [library.integers(levels, steps) for library in libraries]

    def product(bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
        return products[0 if x.shape[0] <= FBGEMM.rows else -1](bias, x, out, add)

    return product


@cache
def _libraries() -> list[Library]:
    has_vnni = getattr(torch.cpu, "_is_vnni_supported", lambda: False)()
    return list(filter(is_exact, [FBGEMM, ONEDNN] if has_vnni else [FBGEMM]))


def _fbgemm(levels: Tensor, steps: Tensor) -> Multiply:
    zeros = torch.zeros(len(levels), dtype=torch.long)
    with PACKING, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")  # `is_exact` notices a removal
        weight = torch._make_per_channel_quantized_tensor(levels, steps.double(), zeros, 0)
        packed = torch.ops.quantized.linear_prepack(weight, None)
    # `op` skips a search of the arguments in Python, which one sentence by itself notices.
    kernel = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default.op
    return lambda x: kernel(x, 1 / LEVELS, ZERO, packed)


def _onednn(levels: Tensor, steps: Tensor) -> Multiply:
    zeros = torch.zeros(len(levels), dtype=torch.long)
    packed = torch.ops.onednn.qlinear_prepack(levels, None)
    options = 1 / LEVELS, ZERO, packed, steps, zeros, None, 1.0, 0, torch.float32, "none", [], ""

    def multiply(x: Tensor) -> Tensor:
        inputs = (x * LEVELS).add_(WHOLE + ZERO).view(torch.int32).to(torch.uint8)
        inputs = F.pad(inputs, (0, 0, 0, -len(x) % 16))  # oneDNN keeps memory for each height
        return torch.ops.onednn.qlinear_pointwise.default(inputs, *options)[: len(x)]

    return multiply


FBGEMM, ONEDNN = Library(_fbgemm, 36), Library(_onednn, 192)
