"""What stands on the biLM: a task's own encoder and pooling, and a language model's softmax."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .characters import FILL
from .configuration_elmo import ElmoConfig
from .inputs import required
from .padding import blocks, close_up, distinct_rows, keep, leading, longest, reverse

LOGITS_AT_ONCE, MARK_SIZE = 2**22, 32


class CharacterFeatures(nn.Module):
    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        rows = config.char_feature_vocab_size or config.num_characters
        size, filters = config.char_feature_size, config.char_feature_filters
        self.characters = nn.Embedding(rows, size)
        self.convolutions = nn.ModuleList(nn.Conv1d(size, n, width) for width, n in filters)
        self.widths = [width for width, _ in filters]

    def forward(self, ids: Tensor) -> Tensor:
        """(batch, words, characters), 0 after each word's end -> (batch, words, filters)"""
        ids, rows = distinct_rows(ids)
        lengths = (ids != 0).sum(1)
        span = max(longest(F.pad(lengths, (0, 1)), ids.shape[1]), *self.widths)
        characters = self.characters(F.pad(ids, (0, span - ids.shape[1]))).transpose(1, 2)
        maxima = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            inside = leading(lengths - width + 1, span - width + 1)  # (distinct words, windows)
            maxima.append((convolution(characters).relu() * inside[:, None]).amax(2))
        return F.embedding(rows, torch.cat(maxima, dim=1))


class BiLstm(nn.Module):
    """Two one-way LSTMs: unlike a bidirectional one, they are exact on padded input."""

    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.forward_lstm = nn.LSTM(input_size, size, batch_first=True)
        self.backward_lstm = nn.LSTM(input_size, size, batch_first=True)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """(batch, words, input_size) -> (batch, words, 2 * size)"""
        if not x.shape[1]:  # nn.LSTM refuses a batch without words
            return self.forward(F.pad(x, (0, 0, 0, 1)), lengths)[:, :0]
        forward, _ = self.forward_lstm(x)
        backward, _ = self.backward_lstm(reverse(x, lengths))
        return torch.cat([forward, reverse(backward, lengths)], dim=2)


class TaskEncoder(nn.Module):
    """ELMo joined with word and character features, under BiLSTMs. By default, dropout alone."""

    def __init__(self, config: ElmoConfig) -> None:
        super().__init__()
        self.size = config.hidden_size if config.use_elmo else 0
        self.characters = CharacterFeatures(config) if config.char_feature_filters else None
        self.size += sum(count for _, count in config.char_feature_filters)
        self.words = None
        if config.word_feature_vocab_size:
            self.words = nn.Embedding(config.word_feature_vocab_size, config.word_feature_size)
            self.size += config.word_feature_size
        if config.type_vocab_size:
            self.marks = nn.Embedding(config.type_vocab_size, MARK_SIZE)
            self.size += MARK_SIZE
        self.own_alphabet = bool(config.char_feature_vocab_size)
        self.dropout = nn.Dropout(config.classifier_dropout)
        self.lstms = nn.ModuleList()
        for _ in range(config.task_lstm_layers):
            self.lstms.append(BiLstm(self.size, config.task_lstm_size))
            self.size = 2 * config.task_lstm_size

    def forward(self, mix: Any, char_ids: Any, feature_ids: Any, mask: Any, marks: Any) -> Any:
        """h = BiLSTMs([ELMo; x]), (batch, words, size), and [ELMo; x]; both as from `close_up`."""
        parts = [] if mix is None else [close_up(mix, mask)]
        if self.words is not None or (self.characters is not None and self.own_alphabet):
            features = close_up(required(feature_ids, "feature_ids").long(), mask)
        if self.characters is not None and self.own_alphabet:
            parts.append(self.characters(features[..., 1:]))
        elif self.characters is not None:
            parts.append(self.characters(close_up(char_ids.masked_fill(char_ids == FILL, 0), mask)))
        if self.words is not None:
            parts.append(self.words(features[..., 0]))
        if hasattr(self, "marks"):
            parts.append(self.marks(close_up((0 * mask if marks is None else marks).long(), mask)))
        x = self.dropout(words := torch.cat(parts, dim=2))
        for lstm in self.lstms:
            x = self.dropout(lstm(x, mask.sum(1)))
        return x, words


