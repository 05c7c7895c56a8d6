"""Engines pack a batch, so that they compute no padding.

A packed tensor holds the time steps one after another. Each step has a row for every sentence that
has not yet ended, with the longest sentence first.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor


class Packing:
    """A packing maps between the positions of a padded batch and the packed rows of a direction.

    It works in NumPy, whose calls cost less than torch's, and wake no threads that would then spin.
    """

    def __init__(self, lengths: Tensor, width: int, closed: bool = True) -> None:
        counts = lengths.numpy()
        steps = counts if closed else counts - 1
        self.shape = len(counts), width
        self.longest_first = (-steps).argsort(kind="stable")
        ordered = steps[self.longest_first]
        time, rank = (np.arange(ordered[0])[:, None] < ordered).nonzero()
        self.sizes: list[int] = np.bincount(time).tolist()
        sentence = self.longest_first[rank]
        begin = sentence * width
        # Each packed row has a position in the flattened batch, for either direction.
        self.positions = begin + time, begin + counts[sentence] - 1 - time

    def pack(self, direction: int, padded: Tensor) -> np.ndarray:
        """Pick each packed row's index from those of (batch, words)."""
        return padded.numpy().take(self.positions[direction])

    def unpack(self, direction: int, packed: np.ndarray | None = None) -> np.ndarray:
        """Lay out an index for each packed row, by default its own, as (batch, words).

        The padding gets 0.
        """
        positions, padded = self.positions[direction], np.zeros(self.shape, np.int64)
        padded.put(positions, np.arange(len(positions)) if packed is None else packed)
        return padded


class HalfLayer(NamedTuple):
    """One direction's half of a layer is `table[rows]`. That is large, so it is gathered last."""

    table: Tensor  # (any, size)
    rows: np.ndarray  # (batch, words)


def take_rows(table: Tensor, rows: np.ndarray) -> Tensor:
    return table.index_select(0, torch.from_numpy(rows.ravel()))


def join(forward: list[HalfLayer], backward: list[HalfLayer]) -> Tensor:
    """Gather both directions into whole layers: (batch, words, layers, 2 * size)."""
    parts = [part for layer in zip(forward, backward, strict=True) for part in layer]
    table, rows = parts[0]
    if any(part.table.requires_grad for part in parts):  # autograd allows no `out`
        joined = torch.stack([take_rows(*part) for part in parts], dim=1)
    else:
        joined = table.new_empty(rows.size, len(parts), table.shape[1])
        for part, half in zip(parts, joined.unbind(1), strict=True):
            torch.index_select(part.table, 0, torch.from_numpy(part.rows.ravel()), out=half)
    return joined.view(*rows.shape, len(forward), -1)


class Steps(NamedTuple):
    """Each row of a step continues its parent row, or else the same row, of the step before."""

    sizes: list[int]  # the number of rows in each step
    parents: np.ndarray = np.zeros(0, np.int64)  # for the first rows, while sentences share them


def merge_prefixes(words: np.ndarray, sizes: list[int]) -> tuple[np.ndarray, Steps, np.ndarray]:
    """Turn packed word ids into a tree, in which sentences share rows while they begin alike.

    All share the boundary, and when read backwards most share a full stop. This returns the word of
    each row of the tree, the tree's steps, and the tree's row for each packed row.
    """
    base = words.max() + 1
    nodes = np.zeros(sizes[0], np.int64)  # each sentence's row in the latest step of the tree
    merged, parents, tree_rows, total, start = [], [], [], 0, 0
    for size in sizes:
        previous, step = nodes[:size], words[start : start + size]
        # One number stands for each pair of a parent and a word, so that `unique` can merge them.
        pairs, nodes = np.unique(previous * base + step, return_inverse=True)
        if len(pairs) == size:  # all sentences now differ, and go on as they are packed
            parents.append(previous)
            break
        merged.append(pairs % base)
        parents.append(pairs // base)
        tree_rows.append(total + nodes)
        total, start = total + len(pairs), start + size
    rest = words[start:]
    tree_rows.append(total + np.arange(len(rest)))
    steps = Steps([len(step) for step in merged] + sizes[len(merged) :], np.concatenate(parents))
    return np.concatenate([*merged, rest]), steps, np.concatenate(tree_rows)
