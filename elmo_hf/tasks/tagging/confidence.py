"""How probable a tagger finds an entity: its exact words and its type."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from elmo_hf.model.crf import sweep
from elmo_hf.model.label_schemes import parse_label
from elmo_hf.model.padding import reverse
from elmo_hf.tasks.spans import Span


class Lattice(NamedTuple):
    """One sentence's log scores. The last label stands for the edges of the sentence."""

    emissions: np.ndarray  # (words, labels)
    forward: np.ndarray  # of all paths up to a word and its label, less a constant for each word
    backward: np.ndarray  # and of those from there on
    steps: np.ndarray  # (words,): by how much each word's constant in `forward` exceeds the last's
    transitions: np.ndarray  # (labels + 1, labels + 1)


def lattices(emissions: Tensor, lengths: Tensor, transitions: Tensor) -> list[Lattice]:
    """From a batch's (batch, words, labels). Without a CRF, all transitions are zero."""
    emissions = emissions.float()
    if emissions.shape[1] == 0:  # a sweep needs a word
        emissions = F.pad(emissions, (0, 0, 0, 1))
    forward, steps = sweep(emissions, transitions, torch.logsumexp)
    backward, _ = sweep(reverse(emissions, lengths), transitions.T, torch.logsumexp)
    arrays = (x.cpu().numpy() for x in (emissions, forward, reverse(backward, lengths), steps))
    rows, table = zip(lengths.tolist(), *arrays, strict=True), transitions.cpu().numpy()
    return [Lattice(a[:n], b[:n], c[:n], d[:n], table) for n, a, b, c, d in rows]


def at_temperature(batch: list[Lattice], temperature: float) -> list[Lattice]:
    """The same model's, with every score divided by it."""
    emissions = pad_sequence([torch.from_numpy(x.emissions) for x in batch], batch_first=True)
    lengths = torch.tensor([len(x.emissions) for x in batch])
    transitions = torch.from_numpy(batch[0].transitions)
    return lattices(emissions / temperature, lengths, transitions / temperature)


def continuations(names: Sequence[str]) -> np.ndarray:
    """[before][after]: whether the two labels belong to one entity."""
    tags = [parse_label(name) for name in names]
    return np.array([[x in "BI" and y in "IE" and a == b for y, b in tags] for x, a in tags])


def probability(lattice: Lattice, span: Span, path: Sequence[int], joined: np.ndarray) -> float:
    """The share of all paths that have `path` at the span's words, and no more words in it."""
    emissions, forward, backward, steps, transitions = lattice
    (start, end, _), total, inner = span, np.logaddexp.reduce, transitions[:-1, :-1]
    first, last = path[0], path[-1]
    score = emissions[range(start, end), path].sum() + inner[path[:-1], path[1:]].sum()
    if start:
        score += total((forward[start - 1] + inner[:, first])[~joined[:, first]], initial=-np.inf)
    else:
        score += transitions[-1, first]
    if end < len(emissions):
        score += total((inner[last] + backward[end])[~joined[last]], initial=-np.inf)
        every_path = total(forward[end - 1, :, None] + inner + backward[end], axis=None)
    else:
        score += transitions[last, -1]
        every_path = total(forward[-1] + transitions[:-1, -1])
    return min(1.0, float(np.exp(score - steps[start:end].sum() - every_path)))
