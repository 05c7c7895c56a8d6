"""CPU inference needs three kernels. These use torch's operators, and `native` has faster ones."""

import threading
import warnings
from collections.abc import Callable

import torch
from torch import Tensor
from torch.backends import mkl
from torch.nn import functional as F

from elmo_hf.engines.torch_internals import fbgemm_product, has_vnni, onednn_product

MIN_STREAMED_WEIGHTS = 2**21  # a smaller matrix is always multiplied whole
STREAMS = 8  # parts of a large matrix that are read side by side
STREAMED_ROWS = 12  # of input, at most, for which that is faster
LEVELS, ZERO = 127, 128  # of an integer product's inputs
FBGEMM_ROWS, ONEDNN_ROWS = 36, 192  # at once: more would leave the cache
_WARNINGS_LOCK = (
    threading.Lock()
)  # threads that change the warning filters at once leave them changed
# A Python number would be made into a tensor at every use, which would slow a single sentence.
ONE, TWO = torch.tensor([1, 2], dtype=torch.float32, device="cpu")

Product = Callable[..., Tensor]  # (x, out, add=False) writes or adds `x @ weight.T + bias` to `out`


class Kernels:
    def floats(self, weight: Tensor, bias: Tensor | None) -> Product:
        """Return the product with a float matrix. It keeps no copy, so none can go stale."""
        columns, streams = weight.T, None
        # For few rows MKL's plain product first copies the weight. In narrow tiles it does not,
        # and memory delivers more when it is read in several far places at once.
        if (
            weight.numel() >= MIN_STREAMED_WEIGHTS
            and not len(weight) % STREAMS
            and mkl.is_available()
        ):
            streams = weight.unflatten(0, (STREAMS, -1)).permute(1, 2, 0)

        def product(x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            if streams is None or x.shape[0] > STREAMED_ROWS:
                out.addmm_(x, columns, beta=1 if add else 0)
            else:
                parts = x.expand(len(streams), -1, -1).bmm(streams).permute(1, 2, 0)
                target = out.unflatten(1, (STREAMS, -1))
                if add:
                    target.add_(parts)
                else:
                    target.copy_(parts)
            return out if bias is None else out.add_(bias)

        return product

    def integers(self, levels: Tensor, steps: Tensor) -> Product:
        """Return the product with a copy of `levels * steps[:, None]`. It takes the bias first.

        Each row of the input is rounded to 8 bits by its own scale, so its batch does not matter.
        """
        for_few_rows = _fbgemm(levels, steps)
        for_many_rows, height = for_few_rows, FBGEMM_ROWS
        if has_vnni():
            for_many_rows, height = _onednn(levels, steps), ONEDNN_ROWS

        def product(bias: Tensor | None, x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            if x.shape[0] > height:
                for rows, part in zip(x.split(height), out.split(height), strict=True):
                    product(bias, rows, part, add)
                return out
            scale = x.abs().amax(1, keepdim=True).clamp_(min=1e-30)
            multiply = for_few_rows if x.shape[0] <= FBGEMM_ROWS else for_many_rows
            scaled = multiply(x / scale)
            out = out.addcmul_(scaled, scale) if add else torch.mul(scaled, scale, out=out)
            return out if bias is None else out.add_(bias)

        return product

    def advance_cell(self, gates: Tensor, cell: Tensor, out: Tensor, limit: float | None) -> Tensor:
        """Do the gate arithmetic of `Lstm.step`: update `cell`, and write its output to `out`."""
        write, candidate, forget, read = gates.chunk(4, dim=1)
        # tanh(x) = 2 sigmoid(2x) - 1, and torch's sigmoid is three times as fast as its tanh.
        candidate.mul_(TWO)
        forget.add_(ONE)
        gates.sigmoid_()
        cell.mul_(forget).addcmul_(write, candidate, value=2).sub_(write)
        if limit is not None:
            cell.clamp_(-limit, limit)
        torch.add(cell, cell, out=out).sigmoid_()
        return torch.addcmul(read, out, read, value=-2, out=out).neg_()


def _fbgemm(levels: Tensor, steps: Tensor) -> Callable[[Tensor], Tensor]:
    with _WARNINGS_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*deprecated")  # `is_exact` notices a removal
        kernel = fbgemm_product(levels, steps)
    return lambda x: kernel(x, 1 / LEVELS, ZERO)


def _onednn(levels: Tensor, steps: Tensor) -> Callable[[Tensor], Tensor]:
    kernel = onednn_product(levels, steps)

    def multiply(x: Tensor) -> Tensor:
        # Adding 2**23 rounds a float, and leaves the integer in its lowest byte.
        inputs = (x * LEVELS).add_(2.0**23 + ZERO).view(torch.int32).to(torch.uint8)
        inputs = F.pad(inputs, (0, 0, 0, -len(x) % 16))  # oneDNN keeps memory for each height
        return kernel(inputs, 1 / LEVELS, ZERO)[: len(x)]

    return multiply


PORTABLE = Kernels()
