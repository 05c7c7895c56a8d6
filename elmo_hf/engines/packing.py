"""Engines pack a batch, so that they compute no padding.

A packed tensor holds the time steps one after another. Each step has a row for every sentence that
has not yet ended, with the longest sentence first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from elmo_hf.model.bilm import Sentences


class Packing:
    """A packing maps between the positions of a padded batch and the packed rows of a direction.

    It avoids `x[index]`, which would wake torch's threads to spin while the LSTMs need the cores.
    """

    def __init__(self, sentences: Sentences) -> None:
        self.rows, lengths = sentences.rows, sentences.lengths
        steps = lengths if sentences.closed else lengths - 1
        self.longest_first = steps.argsort(descending=True, stable=True)
        times = torch.arange(int(steps.max()), device=steps.device)
        running = times[:, None] < steps.index_select(0, self.longest_first)  # (steps, batch)
        self.sizes: list[int] = running.sum(1).tolist()
        time, rank = running.nonzero(as_tuple=True)
        sentence = self.longest_first.index_select(0, rank)
        begin = sentence * self.rows.shape[1]
        # Each packed row has a position in the flattened batch, for either direction.
        self.positions = begin + time, begin + lengths.index_select(0, sentence) - 1 - time

    def words(self, direction: int) -> Tensor:
        """Return each packed row's word, as an index into the table of word vectors."""
        return self.rows.flatten().index_select(0, self.positions[direction])  # (packed,)

    def unpack(self, direction: int, packed: Tensor) -> Tensor:
        """Lay out an index for each packed row as (batch, words + 2), with 0 for the padding."""
        padded = packed.new_zeros(self.rows.numel()).scatter_(0, self.positions[direction], packed)
        return padded.view_as(self.rows)


class HalfLayer(NamedTuple):
    """One direction's half of a layer is `table[rows]`. That is large, so it is gathered last."""

    table: Tensor  # (any, projection_size)
    rows: Tensor  # (batch, words + 2)


def join(forward: list[HalfLayer], backward: list[HalfLayer]) -> Tensor:
    """Gather both directions into the layers of `BiLm`: (batch, words + 2, L + 1, hidden_size)."""
    parts = [part for layer in zip(forward, backward, strict=True) for part in layer]
    halves = [table.index_select(0, rows.flatten()) for table, rows in parts]
    return torch.stack(halves, dim=1).view(*parts[0].rows.shape, len(forward), -1)


class Steps(NamedTuple):
    """Each row of a step continues its parent row, or else the same row, of the step before."""

    sizes: list[int]  # the number of rows in each step
    parents: Sequence[Tensor] = ()  # only for the first steps, while sentences share rows

    def before(self, time: int, state: Tensor) -> Tensor:
        """Select the rows of the last state that this step starts from."""
        if time < len(self.parents):
            return state.index_select(0, self.parents[time])
        return state if state.shape[0] == self.sizes[time] else state[: self.sizes[time]]


def merge_prefixes(words: Tensor, sizes: list[int]) -> tuple[Tensor, Steps, Tensor]:
    """Turn packed word ids into a tree, in which sentences share rows while they begin alike.

    All share the boundary, and when read backwards most share a full stop. This returns the word of
    each row of the tree, the tree's steps, and the tree's row for each packed row.
    """
    base = int(words.max()) + 1
    nodes = words.new_zeros(sizes[0])  # each sentence's row in the latest step of the tree
    merged, parents, tree_rows, total = [], [], [], 0
    for step in words.split(sizes):
        previous = nodes[: len(step)]
        # One number stands for each pair of a parent and a word, so that `unique` can merge them.
        pairs, nodes = (previous * base + step).unique(return_inverse=True)
        if len(pairs) == len(step):  # all sentences now differ, and go on as they are packed
            parents.append(previous)
            break
        merged.append(pairs % base)
        parents.append(pairs // base)
        tree_rows.append(total + nodes)
        total += len(pairs)
    rest = words[sum(sizes[: len(merged)]) :]
    tree_rows.append(total + torch.arange(len(rest)))
    steps = Steps([len(step) for step in merged] + sizes[len(merged) :], parents)
    return torch.cat([*merged, rest]), steps, torch.cat(tree_rows)
