"""An `Embedder` takes sentences, and gives their vectors as NumPy arrays."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import tee
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from elmo_hf.io.documents import texts_in
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer, valid_text
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import split_words, windows
from elmo_hf.runtime.bundles import BUNDLED_MODEL
from elmo_hf.runtime.loading import load_model
from elmo_hf_settings import LAYERS, PRECISION

from .layers import require_known, shape_of
from .vectors import embed_window

WAITING_BYTES = 2**26  # of results, while a stream puts them back in order


@dataclass(frozen=True, eq=False)
class Embedding:
    """An embedding holds one sentence's words and vectors. NumPy takes it as an array.

    Attributes:
        words: The sentence's words.
        vectors: A float32 array of (layers, words, width), without any axis that was reduced.
        offsets: Where each word starts and ends in the sentence, or None if it came as words.

    >>> load().embed(["Let's play"])[0].offsets
    [(0, 3), (3, 5), (6, 10)]
    """

    words: list[str]
    vectors: np.ndarray
    offsets: list[tuple[int, int]] | None = None

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return self.vectors.astype(dtype or self.vectors.dtype, copy=bool(copy))


class Embedder:
    """An embedder turns sentences into vectors, with a model and its tokenizer. `load` makes one.

    >>> [sentence] = load().embed(["Let's play baseball"], layers="top")
    >>> sentence.words, sentence.vectors.shape
    (['Let', "'s", 'play', 'baseball'], (4, 256))
    """

    def __init__(self, model: ElmoModel, tokenizer: ElmoTokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer

    def embed(
        self,
        sentences: Iterable[object],
        layers: str = LAYERS,
        pooling: str | None = None,
        *,
        text_column: str | None = None,
    ) -> list[Embedding]:
        """Give an `Embedding` for each sentence, in order.

        Args:
            sentences: Each is raw text, or a list of its words. They may also be a `Series`, or the
                rows of a `DataFrame`, a `Dataset` or a list of dictionaries.
            layers: "all" gives (layers, words, width). "top", "average", "sum" and the model's own
                "mix" give (words, width), and "concat" gives (words, layers * width).
            pooling: "mean" or "max" joins the words into one vector, which is zero if there are
                none. A sentence encoder gives its own vector in place of that, and of "all".
            text_column: The column of the rows that holds the text. By default it is one with a
                usual name, such as `text`.
        """
        return list(self._in_order(texts_in(sentences, text_column), layers, pooling, math.inf))

    def stream(
        self,
        sentences: Iterable[object],
        layers: str = LAYERS,
        pooling: str | None = None,
        *,
        text_column: str | None = None,
    ) -> Iterator[Embedding]:
        """Yield the results of `embed` one by one, so that memory does not grow with the input."""
        word_bytes = 4 * math.prod(shape_of(self.model.config, 1, layers, pooling))
        window_words = math.inf if pooling else WAITING_BYTES / word_bytes
        return self._in_order(texts_in(sentences, text_column), layers, pooling, window_words)

    def _in_order(
        self, sentences: Iterable[object], layers: str, pooling: str | None, window_words: float
    ) -> Iterator[Embedding]:
        require_known(layers, pooling)
        to_split, originals = tee(sentences)  # a window is read ahead of its results
        found = windows(split_words(to_split, self.tokenizer), window_words)
        return map(_with_offsets, self._embed_windows(found, layers, pooling), originals)

    def _embed_windows(
        self, found: Iterable[list[list[str]]], layers: str, pooling: str | None
    ) -> Iterator[Embedding]:
        for window in found:
            vectors = dict(embed_window(self.model, self.tokenizer, window, layers, pooling))
            for index, words in enumerate(window):
                yield Embedding(words, vectors.pop(index))


def load(
    model: str | Path = BUNDLED_MODEL, device: str | None = None, precision: str = PRECISION
) -> Embedder:
    """Load an ELMo for embedding. The default is the small English one in the package.

    Args:
        model: A saved folder, a Hub repository, "bundled", or a published model's name such as
            "original", which is downloaded and converted once.
        device: A device such as "cpu", "cuda:1" or "mps". By default it is a CUDA or Intel GPU,
            if there is one.
        precision: "fp32" is the default, "int8" is faster on a CPU, and "fp16" and "bf16" are for
            a GPU.

    >>> load().embed(["Let's play baseball"])[0].vectors.shape
    (3, 4, 256)
    """
    return Embedder(*load_model(ElmoModel, resolve(model), device, precision))


def _with_offsets(result: Embedding, sentence: object) -> Embedding:
    """Add the offsets of a raw text's words. Finding them is cheaper than splitting it again."""
    if not isinstance(sentence, str):
        return result
    text = valid_text(sentence)  # as the tokenizer saw it
    offsets, end = [], 0
    for word in result.words:
        start = text.find(word, end)
        end = start + len(word)
        offsets.append((start, end))
    return Embedding(result.words, result.vectors, offsets)
