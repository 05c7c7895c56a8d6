"""What a classifier's bag reads of all the training texts is gathered here, as matrices."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.utils import ModelOutput

from elmo_hf.model.bag import Bag
from elmo_hf.model.features import Words
from elmo_hf.model.ngrams import GROUPS, Ngrams, tf_idf
from elmo_hf.tasks.runner import Item, Runner, tokenized

BLOCK_WORDS = 500_000  # making a matrix takes several times its memory, so it is made in blocks


class SparseMatrix:
    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, height: int) -> None:
        order, counts = rows.argsort(), rows.bincount(minlength=height)
        self.columns, self.values = columns[order].int(), values[order]
        self.starts = (counts.cumsum(0) - counts).int()

    def __matmul__(self, dense: Tensor) -> Tensor:
        return F.embedding_bag(
            self.columns, dense, self.starts, mode="sum", per_sample_weights=self.values
        )


class Block(NamedTuple):
    ngrams: Ngrams
    vectors: Tensor  # (examples, width), where the width is 0 without a sentence encoder


class Design:
    """Each example has a row, with the TF-IDF of its n-grams and then its vector.

    Only the features that some example has get a column. A bag without weights gets its idf here.
    """

    def __init__(self, bag: Bag, runner: Runner, items: Sequence[Item]) -> None:
        blocks = [_read(bag, runner, part) for part in _parts(items)]
        counts = sum(x.ngrams.buckets.bincount(minlength=len(bag.idf)) for x in blocks)
        self.has_bucket = torch.as_tensor(counts) > 0
        if not bag.ngram_weights.any():  # trained weights are right only with their own idf
            bag.idf.copy_(torch.log((1 + len(items)) / (1 + torch.as_tensor(counts))) + 1)

        vectors = torch.cat([block.vectors for block in blocks])
        self.has_number = vectors.any(0)  # single texts leave the columns of a pair empty
        self.vectors = vectors[:, self.has_number]
        self.mean_words = fmean(len(words) for item in items for words in item.texts)
        self.sizes = [len(block.vectors) for block in blocks]

        self.matrices, self.transposed = [], []
        column_of, width = self.has_bucket.cumsum(0) - 1, int(self.has_bucket.sum())
        for size in self.sizes:
            ngrams = blocks.pop(0).ngrams  # which frees it
            rows, columns = ngrams.groups // GROUPS, column_of[ngrams.buckets]
            values = tf_idf(ngrams, bag.idf.cpu(), size)
            self.matrices.append(SparseMatrix(rows, columns, values, size))
            self.transposed.append(SparseMatrix(columns, rows, values, width))

    def times(self, for_ngrams: Tensor, for_vectors: Tensor) -> Tensor:
        """Multiply by weights of (columns, labels), which gives (examples, labels)."""
        return torch.cat([x @ for_ngrams for x in self.matrices]) + self.vectors @ for_vectors

    def gradients(self, errors: Tensor) -> tuple[Tensor, Tensor]:
        """Differentiate `times`. Autograd would sort the n-grams again at every step."""
        parts = zip(self.transposed, errors.split(self.sizes), strict=True)
        return torch.as_tensor(sum(x @ y for x, y in parts)), self.vectors.T @ errors


def _parts(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    count = max(1, len(items) * BLOCK_WORDS // sum(item.size + 1 for item in items))
    return (items[start : start + count] for start in range(0, len(items), count))


def _read(bag: Bag, runner: Runner, items: Sequence[Item]) -> Block:
    """Run the model, and keep on the CPU what its bag is given."""
    seen: list[Words] = []

    def of_each(batch: list[Item], _: ModelOutput) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        ngrams, vectors = bag.features(seen.pop(), len(batch))
        groups, buckets = ngrams.groups.int().cpu(), ngrams.buckets.int().cpu()
        sizes = (groups // GROUPS).bincount(minlength=len(batch)).tolist()
        rows = torch.zeros(len(batch), 0) if vectors is None else vectors.float().cpu()
        return zip((groups % GROUPS).split(sizes), buckets.split(sizes), rows, strict=True)

    runner.model.eval()
    with bag.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        kinds, buckets, vectors = zip(*runner.map(items, tokenized, of_each), strict=True)
    groups = torch.cat([GROUPS * index + x for index, x in enumerate(kinds)])
    ngrams = Ngrams(groups, torch.cat(buckets), counted=torch.tensor(True))
    return Block(ngrams, torch.stack(vectors))
