"""A classifier's bag is fitted here by itself, as a logistic or a ridge regression.

Its loss is convex, so L-BFGS finds the best weights in seconds, however few the texts are. Trained
together with the network, it would learn little, because the network soon fits every text.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.utils import ModelOutput

from elmo_hf.model.bag import SCALE, Bag
from elmo_hf.model.features import Words
from elmo_hf.model.ngrams import GROUPS, Ngrams, tf_idf
from elmo_hf.tasks.runner import Item, Runner, tokenized
from elmo_hf.tasks.texts.data import problem_type_of
from elmo_hf.tasks.texts.labels import REGRESSION, SINGLE

from . import weighting

# The prior variances of a weight, which scikit-learn calls C.
NGRAM_VARIANCE, VECTOR_VARIANCE = 10.0, 20.0
REGRESSION_PENALTY = 30  # how many times as much the weights of a standardised score cost
MAX_STEPS, HISTORY = 150, 10


class Weights(NamedTuple):
    ngrams: Tensor  # (buckets, labels)
    vectors: Tensor  # (width, labels)
    bias: Tensor


class SparseMatrix:
    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, height: int) -> None:
        order = rows.argsort()
        counts = rows.bincount(minlength=height)
        self.columns, self.values, self.starts = (
            columns[order],
            values[order],
            counts.cumsum(0) - counts,
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        return F.embedding_bag(
            self.columns, dense, self.starts, mode="sum", per_sample_weights=self.values
        )


class Design(NamedTuple):
    """A regression has these inputs, with a row for each example."""

    ngrams: SparseMatrix
    transposed: SparseMatrix
    vectors: Tensor  # (examples, width), where the width is 0 without a sentence encoder

    def logits(self, weights: Weights) -> Tensor:
        return self.ngrams @ weights.ngrams + self.vectors @ weights.vectors + weights.bias


@torch.no_grad()
def fit_bag(bag: Bag, runner: Runner, items: Sequence[Item], kept: Sequence[int] = ()) -> None:
    """Fit the bag to the items, but not its `kept` labels. A trained bag stays near its weights."""
    ngrams, vectors = _features(bag, runner, items)
    if not bag.ngram_weights.any():  # trained weights are right only with their own idf
        counts = ngrams.buckets.bincount(minlength=len(bag.idf))
        bag.idf.copy_(torch.log((1 + len(items)) / (1 + counts)) + 1)

    # Only the rows of weights that some example reaches are solved for.
    buckets, columns = ngrams.buckets.unique(return_inverse=True)
    rows, values = ngrams.groups // GROUPS, tf_idf(ngrams, bag.idf.cpu(), len(items))
    filled = vectors.any(0)  # single texts leave the columns of a pair empty
    design = Design(
        SparseMatrix(rows, columns, values, len(items)),
        SparseMatrix(columns, rows, values, len(buckets)),
        vectors[:, filled],
    )
    for_vectors = (
        bag.bias.new_zeros(0, len(bag.bias)) if bag.vector_weights is None else bag.vector_weights
    )
    prior = Weights(
        *(SCALE * x.cpu() for x in (bag.ngram_weights[buckets], for_vectors[filled], bag.bias))
    )
    targets = np.array([item.labels for item in items])
    changes = _solve(design, prior, targets, problem_type_of(runner.model.config), kept)
    bag.ngram_weights[buckets] += changes.ngrams.to(bag.bias) / SCALE
    for_vectors[filled] += changes.vectors.to(bag.bias) / SCALE
    bag.bias.add_(changes.bias.to(bag.bias) / SCALE)


def _features(bag: Bag, runner: Runner, items: Sequence[Item]) -> tuple[Ngrams, Tensor]:
    """Return what the bag reads of each item, on the CPU."""
    seen: list[Words] = []

    def of_each(batch: list[Item], _: ModelOutput) -> list[tuple[Tensor, Tensor, Tensor]]:
        ngrams, vectors = bag.features(seen.pop(), len(batch))
        groups, buckets = ngrams.groups.cpu(), ngrams.buckets.cpu()
        sizes = (groups // GROUPS).bincount(minlength=len(batch)).tolist()
        rows = torch.zeros(len(batch), 0) if vectors is None else vectors.float().cpu()
        return list(zip((groups % GROUPS).split(sizes), buckets.split(sizes), rows, strict=True))

    runner.model.eval()
    with bag.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        kinds, buckets, vectors = zip(*runner.map(items, tokenized, of_each), strict=True)
    groups = torch.cat([GROUPS * index + x for index, x in enumerate(kinds)])
    ngrams = Ngrams(groups, torch.cat(buckets), torch.ones_like(groups, dtype=torch.bool))
    return ngrams, torch.stack(vectors)


def _solve(
    design: Design, prior: Weights, targets: np.ndarray, kind: str, kept: Sequence[int]
) -> Weights:
    """Find the changes to the weights that minimise the loss, with a penalty on their size."""
    wanted = torch.from_numpy(targets).float()
    importance = torch.from_numpy(weighting.importance(targets, kind)).float()
    is_free = torch.tensor([label not in kept for label in range(targets.shape[1])])
    # Without texts of the kept classes, a new one would raise its bias until it won everywhere.
    has_free_bias = not (kept and kind == SINGLE)
    strength = REGRESSION_PENALTY if kind == REGRESSION else 1
    before, changes = design.logits(prior), Weights(*map(torch.zeros_like, prior))

    def loss() -> Tensor:
        logits = (before + design.logits(changes)).requires_grad_()
        total = (importance * weighting.losses(logits, wanted, kind)).sum()
        # The rest is differentiated by hand, since autograd would sort the n-grams at every step.
        errors = is_free * torch.autograd.grad(total, logits)[0]
        changes.ngrams.grad = design.transposed @ errors
        changes.vectors.grad = design.vectors.T @ errors
        changes.bias.grad = has_free_bias * errors.sum(0)
        for change, variance in (
            (changes.ngrams, NGRAM_VARIANCE),
            (changes.vectors, VECTOR_VARIANCE),
        ):
            total = total + strength / variance * change.square().sum() / 2
            cast(Tensor, change.grad).add_(change, alpha=strength / variance)
        return total.detach()

    torch.optim.LBFGS(
        changes,
        max_iter=MAX_STEPS,
        tolerance_change=1e-4,
        history_size=HISTORY,
        line_search_fn="strong_wolfe",
    ).step(loss)
    return changes
