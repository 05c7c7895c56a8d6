"""A sentence encoder's pooler makes one unit vector of a text."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .characters import UNKNOWN_FEATURE
from .configuration_elmo import ElmoConfig
from .padding import leading, places_of

HIDDEN_SIZE = 256


class Pooler(nn.Module):
    """Each word has a row in a table, which its context then corrects and weighs."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        size, self.layers = config.pooler_size, config.pooler_layers
        self.words = nn.Embedding(config.pooler_vocab_size, size)
        self.dropout = nn.Dropout(config.classifier_dropout or 0.0)
        self.hidden = nn.Linear(size + self.layers * config.hidden_size, HIDDEN_SIZE)
        self.output = nn.Linear(HIDDEN_SIZE, size + 1)
        self.start = nn.Parameter(torch.empty(size))  # so that an empty text has a direction too

    def forward(self, layers: Tensor, ids: Tensor, lengths: Tensor) -> Tensor:
        """v = start + sum(softplus(w) * (row + c)), where [w; c] = MLP([row; the top layers])

        `layers` are (batch, words, L + 1, width), and `ids` are (batch, words), in texts of these
        `lengths`. The result is v at unit length, (batch, size).
        """
        mask = leading(lengths, ids.shape[1])
        places = places_of(mask)
        ids = ids.flatten()[places].long()
        is_dropped = self.dropout(torch.ones_like(ids, dtype=layers.dtype)) == 0
        rows = self.words(ids.masked_fill(is_dropped, UNKNOWN_FEATURE))  # (places, size)
        top = layers[:, :, layers.shape[2] - self.layers :]
        contexts = top.flatten(2).flatten(0, 1).index_select(0, places)

        outputs = self.output(self.hidden(torch.cat([rows, contexts], dim=1)).relu())
        weights = F.softplus(outputs[:, :1]) * mask.flatten()[places, None]
        precise = torch.promote_types(layers.dtype, torch.float32)  # a long sum overflows in fp16
        terms = (weights * (rows + outputs[:, 1:])).to(precise)
        sums = terms.new_zeros(mask.shape[0], terms.shape[1])
        sums = sums.index_add(0, places // max(mask.shape[1], 1), terms)
        return F.normalize(self.start + sums, dim=1).to(layers.dtype)
