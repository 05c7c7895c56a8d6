"""This module deals a corpus into shuffled batches, each of about the same number of words."""

import math

import numpy as np
from torch.utils.data import Dataset

from .corpus import Corpus

LENGTH_JITTER = 0.1  # one length per batch would bias each step's guess at where sentences end


class Batches(Dataset):
    """Each item is a whole batch, which depends only on the seed and the item's index.

    `Trainer` can therefore share the batches among processes, and resume, by index. Each pass over
    the corpus holds every sentence of `indices` once. Item 0 is batch `first` of the endless series
    of passes.
    """

    def __init__(
        self,
        corpus: Corpus,
        indices: np.ndarray,
        *,
        batch_words: int,
        seed: int,
        epochs: float,
        processes: int = 1,
        first: int = 0,
    ) -> None:
        self.corpus, self.indices, self.seed, self.first = corpus, indices, seed, first
        self.lengths = corpus.lengths[indices]
        self.per_pass = min(len(indices), math.ceil(self.lengths.sum() / batch_words))
        self.count = math.ceil(epochs * self.per_pass / processes) * processes
        self._pass_number = -1
        self._pass_batches: list[np.ndarray] = []

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> list[str]:
        if not 0 <= index < self.count:
            raise IndexError(index)
        number, position = divmod(self.first + index, self.per_pass)
        if number != self._pass_number:
            self._pass_number, self._pass_batches = number, self._shuffle(number)
        return list(self.corpus.sentences(self._pass_batches[position]))

    def _shuffle(self, number: int) -> list[np.ndarray]:
        """Divide the sentences' indices into the batches of the pass with this number."""
        random = np.random.default_rng([self.seed, number])
        # Sentences of similar length keep the matrices tall up to the last step.
        order = np.argsort(self.lengths * random.lognormal(0, LENGTH_JITTER, len(self.lengths)))
        totals = self.lengths[order].cumsum()
        nth = np.arange(1, self.per_pass)
        cuts = np.searchsorted(totals, totals[-1] * nth / self.per_pass)
        # Move cuts apart where a sentence outweighs a batch, so that no batch is empty.
        cuts = nth + np.maximum.accumulate(np.clip(cuts - nth, 0, len(order) - self.per_pass))
        batches = np.split(self.indices[order], cuts)
        return [batches[position] for position in random.permutation(self.per_pass)]
