"""Sentences in, NumPy arrays out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..batching import Sentence, encode, map_batches, split_words
from ..loading import BUNDLED_MODEL, load_model
from ..modeling_elmo import ElmoModel
from ..tokenization_elmo import ElmoTokenizer

LAYERS: dict[str, Callable[[Any], Tensor]] = {  # the model's output -> (batch, ..., words, width)
    "all": lambda output: torch.stack(output.hidden_states, dim=1),
    "top": lambda output: output.hidden_states[-1],
    "average": lambda output: torch.stack(output.hidden_states).mean(0),
    "mix": lambda output: output.last_hidden_state,
}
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

    @property
    def precision(self) -> str:
        return str(self.model.dtype)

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

        @torch.no_grad()
        def embed_batch(batch: list[list[str]]) -> list[Embedding]:
            inputs = encode(self.tokenizer, batch).to(self.model.device)
            output = self.model(**inputs, output_hidden_states=layers != "mix", return_dict=True)
            padded = LAYERS[layers](output).float().cpu().numpy()
            return [
                Embedding(words, _pool(vectors[..., : len(words), :], pooling))
                for words, vectors in zip(batch, padded, strict=True)
            ]

        return map_batches(embed_batch, split_words(sentences, self.tokenizer))


def load(
    model: str | Path = BUNDLED_MODEL, device: str = "cpu", precision: str = "fp32"
) -> Embedder:
    """Load a saved ELMo from a folder or the Hub; by default, the bundled English model.

    `precision` is "fp32", "fp16" or "bf16".
    """
    return Embedder(*load_model(ElmoModel, model, device, precision))


def _pool(vectors: np.ndarray, pooling: str | None) -> np.ndarray:
    if pooling is None:
        return vectors.copy()  # a view would keep its whole batch in memory
    return POOLINGS[pooling](vectors, axis=-2) if vectors.size else vectors.sum(axis=-2)
