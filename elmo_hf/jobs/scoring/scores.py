"""This module computes the probabilities of sentences, and their perplexities."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import encode, map_batches

from .spelling import Spelling


@dataclass(frozen=True, eq=False)
class Score:
    """A score holds the probabilities that a language model gives to one sentence.

    Attributes:
        words: The sentence's words.
        forward: Natural log-probabilities of the words and then the sentence's end, (words + 1,).
        backward: Natural log-probabilities of its beginning and then the words, (words + 1,).
        unknown: The positions of the words that are outside the model's vocabulary.
        spelling: The log-probability of those words' spellings, which each direction includes.
    """

    words: list[str]
    forward: np.ndarray
    backward: np.ndarray
    unknown: list[int]
    spelling: float = 0.0

    @property
    def perplexity(self) -> float:
        """The perplexity covers both directions, and charges an unknown word for its spelling."""
        return perplexity(self.forward, self.backward)

    @property
    def bilm_tf_perplexity(self) -> float:
        """This perplexity takes all unknown words as one, which flatters a text with many."""
        return perplexity(
            self.forward - self.spelling / len(self.forward),
            self.backward - self.spelling / len(self.backward),
        )

    @property
    def surprisal(self) -> np.ndarray:
        """The surprisal is each word's cost in bits, forward and backward: (words, 2)."""
        return np.stack([self.forward[:-1], self.backward[1:]], axis=1) / -math.log(2)


class Total:
    """A total adds up the scores of a text's sentences. It leaves out empty lines."""

    def __init__(self) -> None:
        self.log_prob = self.spelling = 0.0
        self.predictions = self.words = self.unknown = 0

    def add(self, result: Score) -> Score:
        """Count a sentence's score, and return it."""
        if result.words:
            self.log_prob += float(np.sum([result.forward, result.backward], dtype=np.float64))
            self.spelling += 2 * result.spelling
            self.predictions += 2 * len(result.forward)
            self.words += len(result.words)
            self.unknown += len(result.unknown)
        return result

    @property
    def perplexity(self) -> float:
        return self._perplexity(self.log_prob)

    @property
    def bilm_tf_perplexity(self) -> float:
        return self._perplexity(self.log_prob - self.spelling)

    def _perplexity(self, log_prob: float) -> float:
        return _exp(-log_prob / self.predictions) if self.words else math.nan


def score_sentences(
    model: ElmoForLanguageModeling,
    tokenizer: ElmoTokenizer,
    sentences: Iterable[list[str]],
    spelled: bool = True,
) -> Iterator[Score]:
    """Score sentences lazily, with the full softmax. The model must be in eval mode.

    With `spelled`, each unknown word is also charged for its spelling.
    """
    vocabulary = tokenizer.vocabulary or []
    unknown_id = vocabulary.index(tokenizer.unknown_word)
    spelling = Spelling(vocabulary, model.config.spelling_words)

    @torch.no_grad()
    def score_batch(batch: list[list[str]]) -> Iterator[Score]:
        inputs = encode(tokenizer, batch, labels=True)
        unknowns = [np.flatnonzero(row == unknown_id).tolist() for row in inputs["labels"].numpy()]
        log_probs = model(**inputs.to(model.device), return_dict=True).log_probs.cpu().numpy()
        for words, steps, unknown in zip(batch, log_probs, unknowns, strict=True):
            forward, backward = steps[: len(words) + 1].T.astype(np.float64)
            charged = [i for i in unknown if spelled and words[i] != tokenizer.unknown_word]
            costs = [spelling.log_prob(words[i]) for i in charged]
            forward[charged] += costs
            backward[1:][charged] += costs  # its first step predicts the sentence's beginning
            yield Score(words, forward, backward, unknown, sum(costs))

    return map_batches(score_batch, sentences, size=len)


def perplexity(*log_probs: np.ndarray) -> float:
    return _exp(-np.concatenate(log_probs).mean())


def _exp(x: float) -> float:
    """Return exp(x) with a cap, since a very long unknown word can cost more than a float holds."""
    return math.exp(min(x, 700))
