"""Beside its network, a classifier has a linear model of n-grams and of the sentence's vector."""

import torch
from torch import Tensor, nn

from .configuration_elmo import ElmoConfig
from .features import Words
from .gain import Gained
from .ngrams import GROUPS, Ngrams, find_ngrams, tf_idf
from .pooling import side_by_side

MAX_BUCKETS, MAX_WEIGHTS = 2**18, 2**23  # many labels get fewer buckets
SCALE = 8  # each feature is small, so Adam needs longer steps here than in the network


def default_buckets(labels: int) -> int:
    return min(MAX_BUCKETS, MAX_WEIGHTS // max(labels, 1))


class Bag(Gained):
    """It starts at zero, so that a new model gives what its network does."""

    idf: Tensor
    shares: Tensor

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        labels = len(config.label_names)
        self.ngram_weights = nn.Parameter(torch.empty(config.ngram_buckets, labels))
        self.vector_weights = None
        if config.pooler_size:
            self.vector_weights = nn.Parameter(torch.empty(4 * config.pooler_size, labels))
        self.bias = nn.Parameter(torch.empty(labels))
        self.register_buffer("idf", torch.empty(config.ngram_buckets))
        self.register_buffer("shares", torch.empty(2))  # the network's, and its own

    def forward(self, words: Words, network: Tensor) -> Tensor:
        """logits = s[0] * network + s[1] * (W tf_idf(n-grams) + V [u; v; |u - v|; u * v] + b)

        `network` has the logits of the head, (batch, labels). u and v are the texts' vectors.
        """
        batch = network.shape[0]
        ngrams, vectors = self.features(words, batch)
        values = tf_idf(ngrams, self.idf, batch)
        terms = values[:, None] * self.ngram_weights.index_select(0, ngrams.buckets)
        logits = terms.new_zeros(network.shape).index_add(0, ngrams.groups // GROUPS, terms)
        if vectors is not None and self.vector_weights is not None:
            logits = logits + vectors @ self.vector_weights
        logits = self.gain * SCALE * (logits + self.bias).to(network.dtype)
        return (self.shares * torch.stack([network, logits], dim=2)).sum(2)

    def features(self, words: Words, batch: int) -> tuple[Ngrams, Tensor | None]:
        ngrams = find_ngrams(words.char_ids, words.mask, batch, len(self.idf))
        if words.vectors is None:
            return ngrams, None
        return ngrams, side_by_side(words.vectors, words.mask.sum(1), batch)
