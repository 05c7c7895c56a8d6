"""A head's table of words may start from a file in GloVe's or word2vec's text format."""

from collections.abc import Collection

import numpy as np

from elmo_hf.io.text import read_lines

COMMON_VECTORS = 100_000  # taken from the top of the file, beside the training words


def read_word_vectors(path: str, wanted: Collection[str]) -> dict[str, np.ndarray]:
    """Read the vectors of the commonest words and of the `wanted` ones.

    Words are put in lower case, and the first of several that are then alike is kept.
    """
    vectors: dict[str, np.ndarray] = {}
    size = 0
    for number, line in enumerate(read_lines(path), start=1):
        # Once the size is known, the line is split from the right, since a word may hold spaces.
        cells = line.replace("\t", " ").rstrip(" ").rsplit(" ", size or -1)
        is_header = not size and len(cells) == 2 and all(map(str.isdigit, cells))  # word2vec's
        if is_header or not line.strip():
            continue
        size = size or len(cells) - 1
        word = cells[0].lower()
        if word not in vectors and (len(vectors) < COMMON_VECTORS or word in wanted):
            try:
                vectors[word] = _vector(cells[1:], size)
            except ValueError:
                raise ValueError(f"{path}, line {number}: not a word and {size} numbers") from None
    if not vectors:
        raise ValueError(f"{path} holds no word vectors")
    return vectors


def _vector(cells: list[str], size: int) -> np.ndarray:
    vector = np.array(cells, dtype=np.float32)
    if not size or len(vector) != size or not np.isfinite(vector).all():
        raise ValueError(f"not {size} finite numbers")
    return vector
