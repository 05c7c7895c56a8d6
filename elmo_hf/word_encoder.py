"""The character CNN, and in some models a word table: a vector for each word by itself."""

import math

import torch
from torch import Tensor, nn

from .configuration_elmo import ElmoConfig
from .products import apply, linear
from .threads import Map

WORDS_AT_ONCE = 192  # 1.5 MiB of filters at the original size
GROUP_SIZE = 64  # words of similar length that are convolved together


class Highway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(size, size)
        self.transform = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        """gate * transform + (1 - gate) * x"""
        change = apply(self.transform, x).relu() - x
        return x.addcmul(apply(self.gate, x).sigmoid(), change)


class WordEncoder(nn.Module):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        size = sum(count for _, count in config.filters)
        if size:
            dim, depth = config.char_embedding_size, config.num_highway_layers
            self.characters = nn.Embedding(config.num_characters, dim, padding_idx=0)
            self.convolutions = nn.ModuleList(nn.Conv1d(dim, n, w) for w, n in config.filters)
            self.activation = nn.ReLU() if config.activation == "relu" else nn.Tanh()
            self.highways = nn.Sequential(*(Highway(size) for _ in range(depth)))
        self.reads_characters = bool(size)
        self.words = None
        if config.word_embedding_size and config.vocab_size:
            self.words = nn.Embedding(config.vocab_size, config.word_embedding_size)
            size += config.word_embedding_size
        projects = config.always_project or size != config.projection_size
        self.projection = nn.Linear(size, config.projection_size) if projects else nn.Identity()

    def forward(self, ids: Tensor, spread: Map = map) -> Tensor:
        """(words, characters) -> (words, projection_size)

        With a word table, a first column holds each word's row in it. `spread` maps over parts
        of the words: one, or an even number for its two workers.
        """
        order = _lengths(ids).argsort()
        count = 2 * math.ceil(len(ids) / (2 * WORDS_AT_ONCE)) if len(ids) > WORDS_AT_ONCE else 1
        vectors = torch.cat([*spread(self.encode, ids[order].chunk(count))])
        return vectors.index_select(0, order.argsort())

    def encode(self, ids: Tensor) -> Tensor:
        if self.words is None:
            x = self.convolve(ids)
        else:
            spelled = [self.convolve(ids[:, 1:])] if self.reads_characters else []
            x = torch.cat([self.words(ids[:, 0]), *spelled], dim=1)
        return apply(self.projection, x)

    def convolve(self, char_ids: Tensor) -> Tensor:
        pooled = [self.pool(group) for group in char_ids.split(GROUP_SIZE)]
        return self.highways(self.activation(torch.cat(pooled)))  # (words, filters)

    def pool(self, char_ids: Tensor) -> Tensor:
        """Each filter's maximum over the positions of each word."""
        length = int(_lengths(char_ids).max())
        characters = self.characters(char_ids)  # (words, characters, char_embedding_size)
        maxima = []
        for convolution in self.convolutions:
            weight, bias = convolution.get_parameter("weight"), convolution.get_parameter("bias")
            width = weight.shape[-1]
            # Windows of nothing but fill are all alike, so the first stands for the rest, exactly.
            windows = characters[:, : length + width].unfold(1, width, 1).flatten(2)
            maxima.append(linear(windows, weight.flatten(1)).amax(1) + bias)  # (words, count)
        return torch.cat(maxima, dim=1)


def _lengths(ids: Tensor) -> Tensor:
    """Of each row, without its trailing fill."""
    positions = torch.arange(1, ids.shape[1] + 1, device=ids.device)
    return (positions * (ids != ids[:, -1:])).amax(1)
