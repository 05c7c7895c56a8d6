"""The `Kernels` made of torch's own operators, for machines without the C ones."""

import torch
from torch import Tensor

from . import portable_int8
from .kernels import Product

LARGE, STREAMS, STREAMED_ROWS = 2**21, 8, 12

# A Python number would be made into a tensor at every use, which one sentence by itself notices.
ONE, TWO = torch.tensor([1, 2], dtype=torch.float32, device="cpu")


class Portable:
    def floats(self, weight: Tensor, bias: Tensor | None) -> Product:
        columns, streams = weight.T, _as_streams(weight)

        def product(x: Tensor, out: Tensor, add: bool = False) -> Tensor:
            if streams is None or x.shape[0] > STREAMED_ROWS:
                out.addmm_(x, columns, beta=int(add))
            else:
                parts = x.expand(len(streams), -1, -1).bmm(streams).permute(1, 2, 0)
                (Tensor.add_ if add else Tensor.copy_)(out.unflatten(1, (STREAMS, -1)), parts)
            return out if bias is None else out.add_(bias)

        return product

    integers = staticmethod(portable_int8.integers)

    def advance_cell(self, gates: Tensor, cell: Tensor, out: Tensor, limit: float | None) -> Tensor:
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


def _as_streams(weight: Tensor) -> Tensor | None:
    """A large weight as (tiles, inputs, STREAMS), which MKL multiplies by few rows far faster: it
    then makes no copy of the weight, and memory delivers more when read in several far places."""
    fits = weight.numel() >= LARGE and weight.is_contiguous() and not len(weight) % STREAMS
    if not (fits and torch.backends.mkl.is_available()):
        return None
    return weight.view(STREAMS, -1, weight.shape[1]).permute(1, 2, 0)


KERNELS = Portable()
