"""The character CNN, and in some models a word table: a vector for each word by itself."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_elmo import ElmoConfig

GROUP_SIZE = 128  # words of similar length that are convolved together


class Highway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(size, size)
        self.transform = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.gate(x).sigmoid()
        return gate * self.transform(x).relu() + (1 - gate) * x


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

    def forward(self, ids: Tensor) -> Tensor:
        """(words, characters) -> (words, projection_size)

        With a word table, a first column holds each word's row in it.
        """
        if self.words is None:
            return self.projection(self.convolve(ids))
        spelled = [self.convolve(ids[:, 1:])] if self.reads_characters else []
        return self.projection(torch.cat([self.words(ids[:, 0]), *spelled], dim=1))

    def convolve(self, char_ids: Tensor) -> Tensor:
        positions = torch.arange(1, char_ids.shape[1] + 1, device=char_ids.device)
        lengths = (positions * (char_ids != char_ids[:, -1:])).amax(1)  # without the trailing fill
        order = lengths.argsort()
        pooled = [
            self.pool(char_ids[group], int(lengths[group[-1]])) for group in order.split(GROUP_SIZE)
        ]
        features = self.activation(torch.cat(pooled)[order.argsort()])  # (words, filters)
        return self.highways(features)

    def pool(self, char_ids: Tensor, length: int) -> Tensor:
        """Each filter's maximum over the positions of words that end within `length` characters."""
        characters = self.characters(char_ids)  # (words, characters, char_embedding_size)
        maxima = []
        for convolution in self.convolutions:
            weight, bias = convolution.get_parameter("weight"), convolution.get_parameter("bias")
            width = weight.shape[-1]
            # Windows of nothing but fill are all alike, so the first stands for the rest, exactly.
            windows = characters[:, : length + width].unfold(1, width, 1).flatten(2)
            maxima.append(F.linear(windows, weight.flatten(1)).amax(1) + bias)  # (words, count)
        return torch.cat(maxima, dim=1)
