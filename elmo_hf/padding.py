"""Padded batches, (batch, words, ...). Inside the model every sentence starts at position 0.

A few functions here save work by looking at the data. `torch.compile`, `torch.export` and
`torch.func` hide the data, and then they save nothing, so that every shape is known beforehand.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


def is_traced(x: Tensor) -> bool:
    """Whether the values of `x` are unknown, or would be recorded as constants."""
    recording = torch.compiler.is_compiling() or torch.jit.is_tracing()
    return recording or torch._C._are_functorch_transforms_active() or x.is_meta


def longest(lengths: Tensor, limit: int) -> int:
    return limit if is_traced(lengths) else int(lengths.max())


def places_of(mask: Tensor) -> Tensor:
    """Indices into the flattened mask, among which are all that are true."""
    if is_traced(mask):
        return torch.arange(mask.numel(), device=mask.device)
    return mask.flatten().nonzero()[:, 0]


def distinct_rows(ids: Tensor) -> tuple[Tensor, Tensor]:
    """(batch, words, width) -> a table (rows, width), and each word's row in it: (batch, words)."""
    flat = ids.flatten(0, 1)
    if is_traced(ids):
        return flat, torch.arange(flat.shape[0], device=ids.device).view(ids.shape[:2])
    # torch's `unique(dim=0)` is slow, and some devices lack it.
    array = np.ascontiguousarray(flat.numpy(force=True))
    values = array.view(f"V{array.shape[1] * array.itemsize}")[:, 0]  # each row as one value
    _, *found = np.unique(values, return_index=True, return_inverse=True)
    first, rows = (torch.as_tensor(x, device=ids.device) for x in found)
    return flat.index_select(0, first), rows.view(ids.shape[:2])


def blocks(x: Tensor, size: int, dim: int = 0) -> Sequence[Tensor]:
    """Parts to work through in turn, which bounds memory."""
    return [x] if is_traced(x) else x.split(size, dim)


def leading(lengths: Tensor, width: int) -> Tensor:
    """The (batch, width) mask of sentences that start at position 0."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


def keep(x: Tensor, mask: Tensor) -> Tensor:
    """`x` with zeros where the (batch, words) mask is false."""
    return x.masked_fill(~mask.view(mask.shape + (1,) * (x.ndim - 2)), 0)


def take(x: Tensor, positions: Tensor) -> Tensor:
    """`x[row, positions[row]]` for each row."""
    starts = torch.arange(x.shape[0], device=x.device)[:, None] * x.shape[1]
    taken = x.flatten(0, 1).index_select(0, (starts + positions).flatten())
    return taken.view(positions.shape + x.shape[2:])


def close_up(x: Tensor, mask: Tensor) -> Tensor:
    """Move the words that the mask marks to the front of each row, and put zeros after them."""
    lengths = mask.sum(1)
    positions = (~mask).long().argsort(dim=1, stable=True)[:, : longest(lengths, mask.shape[1])]
    return keep(take(x, positions), leading(lengths, positions.shape[1]))


def spread_out(x: Tensor, mask: Tensor) -> Tensor:
    """The reverse of `close_up`: each word goes back to its place in the mask."""
    return drop_boundaries(torch.cat([x.new_zeros(x.shape[0], 1, *x.shape[2:]), x], dim=1), mask)


def add_boundaries(ids: Tensor, lengths: Tensor, boundaries: list[list[int]]) -> Tensor:
    """(batch, words, width) -> (batch, words + 2, width), each sentence between the two rows."""
    begin, end = torch.tensor(boundaries, dtype=ids.dtype, device=ids.device)
    times = torch.arange(ids.shape[1] + 2, device=ids.device)[:, None]
    ids = torch.where(times == 0, begin, F.pad(ids, (0, 0, 1, 1)))
    return torch.where(times == lengths[:, None, None] + 1, end, ids)


def drop_boundaries(x: Tensor, mask: Tensor) -> Tensor:
    """`spread_out`, for sentences that have their boundaries."""
    return keep(take(x, mask.cumsum(1)), mask)


def reverse(x: Tensor, lengths: Tensor) -> Tensor:
    """Each sentence backwards, with its padding still at the end."""
    return take(x, (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1])
