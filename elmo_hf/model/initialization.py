"""Each kind of layer gets its first weights here."""

import torch
from torch import nn
from transformers import initialization

from .bag import Bag
from .crf import Crf
from .gain import gain_of
from .layers import Dense, Similarity
from .pooler import Pooler
from .scalar_mix import ScalarMix
from .softmax import Softmax, log_uniform


@torch.no_grad()
def initialize(module: nn.Module) -> bool:
    """Set a layer's first weights, and tell whether it is of a kind that is known here."""
    unit = 1 / gain_of(module)
    if isinstance(module, nn.Linear | Dense | nn.Conv1d):
        initialization.normal_(module.weight, std=unit * module.weight[0].numel() ** -0.5)
        if module.bias is not None:
            initialization.zeros_(module.bias)
    elif isinstance(module, nn.Embedding):
        initialization.normal_(module.weight, std=unit * 0.5)
    elif isinstance(module, nn.LSTM):
        bound = unit * module.hidden_size**-0.5
        for parameter in module.parameters():
            initialization.uniform_(parameter, -bound, bound)
    elif isinstance(module, ScalarMix):
        initialization.zeros_(module.weights)
        initialization.constant_(module.gamma, unit)
    elif isinstance(module, Bag):
        for parameter in module.parameters():
            initialization.zeros_(parameter)
        initialization.ones_(module.idf)
        initialization.ones_(module.shares)
    elif isinstance(module, Pooler):
        initialization.normal_(module.start, std=0.02)
    elif isinstance(module, Crf):
        initialization.zeros_(module.transitions)
    elif isinstance(module, Similarity):  # it starts as a dot product
        first = torch.zeros_like(module.weight)
        first[-1] = unit
        initialization.copy_(module.weight, first)
    elif isinstance(module, Softmax):
        size = len(module.bias)
        initialization.normal_(module.weight, std=0.02)
        initialization.copy_(module.bias, log_uniform(torch.arange(size), size).log())
    else:
        return False
    return True
