"""A classifier's bag is fitted here by itself, as a logistic or a ridge regression.

Its loss is convex, so L-BFGS finds the best weights in seconds, however few the texts are. Trained
together with the network, it would learn little, because the network soon fits every text.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from elmo_hf.model.bag import SCALE, Bag
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.texts.data import problem_type_of
from elmo_hf.tasks.texts.labels import REGRESSION, SINGLE

from . import weighting
from .design import Design

PENALTY, REGRESSION_PENALTY = 0.2, 4.0  # on half the squared weights: scikit-learn's 1 / C
VECTOR_WORDS = 15  # at this length a text's vector is trusted as its n-grams are, and above it less
BALANCE = 1.0  # the penalty already holds a rare label back, so all labels weigh alike
MAX_STEPS, HISTORY, TOLERANCE = 150, 10, 1e-4


class Weights(NamedTuple):
    ngrams: Tensor  # (columns, labels)
    vectors: Tensor  # likewise
    bias: Tensor


@torch.no_grad()
def fit_bag(bag: Bag, runner: Runner, items: Sequence[Item], kept: Sequence[int] = ()) -> None:
    """Fit the bag to the items, but not its `kept` labels. A trained bag stays near its weights."""
    design, labels = Design(bag, runner, items), len(bag.bias)
    for_vectors = torch.zeros(0, labels) if bag.vector_weights is None else bag.vector_weights
    stored = [bag.ngram_weights, for_vectors, bag.bias]
    used = [design.has_bucket, design.has_number, torch.ones(labels, dtype=torch.bool)]
    prior = Weights(*(SCALE * x.cpu()[rows] for x, rows in zip(stored, used, strict=True)))

    targets = np.array([item.labels for item in items])
    changes = _solve(design, prior, targets, problem_type_of(runner.model.config), kept)
    for weights, rows, change in zip(stored, used, changes, strict=True):
        weights[rows.to(weights.device)] += change.to(weights) / SCALE


def _solve(
    design: Design, prior: Weights, targets: np.ndarray, kind: str, kept: Sequence[int]
) -> Weights:
    """Find the changes to the weights that minimise the loss, with a penalty on their size."""
    wanted = torch.from_numpy(targets).float()
    importance = torch.from_numpy(weighting.importance(targets, kind, BALANCE)).float()
    is_free = torch.tensor([label not in kept for label in range(targets.shape[1])])
    # Without texts of the kept classes, a new one would raise its bias until it won everywhere.
    has_free_bias = not (kept and kind == SINGLE)
    penalty = REGRESSION_PENALTY if kind == REGRESSION else PENALTY
    penalties = [penalty, penalty * max(design.mean_words / VECTOR_WORDS, 0.5), 0.0]
    before = design.times(prior.ngrams, prior.vectors) + prior.bias
    changes = Weights(*map(torch.zeros_like, prior))

    def loss() -> Tensor:
        logits = before + design.times(changes.ngrams, changes.vectors) + changes.bias
        total = (importance * weighting.losses(logits.requires_grad_(), wanted, kind)).sum()
        errors = is_free * torch.autograd.grad(total, logits)[0]
        gradients = [*design.gradients(errors), has_free_bias * errors.sum(0)]
        for change, gradient, weight in zip(changes, gradients, penalties, strict=True):
            change.grad = gradient.add_(change, alpha=weight)
            total = total + weight * change.square().sum() / 2
        return total.detach()

    torch.optim.LBFGS(
        changes,
        max_iter=MAX_STEPS,
        tolerance_change=TOLERANCE,
        history_size=HISTORY,
        line_search_fn="strong_wolfe",
    ).step(loss)
    return changes
