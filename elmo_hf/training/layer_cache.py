"""A frozen biLM's layers, computed once and read at every epoch."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm.auto import tqdm

from ..batching import encode, map_batches
from ..modeling_elmo import ElmoModel
from ..tokenization_elmo import ElmoTokenizer


class LayerCache:
    """Sentences are kept in memory up to `budget` bytes, and the rest in a file in `folder`."""

    def __init__(
        self,
        model: ElmoModel,
        tokenizer: ElmoTokenizer,
        sentences: Sequence[list[str]],
        budget: float,
        folder: Path,
    ) -> None:
        @torch.no_grad()
        def compute(batch: list[list[str]]) -> list[np.ndarray]:
            inputs = encode(tokenizer, batch).to(model.device)
            mask, closed = inputs["attention_mask"].bool(), model.config.mix_layer_norm
            layers, _ = model.bilm(inputs["char_ids"], inputs.get("vocab_ids"), mask, closed=closed)
            rows = zip(layers.float().cpu().numpy(), batch, strict=True)
            return [row[: len(words) + 2].copy() for row, words in rows]

        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  (it lives as long as we do)
        self.entries: list[np.ndarray | tuple[int, tuple[int, ...]]] = []  # or an offset and shape
        results = map_batches(compute, sentences)
        for layers in tqdm(results, "Running the biLM", len(sentences), unit=" sentences", delay=2):
            budget -= layers.nbytes
            self.entries.append(layers if budget >= 0 else (self.file.tell(), layers.shape))
            if budget < 0:
                self.file.write(layers.data)

    def batch(self, indices: Sequence[int]) -> Tensor:
        """The `bilm_layers` of these sentences."""
        return pad_sequence([torch.from_numpy(self._read(i)) for i in indices], batch_first=True)

    def _read(self, index: int) -> np.ndarray:
        if isinstance(entry := self.entries[index], np.ndarray):
            return entry
        layers = np.empty(entry[1], dtype=np.float32)
        self.file.seek(entry[0])
        self.file.readinto(layers.data)
        return layers
