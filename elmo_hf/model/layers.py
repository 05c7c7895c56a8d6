"""The heads are built of these layers, which have a gain."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .gain import Gained


class Dense(Gained):
    """This linear layer is no `nn.Linear`, so PEFT's "all-linear" leaves a head to train whole."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.empty(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.gain * F.linear(x, self.weight, self.bias)


class Table(Gained):
    """A table holds one vector for each id."""

    def __init__(self, rows: int, size: int) -> None:
        super().__init__()
        self.layer = nn.Embedding(rows, size)

    def forward(self, ids: Tensor) -> Tensor:
        return self.gain * self.layer(ids)


class Similarity(Gained):
    """This layer scores each word of one text against each word of another, as BiDAF does."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(3, size))

    def forward(self, h: Tensor, u: Tensor) -> Tensor:
        """S[t, j] = w . [h[t]; u[j]; h[t] * u[j]]: (batch, words of h, words of u)"""
        for_h, for_u, for_both = self.gain * self.weight
        return (h @ for_h)[:, :, None] + (u @ for_u)[:, None] + (h * for_both) @ u.mT