class AttentionPooling(nn.Module):
    """Each word is compared with what it attends to in the other text (Chen et al. 2017)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.compare, self.weigh = nn.Linear(4 * size + 1, size), nn.Linear(size, 1)

    def forward(self, x: Tensor, words: Tensor, lengths: Tensor, others: Tensor) -> Tensor:
        """From `TaskEncoder`'s two, and the row of each text's other one: (texts, 2 * size)"""
        absent, words = ~leading(lengths, x.shape[1])[:, None], F.normalize(words.float(), dim=2)
        alike = 10 * words @ words[others].mT - 5  # (texts, words, other words): needs no training
        weights = (alike + x @ x[others].mT).masked_fill(absent[others], -1e4).softmax(2).to(x)
        match, likeness = weights @ x[others], (weights * alike).sum(2, keepdim=True).to(x)
        x = self.compare(torch.cat([x, match, x - match, x * match, likeness], dim=2)).relu()
        weights = self.weigh(x).mT.masked_fill(absent, -1e4).softmax(2) * ~absent
        return torch.cat([(weights @ x)[:, 0], pool(x, lengths, "max")], dim=1)


def pool(x: Tensor, lengths: Tensor, pooling: str) -> Tensor:
    """(batch, words, width) -> (batch, width), which is zero for a sentence without words."""
    present = leading(lengths, x.shape[1])
    if pooling == "max" and x.shape[1]:
        maxima = x.masked_fill(~present[..., None], -torch.inf).amax(1)
        return maxima.masked_fill(~present[:, :1], 0)
    return keep(x, present).sum(1) / lengths.clamp(min=1)[:, None]


def log_uniform(ranks: Tensor, vocab_size: int) -> Tensor:
    """Zipf's law: the probability of the word at each rank, counted from 0."""
    return (1 / (ranks + 1)).log1p() / math.log(vocab_size + 1)


class Softmax(nn.Module):
    """A language model's output layer: exact for scoring, sampled for training."""

    def __init__(self, size: int, vocab_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(vocab_size, size))
        self.bias = nn.Parameter(torch.empty(vocab_size))

    def forward(self, states: Tensor, targets: Tensor | None = None, draws: int = 0) -> Tensor:
        """logits = W h + b: (..., size) -> (..., vocab_size)

        Given `targets` (rows,), the logits are those of a sample and then the target's own, and
        their exponentials add up, on average, to those of all: (rows, sample + 1). The sample is
        the set of words met in `draws` log-uniform draws.
        """
        if targets is None:
            return F.linear(states, self.weight, self.bias)
        vocab_size = len(self.bias)
        ranks = (vocab_size + 1) ** torch.rand(draws, device=states.device) - 1
        sample = ranks.long().clamp(max=vocab_size - 1).unique()
        # Each word in the sample counts 1 / P(it is in the sample) times.
        inclusion = -(draws * (-log_uniform(sample, vocab_size)).log1p()).expm1()
        correction = F.pad(-inclusion.log(), (0, 1))

        words = torch.cat([F.pad(sample, (0, 1)), targets])  # with a spare column for the target
        sizes = [len(sample) + 1, len(targets)]
        sample_weight, target_weight = self.weight.index_select(0, words).split(sizes)
        sample_bias, target_bias = self.bias.index_select(0, words).split(sizes)
        logits = F.linear(states, sample_weight, (sample_bias + correction).to(states.dtype))
        own = ((states * target_weight).sum(1) + target_bias).to(logits.dtype)  # (rows,)
        # The target counts exactly once, so it is struck out wherever it was drawn.
        drawn = torch.searchsorted(sample, targets)
        drawn = drawn.where(words[drawn] == targets, len(sample))
        logits.scatter_(1, drawn[:, None], -math.inf)
        return logits.scatter_(1, torch.full_like(drawn, len(sample))[:, None], own[:, None])

    def log_probs(self, states: Tensor, targets: Tensor) -> Tensor:
        """log P(target | state) for each row, a few rows at a time to bound memory."""
        rows = max(16, LOGITS_AT_ONCE // len(self.bias))
        pairs = zip(blocks(states, rows), blocks(targets, rows), strict=True)
        return -torch.cat([F.cross_entropy(self(x).float(), y, reduction="none") for x, y in pairs])

    def sampled_log_probs(self, states: Tensor, targets: Tensor, draws: int) -> Tensor:
        """`log_probs` with the softmax's denominator estimated, without bias, from a sample."""
        logits = self(states, targets, draws).float()
        last = torch.full_like(targets, logits.shape[1] - 1)
        return -F.cross_entropy(logits, last, reduction="none")
