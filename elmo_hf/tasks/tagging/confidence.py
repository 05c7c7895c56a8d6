"""This module computes a tagger's probability of an entity, with its exact words and its type."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from elmo_hf.model.crf import sweep_both_ways
from elmo_hf.model.label_schemes import Tag, parse_label
from elmo_hf.tasks.spans import Span


class Lattice(NamedTuple):
    """A lattice holds one sentence's log scores. The last label stands for the sentence's edges."""

    emissions: np.ndarray  # (words, labels)
    forward: np.ndarray  # of all paths up to a word and its label, less a constant for each word
    backward: np.ndarray  # and of those from there on
    steps: np.ndarray  # (words,): by how much each word's constant in `forward` exceeds the last's
    transitions: np.ndarray  # (labels + 1, labels + 1)


def lattices(emissions: Tensor, lengths: Tensor, transitions: Tensor) -> list[Lattice]:
    """Make each sentence's lattice from emissions of (batch, words, labels)."""
    emissions = emissions.float()
    if emissions.shape[1] == 0:  # a sweep needs a word
        emissions = F.pad(emissions, (0, 0, 0, 1))
    sweeps = sweep_both_ways(emissions, lengths, transitions, sums=True)
    padded = [x.numpy(force=True) for x in (emissions, *sweeps)]
    table = transitions.numpy(force=True)
    return [
        Lattice._make([*(array[row, :length] for array in padded), table])
        for row, length in enumerate(lengths.tolist())
    ]


def at_temperature(batch: list[Lattice], temperature: float) -> list[Lattice]:
    """Make the lattices anew, with every score divided by the temperature."""
    emissions = pad_sequence([torch.from_numpy(x.emissions) for x in batch], batch_first=True)
    lengths = torch.tensor([len(x.emissions) for x in batch])
    transitions = torch.from_numpy(batch[0].transitions)
    return lattices(emissions / temperature, lengths, transitions / temperature)


def continuations(names: Sequence[str]) -> np.ndarray:
    """Tabulate, as [before, after], whether two neighbouring labels belong to one entity."""
    return _continuations(*names)


@lru_cache(32)
def _continuations(*names: str) -> np.ndarray:
    tags = [parse_label(name) for name in names]

    def continues(before: Tag, after: Tag) -> bool:
        return before.position in "BI" and after.position in "IE" and before.type == after.type

    return np.array([[continues(before, after) for after in tags] for before in tags])


def probability(lattice: Lattice, span: Span, path: Sequence[int], continues: np.ndarray) -> float:
    """Return the share of all paths in which the span has the labels `path` and is a whole entity.

    `continues` is the table that `continuations` gives.
    """
    emissions, forward, backward, steps, transitions = lattice
    start, end, first, last = span.start, span.end, path[0], path[-1]
    log_sum, inner = np.logaddexp.reduce, transitions[:-1, :-1]
    score = sum(map(emissions.item, range(start, end), path)) + sum(map(inner.item, pairwise(path)))

    # Add the ways to arrive at the span, and to leave it, that do not extend the entity.
    if start:
        arriving = forward[start - 1] + inner[:, first]
        score += log_sum(arriving[~continues[:, first]], initial=-np.inf)
    else:
        score += transitions[-1, first]
    if end < len(emissions):
        leaving = inner[last] + backward[end]
        score += log_sum(leaving[~continues[last]], initial=-np.inf)
        every_path = log_sum(forward[end - 1, :, None] + inner + backward[end], axis=None)
    else:
        score += transitions[last, -1]
        every_path = log_sum(forward[-1] + transitions[:-1, -1])
    return min(1.0, float(np.exp(score - sum(steps[start:end].tolist()) - every_path)))
