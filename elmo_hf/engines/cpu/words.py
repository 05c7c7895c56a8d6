"""Compute `WordEncoder.forward` with less work.

Short words are padded to 50 characters. Every window that covers only padding gives the same value,
so it is computed once.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from elmo_hf.engines.packing import take_rows
from elmo_hf.model.convolution import Convolution
from elmo_hf.model.word_encoder import Highway, WordEncoder

WORDS_AT_ONCE = 192  # 1.5 MiB of filters at the original size
GROUP_SIZE = 64  # words of similar length that are convolved together
SUMS_AT_ONCE = 2**14  # words times filters in a lookup: malloc holds on to the memory of more

Linear = Callable[[nn.Module, Tensor], Tensor]  # gives what calling the layer would
Pool = Callable[[WordEncoder, Tensor], Tensor]
Spell = Callable[[Tensor], Tensor]  # (words, characters) -> (words, filters)
Map = Callable[[Callable[[Tensor], Tensor], Sequence[Tensor]], Iterable[Tensor]]


def encode_words(
    encoder: WordEncoder, ids: Tensor, spell: Spell | None, linear: Linear, map_chunks: Map
) -> Tensor:
    """Encode words in chunks of similar length: (words, width) -> (words, projection_size)."""

    def encode(ids: Tensor) -> Tensor:
        parts = []
        if encoder.words is not None:
            parts.append(encoder.words(ids[:, 0]))
            ids = ids[:, 1:]
        if spell is not None:
            parts.append(spell(ids))
        return linear(encoder.projection, torch.cat(parts, dim=1) if len(parts) > 1 else parts[0])

    if ids.shape[0] <= GROUP_SIZE:
        return encode(ids)
    order = _lengths(ids).argsort()
    count = math.ceil(len(ids) / WORDS_AT_ONCE)
    count = count + count % 2 if count > 1 else 1  # an even number keeps two workers busy
    vectors = torch.cat(list(map_chunks(encode, take_rows(ids, order).chunk(count))))
    return take_rows(vectors, order.argsort())


def read_characters(encoder: WordEncoder, pool: Pool, linear: Linear, char_ids: Tensor) -> Tensor:
    """Compute the convolutions, their activation and the highways, as (words, filters)."""
    x = encoder.activation(pool(encoder, char_ids))
    for highway in cast(Iterable[Highway], encoder.highways):
        x = x.lerp(linear(highway.transform, x).relu(), linear(highway.gate, x).sigmoid())
    return x


def pool_by_products(encoder: WordEncoder, char_ids: Tensor) -> Tensor:
    """Return each filter's maximum over the positions of each word, as (words, filters)."""
    pooled = []
    for group, length in _groups(char_ids, _lengths(char_ids).tolist(), GROUP_SIZE):
        characters, maxima = encoder.characters(group), []  # (words, characters, char size)
        for convolution in cast(Iterable[Convolution], encoder.convolutions):
            weight, width = convolution.weight.flatten(1), convolution.weight.shape[2]
            windows = characters[:, : length + width].unfold(1, width, 1).flatten(2)
            maxima.append(F.linear(windows, weight).amax(1) + convolution.bias)
        pooled.append(torch.cat(maxima, dim=1))
    return torch.cat(pooled)


def pool_by_lookup(encoder: WordEncoder, char_ids: Tensor) -> Tensor:
    """Return what `pool_by_products` does, faster, for inference.

    What a character adds at each offset in a window is computed once, and a window is then the sum
    of such rows.
    """
    distinct, rows = char_ids.unique(return_inverse=True)
    characters, lengths, maxima = encoder.characters(distinct), _lengths(rows).tolist(), []
    for convolution in cast(Iterable[Convolution], encoder.convolutions):
        count, _, width = convolution.weight.shape
        by_offset = convolution.weight.permute(2, 0, 1).flatten(0, 1)
        table, parts = F.linear(characters, by_offset).view(-1, count), []
        size = min(GROUP_SIZE, math.ceil(SUMS_AT_ONCE / count))
        for group, length in _groups(rows, lengths, size):
            windows = width * group[:, : length + width].unfold(1, width, 1) + torch.arange(width)
            sums = F.embedding_bag(windows.flatten(0, 1), table, mode="sum")
            parts.append(sums.view(len(group), -1, count).amax(1))
        maxima.append(torch.cat(parts) + convolution.bias)
    return torch.cat(maxima, dim=1)


def _groups(ids: Tensor, lengths: list[int], size: int) -> list[tuple[Tensor, int]]:
    return [(ids[i : i + size], max(lengths[i : i + size])) for i in range(0, len(ids), size)]


def _lengths(ids: Tensor) -> np.ndarray:
    """Return the length of each word's spelling without its trailing padding."""
    array = ids.numpy()
    return (np.arange(1, array.shape[1] + 1) * (array != array[:, -1:])).max(1)
