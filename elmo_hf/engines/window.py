"""Many batches in one go, for `Embedder`: each distinct word of them all is encoded once, the
engine looks ahead, and no padded copy of the layers is made."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from ..batching import encode
from ..bilm import Sentences
from ..characters import numbered
from ..inputs import word_mask
from ..modeling_elmo import ElmoModel
from ..tokenization_elmo import ElmoTokenizer
from .cpu.inference import Inference
from .obstacles import is_customised

ENCODED_WORDS = 2048  # at a time

Batch = list[list[str]]


@torch.inference_mode()
def read_window(
    model: ElmoModel, tokenizer: ElmoTokenizer, batches: list[Batch], layers: slice
) -> Iterator[np.ndarray] | None:
    """Each sentence's (layers, words, hidden_size); or None if the model has to be called."""
    if type(model) is not ElmoModel or is_customised(model) or is_customised(model.scalar_mix):
        return None
    engine = model.bilm.choose_engine(None, 0.0)
    if not isinstance(engine, Inference):
        return None
    words = list(dict.fromkeys(word for batch in batches for word in chain.from_iterable(batch)))
    vectors, rows = _encode(model, engine, tokenizer, words), numbered(words, first=2)

    def as_rows(batch: Batch) -> Sentences:
        lengths = [len(sentence) + 2 for sentence in batch]
        padded = np.zeros((len(batch), max(lengths)), dtype=np.int64)
        for row, sentence in zip(padded, batch, strict=True):
            row[: len(sentence) + 2] = [0, *map(rows.__getitem__, sentence), 1]
        return Sentences(vectors, torch.from_numpy(padded), torch.tensor(lengths), closed=False)

    return engine.read_batches(map(as_rows, batches), layers)


def _encode(
    model: ElmoModel, engine: Inference, tokenizer: ElmoTokenizer, words: list[str]
) -> Tensor:
    """(2 + words, projection_size), after the two boundaries.

    This is done ahead of the batches: it wakes torch's other threads, which then spin a while.
    """
    vectors = torch.empty(2 + len(words), model.config.projection_size, dtype=torch.float32)
    for start in range(0, len(words) or 1, ENCODED_WORDS):
        inputs = encode(tokenizer, [words[start : start + ENCODED_WORDS]])
        mask = word_mask(model.config, inputs["char_ids"], None)
        [ids] = model.bilm.spell_sentences(inputs["char_ids"], inputs.get("vocab_ids"), mask)
        found = engine.encode_words(ids)
        vectors[:2], vectors[2 + start : start + len(found)] = found[[0, -1]], found[1:-1]
    return vectors
