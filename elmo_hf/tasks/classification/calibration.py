"""Development data choose a classifier's temperature, and the shares of its network and its bag."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from elmo_hf.model.bag import Bag
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.texts.data import problem_type_of
from elmo_hf.tasks.texts.labels import REGRESSION, SINGLE

from . import weighting
from .layers import bag_of, rescale
from .predictor import logits_of

TEMPERATURES = (2 ** torch.linspace(-1, 3, 33)).tolist()
FIRST_SHARE = 1 / 6  # of the network in the logits, while it is trained
VOTES = torch.linspace(0.01, 0.99, 50)  # the network's, once both parts' logits have one spread
VOTE_PRIOR = torch.distributions.Beta(2.0, 3.0)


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
    """Give the network its expected vote. A few items move that little from the prior's mean."""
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

    # After a few texts the network is sure of everything, and the bag of nothing. Unless their
    # logits are brought to one spread, any share lets the network decide alone.
    weights = VOTES * _spread(of_bag, kind) / _spread(of_network, kind)
    shares = weights / (weights + 1 - VOTES)
    fits = torch.stack([log_likelihood(of_bag.lerp(of_network, share)) for share in shares])
    vote = (fits + VOTE_PRIOR.log_prob(VOTES)).softmax(0) @ VOTES
    set_share(bag, float(shares[(VOTES - vote).abs().argmin()]))


def set_share(bag: Bag, network: float) -> None:
    bag.shares.copy_(torch.tensor([network, 1 - network]))


def _spread(logits: Tensor, kind: str) -> float:
    """Measure how sure some logits are. Scores are in the data's own units, and need no scaling."""
    if kind == REGRESSION:
        return 1.0
    centred = logits - logits.mean(1, keepdim=True) if kind == SINGLE else logits
    return max(float(centred.square().mean().sqrt()), 1e-6)


def _logits(runner: Runner, items: Sequence[Item]) -> Tensor:
    return torch.stack(list(logits_of(runner, items)))
