"""A path gives each word of a sentence the number of a label."""

from collections.abc import Iterable, Sequence

from torch import Tensor


def labels_of_paths(paths: Tensor, lengths: Iterable[int], names: Sequence[str]) -> list[list[str]]:
    """Cut the padding from paths of (batch, words), and name their labels."""
    rows = zip(paths.tolist(), lengths, strict=True)
    return [[names[number] for number in path[:length]] for path, length in rows]
