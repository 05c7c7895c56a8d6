"""A linear-chain conditional random field, over sentences that are padded on the right."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from .packing import reverse
from .tag_schemes import allowed_transitions

IMPOSSIBLE = -1e4  # finite, so that no gradient is NaN
LOWEST = -100.0  # of a logit: that of a label that no valid path has there
MARGIN = 1e-3  # by which the best path's logits lead, also in a tie


class Crf(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(size + 1, size + 1))  # as `allowed_transitions`

    @torch.compiler.disable  # as for the biLM
    def log_likelihood(self, emissions: Tensor, labels: Tensor, lengths: Tensor) -> Tensor:
        """(batch,). A word whose label is negative may have any: all are summed over."""
        if not emissions.shape[1]:
            return emissions.sum((1, 2))
        emissions, transitions = emissions.float(), self.transitions.float()
        every_label = torch.arange(emissions.shape[2], device=labels.device)
        wrong = (labels[..., None] >= 0) & (labels[..., None] != every_label)
        both = torch.cat([emissions.masked_fill(wrong, IMPOSSIBLE), emissions])
        scores, offsets = _sweep(both, transitions, torch.logsumexp)
        totals = (scores + transitions[:-1, -1]).logsumexp(2) + offsets.cumsum(1)
        given, any_path = totals.chunk(2)  # (batch, words): as if the sentence ended there
        last = (lengths - 1).clamp(min=0)[:, None]
        return (given - any_path).gather(1, last)[:, 0] * (lengths > 0)

    @torch.compiler.disable
    @torch.no_grad()
    def decode(self, emissions: Tensor, lengths: Tensor, labels: Sequence[str] | None) -> Tensor:
        """Logits whose argmax is the best valid path: (batch, words, labels).

        Each is the score of the best path through that label, less that of the best path of all.
        Without the names of the `labels`, any path is valid.
        """
        emissions = emissions.float()
        if not emissions.shape[1]:
            return emissions
        transitions = self.constrained(labels)
        forward, _ = _sweep(emissions, transitions, torch.amax)
        backward, _ = _sweep(reverse(emissions, lengths), transitions.T, torch.amax)
        through = forward + reverse(backward, lengths) - emissions
        logits = (through - through.amax(2, keepdim=True)).clamp(LOWEST, -MARGIN)

        edge = following = torch.full_like(lengths, emissions.shape[2])
        path = []
        for time in reversed(range(emissions.shape[1])):
            path.append((forward[:, time] + transitions.T[following, :-1]).argmax(1))
            following = torch.where(time < lengths, path[-1], edge)
        return logits.scatter(2, torch.stack(path[::-1], dim=1)[..., None], 0.0)

    def constrained(self, labels: Sequence[str] | None) -> Tensor:
        if labels is None:
            return self.transitions.float()
        allowed = torch.tensor(allowed_transitions(labels), device=self.transitions.device)
        return self.transitions.float().masked_fill(~allowed, IMPOSSIBLE)


def _sweep(
    emissions: Tensor, transitions: Tensor, reduce: Callable[..., Tensor]
) -> tuple[Tensor, Tensor]:
    """The sum or maximum over the paths that reach each label at each word: (batch, words, labels).

    Each step's maximum is taken out, to keep long sentences precise, and returned: (batch, words).
    """
    arriving, inner = transitions[-1, :-1], transitions[:-1, :-1]
    scores, offsets = [], []
    for emission in emissions.unbind(1):
        score = arriving + emission
        offsets.append(score.detach().amax(1))
        scores.append(score - offsets[-1][:, None])
        arriving = reduce(scores[-1][:, :, None] + inner, 1)
    return torch.stack(scores, dim=1), torch.stack(offsets, dim=1)
