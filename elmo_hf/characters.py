"""Words as rows of character ids: the input that the tokenizer and the model agree on."""

from collections.abc import Sequence

import numpy as np

# 0 fills a padding word, and 1 to 256 are the UTF-8 bytes, each raised by one.
BEGIN_SENTENCE, END_SENTENCE, BEGIN_WORD, END_WORD, FILL = range(257, 262)
NUM_CHARACTERS = 262


def spell(words: Sequence[str], width: int) -> np.ndarray:
    """Ids of shape (words, width). As in the original, bytes past `width - 2` are cut."""
    encoded = [word.encode()[: width - 2] for word in words]
    lengths = np.array([len(word) for word in encoded], dtype=np.int64)
    rows = np.full((len(words), width), FILL, dtype=np.int64)
    rows[:, 0] = BEGIN_WORD
    is_byte = np.arange(width - 1) < lengths[:, None]
    rows[:, 1:][is_byte] = np.frombuffer(b"".join(encoded), np.uint8).astype(np.int64) + 1
    rows[np.arange(len(words)), lengths + 1] = END_WORD
    return rows


def spell_boundaries(width: int) -> list[list[int]]:
    """The one-character words that begin and end a sentence."""
    fill = [FILL] * (width - 3)
    return [[BEGIN_WORD, mark, END_WORD, *fill] for mark in (BEGIN_SENTENCE, END_SENTENCE)]


def read_word(row: Sequence[int]) -> str:
    """The word that a row spells, less a last character that the cut split."""
    return bytes(id_ - 1 for id_ in row if 0 < id_ < BEGIN_SENTENCE).decode(errors="ignore")
