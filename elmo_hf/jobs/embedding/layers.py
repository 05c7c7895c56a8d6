"""Reduce a sentence's layers and pool its words, as the options `layers` and `pooling` ask."""

from collections.abc import Callable

import numpy as np
import torch

from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoModel
from elmo_hf_settings import LAYER_CHOICES

REDUCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {  # each takes (layers, words, width)
    "all": lambda stack: stack,
    "top": lambda stack: stack[-1],
    "average": lambda stack: stack.mean(0),
    "sum": lambda stack: stack.sum(0),
    "concat": lambda stack: np.concatenate(stack, axis=1),
}
POOLINGS: dict[str, Callable[..., np.ndarray]] = {"mean": np.mean, "max": np.max}


def require_known(layers: str, pooling: str | None) -> None:
    if layers not in LAYER_CHOICES:
        raise ValueError(f"layers must be one of {', '.join(LAYER_CHOICES)}, not {layers!r}")
    if pooling is not None and pooling not in POOLINGS:
        raise ValueError(f"pooling must be None, {' or '.join(POOLINGS)}, not {pooling!r}")


def gives_its_own_vector(config: ElmoConfig, layers: str, pooling: str | None) -> bool:
    """Tell whether a model is a sentence encoder, and is not asked for some layer of its words."""
    return config.task == "similarity" and (layers == "all" or pooling is not None)


def shape_of(config: ElmoConfig, words: int, layers: str, pooling: str | None) -> tuple[int, ...]:
    """Return the shape that the vectors of a sentence will have."""
    require_known(layers, pooling)
    if gives_its_own_vector(config, layers, pooling):
        return (config.pooler_size,)
    count, width = config.num_hidden_layers + 1, config.hidden_size
    shape = [count * width if layers == "concat" else width]
    if pooling is None:
        shape.insert(0, words)
    if layers == "all":
        shape.insert(0, count)
    return tuple(shape)


@torch.inference_mode()
def reduce_layers(model: ElmoModel, layers: str, stack: np.ndarray) -> np.ndarray:
    """Reduce one sentence's (layers, words, width) to what `layers` names."""
    if layers == "mix":
        batch = torch.from_numpy(stack).transpose(0, 1)[None]  # (1, words, layers, width)
        return model.scalar_mix(batch, torch.tensor([stack.shape[1]]))[0].numpy()
    return REDUCTIONS[layers](stack)


def pool_words(vectors: np.ndarray, pooling: str | None) -> np.ndarray:
    if pooling is None:
        return vectors
    if vectors.size == 0:
        return vectors.sum(axis=-2)  # zeros, where a mean or a maximum would be undefined
    return POOLINGS[pooling](vectors, axis=-2)
