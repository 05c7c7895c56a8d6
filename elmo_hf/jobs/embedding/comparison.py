"""Measure how alike a word's uses are in each layer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .embedder import Embedder


@dataclass(frozen=True)
class Use:
    words: list[str]
    position: int


def compare(
    embedder: Embedder, word: str, sentences: Sequence[str], max_uses: int = 1000
) -> tuple[list[Use], np.ndarray]:
    """Return a word's uses, in upper or lower case, and their cosines as (layers, uses, uses)."""
    uses, vectors = [], []
    for sentence, embedding in zip(sentences, embedder.embed(sentences), strict=True):
        words = embedding.words
        positions = [i for i, found in enumerate(words) if found.casefold() == word.casefold()]
        if not positions:
            raise ValueError(f"{word!r} is not a word of {sentence!r}. Each line must have it.")
        uses += [Use(words, position) for position in positions]
        vectors.append(embedding.vectors[:, positions])
    if len(uses) < 2:
        raise ValueError(f"there are not two uses of {word!r} to compare: give another sentence")
    if len(uses) > max_uses:
        raise ValueError(f"{len(uses):,} uses of {word!r} are over the limit of {max_uses:,}")
    unit = np.concatenate(vectors, axis=1)
    unit /= np.linalg.norm(unit, axis=2, keepdims=True).clip(min=1e-12)
    return uses, unit @ unit.transpose(0, 2, 1)
