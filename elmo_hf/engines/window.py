"""Run a window of many batches at once, for `Embedder`.

Each distinct word of the window is encoded once, the engine starts a batch before the last one has
finished, and no padded copy of the layers is made.
"""

from collections.abc import Iterator

import numpy as np
import torch

from elmo_hf.model.bilm import Sentences
from elmo_hf.model.characters import numbered
from elmo_hf.model.inputs import word_mask
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer

from .cpu.buffers import buffer
from .cpu.inference import Inference
from .eligibility import is_customised

ENCODED_WORDS = 1536  # at a time, as malloc holds on to the memory of a larger result


@torch.inference_mode()
def read_window(
    model: ElmoModel, tokenizer: ElmoTokenizer, batches: list[list[list[str]]], layers: slice
) -> Iterator[np.ndarray] | None:
    """Yield each sentence's (layers, words, hidden_size), or return None if no engine may run."""
    if type(model) is not ElmoModel or is_customised(model) or is_customised(model.scalar_mix):
        return None
    engine = model.bilm.choose_engine(None, 0.0)
    if not isinstance(engine, Inference):
        return None

    # All the words are encoded first, because that wakes torch's threads, which then spin.
    distinct = list(dict.fromkeys(word for batch in batches for words in batch for word in words))
    vectors = _encode_as_sentence(distinct, model, tokenizer, engine)
    row_of = numbered(distinct, first=1)
    begin, end = 0, len(distinct) + 1  # the rows of the two boundaries

    def as_rows(batch: list[list[str]]) -> Sentences:
        lengths = [len(words) + 2 for words in batch]
        padded = np.zeros((len(batch), max(lengths)), dtype=np.int64)
        for row, words in zip(padded, batch, strict=True):
            row[: len(words) + 2] = [begin, *(row_of[word] for word in words), end]
        return Sentences(vectors, torch.from_numpy(padded), torch.tensor(lengths), closed=False)

    return engine.read_batches(map(as_rows, batches), layers)


def _encode_as_sentence(
    words: list[str], model: ElmoModel, tokenizer: ElmoTokenizer, engine: Inference
) -> torch.Tensor:
    """Encode words between the two boundaries, as (words + 2, projection_size)."""
    inputs = tokenizer([words], is_split_into_words=True, return_tensors="pt")
    mask = word_mask(model.config, inputs["char_ids"], None)
    [ids] = model.bilm.spell_sentences(inputs["char_ids"], inputs.get("vocab_ids"), mask)
    vectors = buffer(len(ids), model.config.projection_size)
    for part, block in zip(vectors.split(ENCODED_WORDS), ids.split(ENCODED_WORDS), strict=True):
        part.copy_(engine.encode_words(block))
    return vectors
