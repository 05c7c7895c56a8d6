"""A frozen biLM's layers are computed once, and then read by every epoch or every head."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from functools import cached_property
from io import BufferedRandom
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import map_batches, spell
from elmo_hf.runtime.progress import progress_bar


class OnDisk(NamedTuple):
    offset: int
    shape: tuple[int, ...]


class LayerCache:
    """A cache keeps up to `budget` bytes in memory, and the rest in a temporary file."""

    def __init__(
        self, model: ElmoModel, tokenizer: ElmoTokenizer, budget: float, folder: Path | None = None
    ) -> None:
        self.model, self.tokenizer, self.budget = model, tokenizer, budget
        self.folder = folder  # of that file, by default the system's
        self.entries: dict[tuple[str, ...], np.ndarray | OnDisk] = {}

    @cached_property
    def file(self) -> BufferedRandom:
        return tempfile.TemporaryFile(dir=self.folder)  # it closes with the cache

    def add(self, sentences: Iterable[Sequence[str]], shows_progress: bool = False) -> None:
        """Compute and store the layers of the sentences that the cache lacks."""
        new = [x for x in dict.fromkeys(map(tuple, sentences)) if x not in self.entries]
        if not new:
            return
        results = map_batches(self._compute, map(list, new), size=len)
        if shows_progress:
            results = iter(progress_bar(results, len(new), " sentences", delay=2))
        for words, layers in zip(new, results, strict=True):
            self.budget -= layers.nbytes
            if self.budget >= 0:
                self.entries[words] = layers
            else:
                self.entries[words] = OnDisk(self.file.seek(0, os.SEEK_END), layers.shape)
                self.file.write(layers.data)

    def batch(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return the layers of these sentences, padded as a model's `bilm_layers` argument."""
        self.add(sentences)
        return pad_sequence([torch.from_numpy(self._read(x)) for x in sentences], batch_first=True)

    @torch.no_grad()
    def _compute(self, batch: list[list[str]]) -> list[np.ndarray]:
        inputs = {name: x.to(self.model.device) for name, x in spell(self.tokenizer, batch).items()}
        mask, closed = inputs["attention_mask"].bool(), self.model.config.mix_layer_norm
        layers, _ = self.model.bilm(
            inputs["char_ids"], inputs.get("vocab_ids"), mask, closed=closed
        )
        rows = zip(layers.float().cpu().numpy(), batch, strict=True)
        return [row[: len(words) + 2].copy() for row, words in rows]  # with both boundaries

    def _read(self, words: Sequence[str]) -> np.ndarray:
        entry = self.entries[tuple(words)]
        if isinstance(entry, np.ndarray):
            return entry
        layers = np.empty(entry.shape, dtype=np.float32)
        self.file.seek(entry.offset)
        self.file.readinto(layers.data)
        return layers
