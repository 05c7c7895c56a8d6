"""A rare label counts for more in the loss, so that it is learnt and predicted."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from elmo_hf.tasks.texts.labels import MULTIPLE, REGRESSION

BALANCE = 0.75  # the power of a label's rarity: at 0 all examples weigh alike, and at 1 all labels


def class_weights(targets: np.ndarray, balance: float = BALANCE) -> np.ndarray:
    """Weigh each class, by 1 on average. `targets` is (examples, classes), with a 1 in each row."""
    counts = targets.sum(0)
    weights = counts.clip(min=1) ** -balance
    return weights * counts.sum() / (weights @ counts)


def positive_weights(targets: np.ndarray, balance: float = BALANCE) -> np.ndarray:
    """Weigh each label's 1 against its 0. `targets` is (examples, labels)."""
    positives = targets.sum(0).clip(min=1)
    return ((len(targets) - positives).clip(min=1) / positives) ** balance


def importance(targets: np.ndarray, problem_type: str, balance: float = BALANCE) -> np.ndarray:
    """Weigh each term of the loss. There is one for each example, or one for each of its labels."""
    if problem_type == REGRESSION:
        return np.ones_like(targets)
    if problem_type == MULTIPLE:
        return 1 + targets * (positive_weights(targets, balance) - 1)
    return targets @ class_weights(targets, balance)


def starting_bias(targets: np.ndarray, problem_type: str) -> np.ndarray:
    """Return the best logits for a model that does not yet read its text."""
    counts = targets.sum(0).clip(min=0.5)
    if problem_type == REGRESSION:
        return np.zeros(1)
    if problem_type == MULTIPLE:
        return np.log(positive_weights(targets) * counts / (len(targets) - counts).clip(min=0.5))
    weighted = class_weights(targets) * counts
    return np.log(weighted / weighted.max())


def losses(logits: Tensor, targets: Tensor, problem_type: str) -> Tensor:
    """Compute the terms of the loss, in the shape that `importance` gives."""
    if problem_type == REGRESSION:
        return torch.square(logits - targets)
    if problem_type == MULTIPLE:
        return F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return F.cross_entropy(logits, targets, reduction="none")
