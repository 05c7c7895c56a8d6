"""A branch adds labels to a trained tagger, or adapts some, and keeps the rest by construction.

The tagger's first layers, its trunk, stay as they are. The branch reads what they read and give.
It can move probability freely among some labels, such as from O to a new type. But each of its two
steps changes the odds of any other label against those by a factor of at most exp(LEEWAY).
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .bilstm import BiLstmStack
from .layers import Dense

LEEWAY = 1.5  # lets a new type take a name that the trunk was unsure of
BRANCH_LSTM_SIZE = 64


class Branched(NamedTuple):
    scores: Tensor  # (batch, words, labels), with the added labels last
    changes: Tensor  # (batch, words, adapted labels): what was added to their scores


class Branch(nn.Module):
    """The arguments after `dropout` are the keys of an entry in `config.branches`.

    Args:
        known: The number of labels before this branch.
        added: The number of labels that it adds.
        adapted: The ids of the known labels whose scores it changes.
        sources: The ids of those from which the added labels may take words: O, if there is one.
    """

    def __init__(
        self,
        inputs: int,
        dropout: float,
        known: int,
        added: int,
        adapted: Sequence[int],
        sources: Sequence[int],
    ) -> None:
        super().__init__()
        self.known, self.added = known, added
        self.adapted, self.sources = list(adapted), list(sources)
        self.trained = sorted({*adapted, *sources})
        self.kept = [label for label in range(known) if label not in self.trained]
        self.dropout = nn.Dropout(dropout)
        self.lstms = BiLstmStack(inputs, BRANCH_LSTM_SIZE, depth=1, dropout=dropout)
        self.output = Dense(self.lstms.size, len(adapted) + added)

    def forward(self, x: Tensor, lengths: Tensor, scores: Tensor) -> Branched:
        """With r = W BiLSTM(x) + b, and the scores s so far, which are (batch, words, known):

        1. an adapted label gets s + r
        2. an added label gets max(s of the sources) + r
        """
        outputs = self.output(self.lstms(self.dropout(x), lengths)).to(scores.dtype)
        changes, leads = outputs.split([len(self.adapted), self.added], dim=2)

        ids = torch.tensor(self.adapted, dtype=torch.long, device=scores.device)
        changed = scores.index_add(2, ids, changes)
        scores = _shield(
            changed, self.trained, scores[..., self.trained], changed[..., self.trained]
        )

        sources = scores[..., self.sources]
        added = sources.amax(2, keepdim=True) + leads
        scores = _shield(scores, self.sources, sources, torch.cat([sources, added], dim=2))
        return Branched(torch.cat([scores, added], dim=2), changes)


def _shield(scores: Tensor, group: list[int], before: Tensor, after: Tensor) -> Tensor:
    """Move the labels outside a group as far as the group's total has moved, less LEEWAY."""
    moved = after.logsumexp(2, keepdim=True) - before.logsumexp(2, keepdim=True)
    is_outside = scores.new_tensor([label not in group for label in range(scores.shape[2])])
    return scores + is_outside * F.softshrink(moved, LEEWAY).to(scores.dtype)
