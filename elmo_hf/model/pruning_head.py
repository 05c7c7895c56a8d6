"""This resolver scores only a mention's likeliest antecedents in full, as in Lee et al. 2018.

A cheap score chooses them. That takes a fifth of the time, and lets a mention look further back.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from .configuration_elmo import ElmoConfig
from .coreference_head import CoreferenceHead, SpanParts, in_blocks
from .layers import Dense, Table
from .padding import MASKED

MAX_ANTECEDENTS, KEPT_ANTECEDENTS = 600, 32
DISTANCE_EDGES = [1, 2, 3, 4, 5, 7, 10, 15, 22, 31, 45, 63, 127, 255]  # in mentions
RELATIONS = 32  # every combination of the five tests in `_relations`
MENTIONS_AT_ONCE = 1024


class PruningHead(CoreferenceHead):
    distance_edges = DISTANCE_EDGES

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__(config)
        size, hidden = self.lstms.size, len(self.as_product.bias)
        self.coarse_query = Dense(size, size)
        self.coarse_output = Dense(size, len(DISTANCE_EDGES) + 1 + RELATIONS)
        self.relations = Table(RELATIONS, hidden)

    def _score_pairs(
        self, g: Tensor, mention_logits: Tensor, parts: SpanParts, spans: Tensor
    ) -> Tensor:
        """s(i, j) = s_m(i) + s_m(j) + s_c(i, j) + s_a(i, j), where s_c(i, j) = g_i W g_j + priors

        The priors are what mention i expects of its antecedent's distance and relation to it.
        """
        distances, bins = self._distances(min(MAX_ANTECEDENTS, len(g)), g.device)
        queries = self.coarse_query(g) / g.shape[1]
        distance_priors, relation_priors = self.coarse_output(g).tensor_split([-RELATIONS], dim=1)
        anaphors, antecedents = self.as_anaphor(g), self.as_antecedent(g)

        def score(i: Tensor) -> Tensor:
            j = (i[:, None] - distances).clamp(min=0)  # (mentions, K)
            earliest, relations = int(j.min()), _relations(parts, spans, i[:, None], j)
            products = (queries[i] @ g[earliest : int(i[-1]) + 1].T).gather(1, j - earliest)
            priors = distance_priors[i][:, bins] + relation_priors[i].gather(1, relations)
            coarse = mention_logits[i, None] + mention_logits[j] + products + priors
            coarse = coarse.masked_fill(i[:, None] < distances, MASKED)
            best, kept = coarse.topk(min(KEPT_ANTECEDENTS, coarse.shape[1]))  # (mentions, kept)

            j = j.gather(1, kept)
            pairs = self.as_product(g[i, None] * F.embedding(j, g))
            pairs = pairs + anaphors[i, None] + F.embedding(j, antecedents)
            pairs = pairs + self.distances(bins[kept]) + self.relations(relations.gather(1, kept))
            fine = (best + self.pair_scorer(pairs)).masked_fill(i[:, None] <= kept, MASKED)
            return torch.full_like(coarse, MASKED).scatter(1, kept, fine.to(coarse.dtype))

        mentions = torch.arange(len(g), device=g.device)
        return F.pad(in_blocks(score, mentions, MENTIONS_AT_ONCE), (1, 0))


def _relations(parts: SpanParts, spans: Tensor, i: Tensor, j: Tensor) -> Tensor:
    """Number each pair of mentions by which of five things are true of it."""
    starts, ends = spans.unbind(1)
    first, last = parts.spelling[starts], parts.spelling[ends]
    sentence_ends = starts + parts.words_left[starts]
    tests = [
        first[i] == first[j],
        last[i] == last[j],
        (first[i] == last[j]) | (last[i] == first[j]),
        sentence_ends[i] == sentence_ends[j],
        starts[i] <= ends[j],  # one lies inside the other
    ]
    return torch.stack([2**bit * test for bit, test in enumerate(tests)]).sum(0)
