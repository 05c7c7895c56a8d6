"""Sentences in, NumPy arrays out."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..batching import Sentence, batches, encode, split_words, windows
from ..loading import BUNDLED_MODEL, load_model
from ..modeling_elmo import ElmoModel
from ..tokenization_elmo import ElmoTokenizer
from ..word_encoder import Seen

WAITING_BYTES = 2**26  # of results, while a stream puts them back in order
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
        return list(self._in_order(sentences, layers, pooling, math.inf))

    def stream(
        self, sentences: Iterable[Sentence], layers: str = "all", pooling: str | None = None
    ) -> Iterator[Embedding]:
        """`embed`, lazily: memory does not grow with the input."""
        config = self.model.config
        word_bytes = (
            4 * config.hidden_size * (config.num_hidden_layers + 1 if layers == "all" else 1)
        )
        window_words = math.inf if pooling else WAITING_BYTES / word_bytes
        return self._in_order(sentences, layers, pooling, window_words)

    def _in_order(
        self, sentences: Iterable[Sentence], layers: str, pooling: str | None, window_words: float
    ) -> Iterator[Embedding]:
        if layers not in LAYERS:
            raise ValueError(f"layers must be one of {', '.join(LAYERS)}, not {layers!r}")
        if pooling is not None and pooling not in POOLINGS:
            raise ValueError(f"pooling must be None, {' or '.join(POOLINGS)}, not {pooling!r}")
        found = windows(split_words(sentences, self.tokenizer), window_words)
        results = (dict(self._embed_window(window, layers, pooling)) for window in found)
        return (part.pop(index) for part in results for index in range(len(part)))

    def _embed_window(
        self, window: list[list[str]], layers: str, pooling: str | None = None
    ) -> Iterator[tuple[int, Embedding]]:
        """Each sentence's index and result, as they become ready."""
        seen: Seen = {}
        for indices in batches(window):
            batch = [window[index] for index in indices]
            yield from zip(indices, self._embed_batch(batch, layers, pooling, seen), strict=True)

    @torch.inference_mode()
    def _embed_batch(
        self, batch: list[list[str]], which: str, pooling: str | None, seen: Seen
    ) -> list[Embedding]:
        """From the flat layers: padding them, as `forward` does, would take thrice the memory."""
        inputs = encode(self.tokenizer, batch).to(self.model.device)
        ids = inputs["char_ids"], None, inputs.get("vocab_ids")
        layers, packing, _ = self.model._run_bilm(*ids, seen=seen)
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
