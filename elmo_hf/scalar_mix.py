"""The task's mix of the layers: gamma * sum(softmax(weights)[j] * layer[j])."""

import torch
from torch import Tensor, nn

from .configuration_elmo import ElmoConfig

EPSILON = 1e-13  # AllenNLP's


class ScalarMix(nn.Module):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.zeros(config.num_hidden_layers + 1))
        self.gamma = nn.Parameter(torch.ones(1))
        self.dropout = nn.Dropout(config.mix_dropout)
        self.layer_norm = config.mix_layer_norm
        self.l2 = config.mix_l2

    def forward(self, layers: list[Tensor], lengths: Tensor) -> Tensor:
        """Layers of (flat, width), in sentences of `lengths` rows -> (flat, width)"""
        if self.layer_norm:
            layers = [normalize(layer, lengths) for layer in layers]
        mixed = sum(w * layer for w, layer in zip(self.weights.softmax(0), layers, strict=True))
        return self.dropout(self.gamma * mixed)

    def penalty(self) -> Tensor:
        """The paper's term for the loss, which draws the mix towards the plain average."""
        return self.l2 * self.weights.square().sum()


def normalize(layer: Tensor, lengths: Tensor) -> Tensor:
    """Zero mean and unit variance over each whole sentence, so that the batch has no say."""
    sentences = layer.float().split(lengths.tolist())
    normalized = [nn.functional.layer_norm(x, x.shape, eps=EPSILON) for x in sentences]
    return torch.cat(normalized).to(layer.dtype)
