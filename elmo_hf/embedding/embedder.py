"""Sentences in, NumPy arrays out."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from ..batching import Sentence, batches, encode, split_words, windows
from ..bilm import Layer, Part, Reading, flatten
from ..inputs import word_mask
from ..loading import BUNDLED_MODEL, load_model
from ..modeling_elmo import ElmoModel
from ..packing import Packing, leading
from ..tokenization_elmo import ElmoTokenizer

WAITING_BYTES = 2**26  # of results, while a stream puts them back in order
ENCODED_WORDS, COPIED_WORDS = 2048, 512  # at a time
LAYERS = ("all", "top", "average", "mix")
POOLINGS: dict[str, Callable[..., np.ndarray]] = {"mean": np.mean, "max": np.max}

Arrays = list[tuple[np.ndarray, np.ndarray]]  # the table and rows of each part of a layer
Item = TypeVar("Item")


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
        distinct = list(dict.fromkeys(chain.from_iterable(window)))
        table, rows = self._encode(distinct), {word: row for row, word in enumerate(distinct, 2)}
        numbered = [[rows[word] for word in words] for words in window]
        found = list(batches(window))
        started = (self._start(table, [numbered[index] for index in indices]) for indices in found)
        for indices, (finish, packing) in zip(found, _one_ahead(started), strict=True):
            arrays = self._choose_layers(finish, packing, layers)
            for index, begin in zip(indices, packing.begins.tolist(), strict=True):
                words = window[index]
                # The last sentence lets go of each layer in turn, so a long one is not held twice.
                own = _gather(arrays if index == indices[-1] else arrays.copy(), begin, len(words))
                yield index, Embedding(words, _pool(own if layers == "all" else own[0], pooling))

    @torch.inference_mode()
    def _encode(self, words: list[str]) -> Tensor:
        """(2 + words, projection_size), after the two boundaries.

        This is done ahead of the batches: it wakes torch's other threads, which then spin a while.
        """
        model = self.model
        table = model.scalar_mix.gamma.new_empty(2 + len(words), model.config.projection_size)
        for start in range(0, len(words) or 1, ENCODED_WORDS):
            inputs = encode(self.tokenizer, [words[start : start + ENCODED_WORDS]]).to(model.device)
            ids = inputs["char_ids"], inputs.get("vocab_ids")
            encoded, rows = model.bilm.encode(*ids, word_mask(model.config, ids[0], None))
            table[:2], table[2 + start : start + len(rows)] = encoded[rows[:2]], encoded[rows[2:]]
        return table

    @torch.inference_mode()
    def _start(
        self, table: Tensor, batch: list[list[int]]
    ) -> tuple[Callable[[], Reading], Packing]:
        """The model's `forward` would wait for the layers, and make padded copies of them."""
        rows = torch.tensor([0, 1, *chain.from_iterable(batch)], device=table.device)
        lengths = rows.new_tensor([len(words) for words in batch])
        packing = Packing(leading(lengths, int(lengths.max())), self.model.config.mix_layer_norm)
        return self.model.bilm.start(table, rows, packing), packing

    @torch.inference_mode()
    def _choose_layers(
        self, finish: Callable[[], Reading], packing: Packing, which: str
    ) -> list[Arrays]:
        layers, _ = finish()
        if which == "top":
            del layers[:-1]
        elif which != "all":
            count = len(layers)
            flat = (flatten(layers.pop()) for _ in range(count))
            if which == "mix":
                joined = self.model.scalar_mix([*flat][::-1], packing.lengths)
            else:
                joined = reduce(Tensor.add_, flat).div_(count)
            layers = [(Part(joined, torch.arange(packing.size)),)]
        return list(map(_to_numpy, layers))


def load(
    model: str | Path = BUNDLED_MODEL, device: str = "cpu", precision: str = "fp32"
) -> Embedder:
    """Load a saved ELMo from a folder or the Hub; by default, the bundled English model.

    `precision` is "fp32", "int8" (faster on a CPU), "fp16" or "bf16" (faster on a GPU).
    """
    return Embedder(*load_model(ElmoModel, model, device, precision))


def _one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The next batch is started before this one is waited for, so that no core stands idle."""
    waiting = list(islice(items, 1))
    while waiting:
        waiting += islice(items, 1)
        yield waiting.pop(0)


def _to_numpy(layer: Layer) -> Arrays:
    return [(table.float().cpu().numpy(), rows.cpu().numpy()) for table, rows in layer]


def _gather(layers: list[Arrays], begin: int, length: int) -> np.ndarray:
    """(layers, words, width) from the flat positions after `begin`. It empties `layers`."""
    size = layers[0][0][0].shape[1]
    array = np.empty((len(layers), length, len(layers[0]) * size), dtype=np.float32)
    while layers:
        for number, (table, rows) in enumerate(layers.pop()):
            own = rows[begin + 1 : begin + 1 + length]
            part = array[len(layers), :, number * size : (number + 1) * size]
            for start in range(0, length, COPIED_WORDS):
                part[start : start + COPIED_WORDS] = table[own[start : start + COPIED_WORDS]]
    return array


def _pool(vectors: np.ndarray, pooling: str | None) -> np.ndarray:
    if pooling is None:
        return vectors
    return POOLINGS[pooling](vectors, axis=-2) if vectors.size else vectors.sum(axis=-2)
