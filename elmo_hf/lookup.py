"""Words as rows of ids in the tables that some models have."""

from collections.abc import Sequence

import numpy as np

UNKNOWN_FEATURE, FIRST_FEATURE = 1, 2  # 0 is padding
FEATURE_CHARACTERS = 256  # of a word, for character features with an alphabet of their own


def numbered(items: Sequence[str], first: int = 0) -> dict[str, int]:
    return {item: number for number, item in enumerate(items, first)}


class Features:
    """Makes `feature_ids`: a word's row in a task's word table, then those of its characters."""

    def __init__(self, words: Sequence[str], characters: Sequence[str], lowercase: bool) -> None:
        self.words, self.lowercase = numbered(words, FIRST_FEATURE), lowercase
        self.characters = numbered(characters, FIRST_FEATURE)
        self.width = 1 + (FEATURE_CHARACTERS if characters else 0)

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        rows = np.zeros((len(words), self.width), dtype=np.int64)
        for row, word in zip(rows, words, strict=True):
            row[0] = self.words.get(word.lower() if self.lowercase else word, UNKNOWN_FEATURE)
            ids = [self.characters.get(c, UNKNOWN_FEATURE) for c in word[: self.width - 1]]
            row[1 : 1 + len(ids)] = ids
        return rows
