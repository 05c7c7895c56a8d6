"""The layouts of a batch. Padded: (batch, words). Flat: sentence after sentence, each between its
two boundaries. Packed: step after step, with a row for each sentence that has not yet ended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Packing:
    """Index arithmetic between the layouts, from a (batch, words) mask that is true at words.

    Each direction reads its closing boundary only if `closed`: no word depends on that step.
    """

    @torch.compiler.disable  # every shape here depends on the data
    def __init__(self, mask: Tensor, closed: bool) -> None:
        self.mask = mask
        self.lengths = mask.sum(1) + 2  # (batch,)
        self.ends = self.lengths.cumsum(0) - 1  # flat positions of the boundaries
        self.begins = self.ends - self.lengths + 1
        self.size = int(self.lengths.sum())
        self.words = (self.begins[:, None] + mask.cumsum(1))[mask]  # flat positions of the words

        steps = self.lengths if closed else self.lengths - 1
        self.longest_first = steps.argsort(descending=True, stable=True)
        times = torch.arange(int(steps.max()), device=mask.device)
        running = times[:, None] < steps[self.longest_first]  # (steps, batch)
        self.batch_sizes: list[int] = running.sum(1).tolist()
        time, row = running.nonzero(as_tuple=True)
        sentence = self.longest_first[row]
        # The flat position of each packed row, for the forward and the backward direction.
        self.reading_orders = (self.begins[sentence] + time, self.ends[sentence] - time)

    def flatten(self, words: Tensor, begin: Tensor | int, end: Tensor | int) -> Tensor:
        """One id per word, in text order -> (flat,), with the ids of the boundaries."""
        flat = words.new_empty(self.size)
        flat[self.words], flat[self.begins], flat[self.ends] = words, begin, end
        return flat

    def pad(self, flat: Tensor) -> Tensor:
        """(flat, width) -> (batch, words, width), without boundaries and with zeros at padding."""
        return pad(flat[self.words], self.mask)


class Steps(NamedTuple):
    """The rows of each step. Each continues its parent, or else the same row of the step before."""

    sizes: list[int]
    parents: Sequence[Tensor] = ()  # for as many steps as have them

    def before(self, time: int, state: Tensor) -> Tensor:
        """The state that the rows of this step start from."""
        if time < len(self.parents):
            return state.index_select(0, self.parents[time])
        return state if state.shape[0] == self.sizes[time] else state[: self.sizes[time]]

    def going_on(self, time: int) -> int:
        return self.sizes[time + 1] if time + 1 < len(self.sizes) else 0

    def last(self, states: Sequence[Tensor]) -> Tensor:
        """Of the states after each step, that in which each row ends."""
        return torch.cat([x[self.going_on(time) :] for time, x in enumerate(states)][::-1])


def merge_beginnings(words: Tensor, sizes: list[int]) -> tuple[Tensor, Steps, Tensor]:
    """Packed word ids as a tree, in which sentences share their rows for as long as they are alike.

    All share the boundary, and read backwards, most share a full stop. Gives the word of each row
    of the tree, its steps, and the row of the tree for each packed one.
    """
    base, node, total = int(words.max()) + 1, words.new_zeros(sizes[0]), 0
    kept, parents, places = [], [], []
    for step in words.split(sizes):
        before = node[: len(step)]
        pairs, node = (before * base + step).unique(return_inverse=True)
        if len(pairs) == len(step):  # all have parted, and go on as they are packed
            parents.append(before)
            break
        kept.append(pairs % base)
        parents.append(pairs // base)
        places.append(total + node)
        total += len(pairs)
    rest = words[sum(sizes[: len(kept)]) :]
    steps = Steps([*map(len, kept), *sizes[len(kept) :]], parents)
    return torch.cat([*kept, rest]), steps, torch.cat([*places, total + torch.arange(len(rest))])


def leading(lengths: Tensor, width: int) -> Tensor:
    """The (batch, width) mask of sentences that are padded on the right."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


def reverse(x: Tensor, lengths: Tensor) -> Tensor:
    """(batch, words, width) with each sentence backwards, and its padding still on the right."""
    order = (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
    starts = torch.arange(len(x), device=x.device)[:, None] * x.shape[1]
    return x.flatten(0, 1).index_select(0, (starts + order).flatten()).view_as(x)


@torch.compiler.disable
def pad(words: Tensor, mask: Tensor) -> Tensor:
    """(all words, ...) -> (batch, words, ...), with zeros where the mask is false."""
    return words.new_zeros(mask.shape + words.shape[1:]).index_put_((mask,), words)


@torch.compiler.disable
def distinct_rows(ids: Tensor) -> tuple[Tensor, Tensor]:
    """`ids.unique(dim=0, return_inverse=True)` in another order. On a CPU, NumPy does it."""
    if not ids.is_cpu:
        return ids.unique(dim=0, return_inverse=True)
    array = np.ascontiguousarray(ids.numpy())
    rows = array.view(f"V{array.shape[1] * array.itemsize}")[:, 0]  # each as one value
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return ids[torch.from_numpy(first)], torch.from_numpy(inverse)
