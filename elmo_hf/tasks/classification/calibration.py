"""Development data choose a classifier's temperature, and the shares of its network and its bag."""

from collections.abc import Sequence

import numpy as np
import torch

from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.texts.data import problem_type_of
from elmo_hf.tasks.texts.labels import REGRESSION

from . import weighting
from .layers import rescale
from .predictor import logits_of

TEMPERATURES = (2 ** torch.linspace(-1, 3, 33)).tolist()
NETWORK_SHARE = 0.25  # in the logits, unless there are enough development data to choose it


@torch.no_grad()
def calibrate(runner: Runner, items: Sequence[Item], targets: np.ndarray) -> float | None:
    """Fit the model to the targets of the items, and return its temperature."""
    kind, wanted = problem_type_of(runner.model.config), torch.from_numpy(targets).float()
    if kind == REGRESSION:
        return None
    logits = torch.stack(list(logits_of(runner, items)))
    best = min(TEMPERATURES, key=lambda x: weighting.losses(logits / x, wanted, kind).mean())
    rescale(runner.model, 1 / best)
    return best
