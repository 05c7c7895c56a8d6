"""Development data choose a classifier's temperature, and the shares of its network and its bag."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from elmo_hf.model.bag import Bag
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.texts.data import problem_type_of
from elmo_hf.tasks.texts.labels import REGRESSION

from . import weighting
from .layers import bag_of, rescale
from .predictor import logits_of

TEMPERATURES = (2 ** torch.linspace(-1, 3, 33)).tolist()
SHARES = torch.linspace(0.01, 0.99, 50)  # of the network in the logits
# A network that has fitted every text is far too sure of itself, so a small share is a fair vote.
SHARE_PRIOR = torch.distributions.Beta(1.0, 5.0)


@torch.no_grad()
def calibrate(runner: Runner, items: Sequence[Item], targets: np.ndarray) -> float | None:
    """Fit the model's probabilities to the targets of the items, and return its temperature."""
    kind, wanted = problem_type_of(runner.model.config), torch.from_numpy(targets).float()
    if kind == REGRESSION:
        return None
    logits = _logits(runner, items)
    best = min(TEMPERATURES, key=lambda x: weighting.losses(logits / x, wanted, kind).mean())
    if (bag := bag_of(runner.model)) is not None:
        bag.shares /= best
    else:
        rescale(runner.model, 1 / best)
    return best


@torch.no_grad()
def choose_shares(bag: Bag, runner: Runner, items: Sequence[Item], targets: np.ndarray) -> None:
    """Give the network its expected share. A few items move that little from the prior's mean."""
    kind, wanted = problem_type_of(runner.model.config), torch.from_numpy(targets).float()
    importance = torch.from_numpy(weighting.importance(targets, kind)).float()
    set_share(bag, 1)
    of_network = _logits(runner, items)
    set_share(bag, 0)
    of_bag = _logits(runner, items)

    def log_likelihood(logits: Tensor) -> Tensor:
        """Take the best scale, so that neither part wins only by being better calibrated."""
        if kind == REGRESSION:  # normal errors
            return -len(items) / 2 * (logits - wanted).square().mean().clamp(min=1e-30).log()
        losses = (weighting.losses(logits / x, wanted, kind) for x in TEMPERATURES[::4])
        return -torch.stack([(importance * x).sum() for x in losses]).min()

    fits = torch.stack([log_likelihood(of_bag.lerp(of_network, share)) for share in SHARES])
    set_share(bag, float((fits + SHARE_PRIOR.log_prob(SHARES)).softmax(0) @ SHARES))


def set_share(bag: Bag, network: float) -> None:
    bag.shares.copy_(torch.tensor([network, 1 - network]))


def _logits(runner: Runner, items: Sequence[Item]) -> Tensor:
    return torch.stack(list(logits_of(runner, items)))
