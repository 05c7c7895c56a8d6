"""A config that describes no possible model is refused here, with the name of the option."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from .head_options import HEADS, either, head_names

if TYPE_CHECKING:
    from .configuration_elmo import ElmoConfig


def check_config(config: "ElmoConfig") -> None:
    _check_bilm(config)
    _check_head(config)


def _check_bilm(config: "ElmoConfig") -> None:
    for name in ("char_embedding_size", "num_hidden_layers", "projection_size", "num_sampled"):
        if getattr(config, name) < 1:
            raise ValueError(f"{name} must be at least 1, not {getattr(config, name)}")
    for name in ("cell_clip", "projection_clip"):
        limit = getattr(config, name)
        if limit is not None and not limit > 0:
            raise ValueError(f"{name} must be positive, or None for no clip, not {limit}")
    _require_one_of("activation", config.activation, ["relu", "tanh"])
    _require_filters("filters", config.filters)
    if config.cell_size < config.projection_size and not config.always_project:
        raise ValueError(
            f"cell_size ({config.cell_size}) is below projection_size "
            f"({config.projection_size}), the output's"
        )
    if config.max_characters_per_token < max([3, *(width for width, _ in config.filters)]):
        raise ValueError("max_characters_per_token is below 3, or below the widest filter")
    if not config.filters and not config.word_embedding_size:
        raise ValueError("the word encoder needs filters or a word_embedding_size")
    if config.word_embedding_size and not config.vocab_size:
        raise ValueError("word_embedding_size needs vocab_size, the number of words")
    if config.tie_word_embeddings and config.word_embedding_size != config.projection_size:
        raise ValueError("tie_word_embeddings needs word_embedding_size == projection_size")


def _check_head(config: "ElmoConfig") -> None:
    _require_one_of("task", config.task, list(HEADS))
    _require_one_of("head", config.head, head_names())
    _require_one_of("pooling", config.pooling, ["mean", "max", "attention"])
    _require_filters("char_feature_filters", config.char_feature_filters or [])
    for name in ("head_gain", "mix_gain"):
        gain = getattr(config, name)
        if gain is not None and (gain < 1 or gain.bit_count() != 1):
            raise ValueError(f"{name} must be a power of two, such as 1 or 32, not {gain}")


def _require_one_of(name: str, value: str | None, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise ValueError(f"{name} must be {either(choices)}, not {value!r}")


def _require_filters(name: str, pairs: Sequence[Sequence[int]]) -> None:
    if any(len(pair) != 2 or min(pair) < 1 for pair in pairs):
        raise ValueError(f"{name} must be positive [width, count] pairs, not {pairs}")
