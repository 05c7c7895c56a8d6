"""The layouts of a batch. Padded: (batch, words). Flat: sentence after sentence, each between its
two boundaries. Packed: step after step, with a row for each sentence that has not yet ended."""

import torch
from torch import Tensor


class Packing:
    """Index arithmetic between the layouts, from a (batch, words) mask that is true at words.

    Each direction reads its closing boundary only if `closed`: no word depends on that step.
    """

    @torch.compiler.disable  # every shape here depends on the data
    def __init__(self, mask: Tensor, closed: bool) -> None:
        self.mask = mask
        self.lengths = mask.sum(1) + 2  # (batch,)
        self.ends = self.lengths.cumsum(0) - 1  # flat positions of the boundaries
        self.begins = self.ends - self.lengths + 1
        self.size = int(self.lengths.sum())
        self.words = (self.begins[:, None] + mask.cumsum(1))[mask]  # flat positions of the words

        steps = self.lengths if closed else self.lengths - 1
        self.longest_first = steps.argsort(descending=True, stable=True)
        times = torch.arange(int(steps.max()), device=mask.device)
        running = times[:, None] < steps[self.longest_first]  # (steps, batch)
        self.batch_sizes: list[int] = running.sum(1).tolist()
        time, row = running.nonzero(as_tuple=True)
        sentence = self.longest_first[row]
        # The flat position of each packed row, for the forward and the backward direction.
        self.reading_orders = (self.begins[sentence] + time, self.ends[sentence] - time)

    def flatten(self, words: Tensor, begin: Tensor | int, end: Tensor | int) -> Tensor:
        """One id per word, in text order -> (flat,), with the ids of the boundaries."""
        flat = words.new_empty(self.size)
        flat[self.words], flat[self.begins], flat[self.ends] = words, begin, end
        return flat

    def unpack(self, packed: Tensor, direction: int) -> Tensor:
        """(packed, width) -> (flat, width)"""
        flat = packed.new_zeros(self.size, packed.shape[1])
        return flat.index_copy_(0, self.reading_orders[direction], packed)

    def pad(self, flat: Tensor) -> Tensor:
        """(flat, width) -> (batch, words, width), without boundaries and with zeros at padding."""
        return pad(flat[self.words], self.mask)


def leading(lengths: Tensor, width: int) -> Tensor:
    """The (batch, width) mask of sentences that are padded on the right."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


def reverse(x: Tensor, lengths: Tensor) -> Tensor:
    """(batch, words, width) with each sentence backwards, and its padding still on the right."""
    order = (lengths[:, None] - 1 - torch.arange(x.shape[1], device=x.device)) % x.shape[1]
    return x.gather(1, order[..., None].expand_as(x))


@torch.compiler.disable
def pad(words: Tensor, mask: Tensor) -> Tensor:
    """(all words, width) -> (batch, words, width), with zeros where the mask is false."""
    return words.new_zeros(*mask.shape, words.shape[1]).index_put_((mask,), words)
