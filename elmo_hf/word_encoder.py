"""The character CNN: one vector for a word, whatever its sentence."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .characters import NUM_CHARACTERS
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
        self.characters = nn.Embedding(NUM_CHARACTERS, config.char_embedding_size, padding_idx=0)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(config.char_embedding_size, count, width) for width, count in config.filters
        )
        self.activation = nn.ReLU() if config.activation == "relu" else nn.Tanh()
        self.highways = nn.Sequential(*(Highway(size) for _ in range(config.num_highway_layers)))
        self.projection = (
            nn.Linear(size, config.projection_size)
            if size != config.projection_size
            else nn.Identity()
        )

    def forward(self, char_ids: Tensor) -> Tensor:
        """(words, characters) -> (words, projection_size)"""
        positions = torch.arange(1, char_ids.shape[1] + 1, device=char_ids.device)
        lengths = (positions * (char_ids != char_ids[:, -1:])).amax(1)  # without the trailing fill
        order = lengths.argsort()
        pooled = [
            self.pool(char_ids[group], int(lengths[group[-1]])) for group in order.split(GROUP_SIZE)
        ]
        features = self.activation(torch.cat(pooled)[order.argsort()])  # (words, filters)
        return self.projection(self.highways(features))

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
