"""Sentences in, NumPy arrays out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..batching import Sentence, encode, map_batches, split_words
from ..loading import BUNDLED_MODEL, load_model
from ..modeling_elmo import ElmoModel
from ..tokenization_elmo import ElmoTokenizer

LAYERS = ("all", "top", "average", "mix")
POOLINGS: dict[str, Callable[..., np.ndarray]] = {"mean": np.mean, "max": np.max}


@dataclass(frozen=True, eq=False)
class Embedding:
    """A sentence's words and vectors: (layers, words, width), less the axes that were reduced."""

    words: list[str]
    vectors: np.ndarray

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.vectors.astype(dtype or self.vectors.dtype, copy=bool(copy))


class Embedder:
    """A model with its tokenizer. `elmo_hf.load` makes one."""

    def __init__(self, model: ElmoModel, tokenizer: ElmoTokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer

    def embed(
        self, sentences: Iterable[Sentence], layers: str = "all", pooling: str | None = None
    ) -> list[Embedding]:
        """One result per sentence, in order. A sentence is raw text, or a list of its words.

        `layers` is "all", "top", "average" or "mix". `pooling`, "mean" or "max", joins the words of
        a sentence into one vector, which is zero if there are none.
        """
        return list(self.stream(sentences, layers, pooling))

    def stream(
        self, sentences: Iterable[Sentence], layers: str = "all", pooling: str | None = None
    ) -> Iterator[Embedding]:
        """`embed`, lazily: memory does not grow with the input."""
        if layers not in LAYERS:
            raise ValueError(f"layers must be one of {', '.join(LAYERS)}, not {layers!r}")
        if pooling is not None and pooling not in POOLINGS:
            raise ValueError(f"pooling must be None, {' or '.join(POOLINGS)}, not {pooling!r}")
        embed_batch = partial(self._embed_batch, layers, pooling)
        return map_batches(embed_batch, split_words(sentences, self.tokenizer))

    @torch.no_grad()
    def _embed_batch(
        self, which: str, pooling: str | None, batch: list[list[str]]
    ) -> list[Embedding]:
        """From the flat layers: padding them, as `forward` does, would take thrice the memory."""
        inputs = encode(self.tokenizer, batch).to(self.model.device)
        layers, packing, _ = self.model._run_bilm(inputs["char_ids"], None, inputs.get("vocab_ids"))
        if which == "mix":
            layers = [self.model.scalar_mix(layers, packing.lengths)]
        elif which != "all":
            layers = [layers[-1] if which == "top" else sum(layers[1:], layers[0]) / len(layers)]

        # Each sentence has an array of its own, so that it does not keep its batch in memory.
        count, width = len(layers), layers[0].shape[1]
        arrays = [np.empty((count, len(words), width), dtype=np.float32) for words in batch]
        for depth in range(count):
            layer = layers.pop(0).float().cpu().numpy()
            for array, begin in zip(arrays, packing.begins.tolist(), strict=True):
                array[depth] = layer[begin + 1 : begin + 1 + array.shape[1]]
        return [
            Embedding(words, _pool(array if which == "all" else array[0], pooling))
            for words, array in zip(batch, arrays, strict=True)
        ]


def load(
    model: str | Path = BUNDLED_MODEL, device: str = "cpu", precision: str = "fp32"
) -> Embedder:
    """Load a saved ELMo from a folder or the Hub; by default, the bundled English model.

    `precision` is "fp32", "int8" (faster on a CPU), "fp16" or "bf16" (faster on a GPU).
    """
    return Embedder(*load_model(ElmoModel, model, device, precision))


def _pool(vectors: np.ndarray, pooling: str | None) -> np.ndarray:
    if pooling is None:
        return vectors
    return POOLINGS[pooling](vectors, axis=-2) if vectors.size else vectors.sum(axis=-2)
