"""A task's own layers: ELMo joined with word and character features, under stacked BiLSTMs."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .characters import FILL
from .configuration_elmo import ElmoConfig
from .inputs import required
from .packing import leading, reverse


class CharacterFeatures(nn.Module):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        rows = config.char_feature_vocab_size or config.num_characters
        size = config.char_feature_size
        self.characters = nn.Embedding(rows, size)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(size, count, width) for width, count in config.char_feature_filters
        )
        self.widths = [width for width, _ in config.char_feature_filters]

    def forward(self, ids: Tensor) -> Tensor:
        """(words, characters), 0 after each word's end -> (words, filters)"""
        ids, index = ids.unique(dim=0, return_inverse=True)
        lengths = (ids != 0).sum(1, keepdim=True)
        longest = max(*lengths.flatten().tolist(), 0, *self.widths)
        characters = self.characters(F.pad(ids, (0, longest - ids.shape[1]))).transpose(1, 2)
        maxima = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            inside = torch.arange(width, longest + 1, device=ids.device) <= lengths
            maxima.append((convolution(characters).relu() * inside[:, None]).amax(2))
        return torch.cat(maxima, dim=1)[index]


class BiLstm(nn.Module):
    """Two one-way LSTMs: on padded input they are exact, and faster than one on packed input."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.forward_lstm = nn.LSTM(input_size, size, batch_first=True)
        self.backward_lstm = nn.LSTM(input_size, size, batch_first=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        if not x.shape[1]:  # nn.LSTM refuses a batch without words
            return self(F.pad(x, (0, 0, 0, 1)), lengths)[:, :0]
        forward, _ = self.forward_lstm(x)
        backward, _ = self.backward_lstm(reverse(x, lengths))
        return torch.cat([forward, reverse(backward, lengths)], dim=2)


class TaskEncoder(nn.Module):
    """With the default options this is dropout alone."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.size = config.hidden_size if config.use_elmo else 0
        self.characters = CharacterFeatures(config) if config.char_feature_filters else None
        self.size += sum(count for _, count in config.char_feature_filters)
        self.words = None
        if config.word_feature_vocab_size:
            self.words = nn.Embedding(config.word_feature_vocab_size, config.word_feature_size)
            self.size += config.word_feature_size
        self.own_alphabet = bool(config.char_feature_vocab_size)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.lstms = nn.ModuleList()
        for _ in range(config.task_lstm_layers):
            self.lstms.append(BiLstm(self.size, config.task_lstm_size))
            self.size = 2 * config.task_lstm_size

    def forward(
        self, mix: Tensor | None, char_ids: Tensor, feature_ids: Tensor | None, lengths: Tensor
    ) -> Tensor:
        """Inputs of (all words, ...) -> (batch, longest, size), padded on the right."""
        parts = [] if mix is None else [mix]
        if self.characters and self.own_alphabet:
            parts.append(self.characters(required(feature_ids, "feature_ids")[:, 1:]))
        elif self.characters:
            parts.append(self.characters(char_ids.masked_fill(char_ids == FILL, 0)))
        if self.words:
            parts.append(self.words(required(feature_ids, "feature_ids")[:, 0]))
        words = self.dropout(torch.cat(parts, dim=1))
        x = nn.utils.rnn.pad_sequence(list(words.split(lengths.tolist())), batch_first=True)
        for lstm in self.lstms:
            x = self.dropout(lstm(x, lengths))
        return x


def pool(x: Tensor, lengths: Tensor, pooling: str) -> Tensor:
    """(batch, words, width) -> (batch, width), which is zero for a sentence without words."""
    present = leading(lengths, x.shape[1])[..., None]
    if pooling == "max" and x.shape[1]:
        return x.masked_fill(~present, -torch.inf).amax(1).masked_fill(~present[:, 0], 0)
    return (x * present).sum(1) / lengths.clamp(min=1)[:, None]
