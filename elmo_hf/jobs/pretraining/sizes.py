"""This module lists the sizes that a new model may have."""

from dataclasses import dataclass, field

from elmo_hf.model.configuration_elmo import ElmoConfig


@dataclass(frozen=True)
class Size:
    vocab_size: int
    num_sampled: int
    learning_rate: float
    architecture: dict[str, object] = field(default_factory=dict)  # beside ElmoConfig's defaults


def _shape(cell_size: int, projection_size: int, **options: object) -> dict[str, object]:
    return dict(
        cell_size=cell_size, projection_size=projection_size, num_highway_layers=1, **options
    )


_TINY_FILTERS = [[1, 32], [2, 32], [3, 64], [4, 128], [5, 128], [6, 128]]

SIZES = {
    "tiny": Size(30_000, 2048, 5e-3, _shape(512, 128, filters=_TINY_FILTERS)),
    "small": Size(100_000, 8192, 2e-3, _shape(1024, 128)),
    "medium": Size(250_000, 8192, 1.5e-3, _shape(2048, 256)),
    "original": Size(793_471, 8192, 1e-3),
}


def size_of(config: ElmoConfig) -> Size:
    """Find the smallest size whose LSTMs are as wide as a model's."""
    for size in SIZES.values():
        if config.cell_size <= ElmoConfig.from_dict(dict(size.architecture)).cell_size:
            return size
    return SIZES["original"]
