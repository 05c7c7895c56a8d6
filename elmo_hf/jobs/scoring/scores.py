"""This module computes the probabilities of sentences, and their perplexities."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets
from elmo_hf.runtime.batching import encode, map_batches, map_groups

from .spelling import Spelling
from .words import SplitSentence


class LogProb(NamedTuple):
    """This is a sum of natural log-probabilities, with the number of predictions in it."""

    total: float = 0.0
    predictions: int = 0

    @property
    def perplexity(self) -> float:
        if not self.predictions:
            return math.nan
        # A very long unknown word can cost more than a float holds.
        return math.exp(min(-self.total / self.predictions, 700))

    def plus(self, other: "LogProb") -> "LogProb":
        return LogProb(self.total + other.total, self.predictions + other.predictions)


@dataclass(frozen=True, eq=False)
class Score:
    """A score holds the probabilities that a language model gives to one sentence.

    Attributes:
        words: The sentence's words. One that was given, such as "woods.", has the sum of the
            model's words in it.
        offsets: Where each word starts and ends in the sentence, or None if it came as words.
        forward: Natural log-probabilities of the words and then the sentence's end, (words + 1,).
        backward: Natural log-probabilities of its beginning and then the words, (words + 1,).
        unknown: The positions of the words that are outside the model's vocabulary, even in part.
        spelling: The log-probability of those words' spellings, which each direction includes.
    """

    words: list[str]
    offsets: list[Offsets] | None
    forward: np.ndarray
    backward: np.ndarray
    unknown: list[int]
    spelling: float
    visible_words: int
    bilm_tf: LogProb

    @property
    def perplexity(self) -> float:
        """The perplexity covers both directions, and charges an unknown word for its spelling."""
        return self.log_prob(self.forward, self.backward).perplexity

    @property
    def bilm_tf_perplexity(self) -> float:
        """This perplexity splits no given word, and takes all unknown words as one."""
        return self.bilm_tf.perplexity

    @property
    def surprisal(self) -> np.ndarray:
        """The surprisal is each word's cost in bits, forward and backward: (words, 2)."""
        return np.abs(np.stack([self.forward[:-1], self.backward[1:]], axis=1)) / math.log(2)

    def log_prob(self, *directions: np.ndarray) -> LogProb:
        return LogProb(float(np.sum(directions)), len(directions) * (self.visible_words + 1))


class Total:
    """A total adds up the scores of a text's sentences. It leaves out empty lines."""

    def __init__(self) -> None:
        self._log_prob = self._bilm_tf = LogProb()
        self.words = self.unknown = 0

    def add(self, result: Score) -> Score:
        """Count a sentence's score, and return it."""
        if result.visible_words:
            self._log_prob = self._log_prob.plus(result.log_prob(result.forward, result.backward))
            self._bilm_tf = self._bilm_tf.plus(result.bilm_tf)
            self.words += result.visible_words
            self.unknown += len(result.unknown)
        return result

    @property
    def perplexity(self) -> float:
        return self._log_prob.perplexity

    @property
    def bilm_tf_perplexity(self) -> float:
        return self._bilm_tf.perplexity


class Steps(NamedTuple):
    """The model gives these for the words that it has read, with all unknown words as one."""

    forward: np.ndarray  # (words + 1,), as in `Score`
    backward: np.ndarray
    unknown: list[int]


def predict_words(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sentences: Iterable[list[str]]
) -> Iterator[Steps]:
    """Run the full softmax over the model's own words, lazily. The model must be in eval mode."""
    unknown_id = (tokenizer.vocabulary or []).index(tokenizer.unknown_word)

    @torch.no_grad()
    def predict_batch(batch: list[list[str]]) -> Iterator[Steps]:
        inputs = encode(tokenizer, batch, labels=True)
        unknowns = [np.flatnonzero(row == unknown_id).tolist() for row in inputs["labels"].numpy()]
        log_probs = model(**inputs.to(model.device), return_dict=True).log_probs.cpu().numpy()
        for words, steps, unknown in zip(batch, log_probs, unknowns, strict=True):
            forward, backward = steps[: len(words) + 1].T.astype(np.float64)
            yield Steps(forward, backward, unknown)

    return map_batches(predict_batch, sentences, size=len)


def score_sentences(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sentences: Iterable[SplitSentence]
) -> Iterator[Score]:
    """Score sentences lazily, and charge each unknown piece for its spelling."""
    spelling = Spelling(tokenizer.vocabulary or [], model.config.spelling_words)
    predict = partial(predict_words, model, tokenizer)
    for sentence, predicted in map_groups(predict, sentences, _readings, size=len):
        steps, as_bilm_tf = predicted[0], predicted[-1]
        costs = np.zeros(len(sentence.pieces))
        for at in steps.unknown:
            if sentence.pieces[at] != tokenizer.unknown_word:
                costs[at] = spelling.log_prob(sentence.pieces[at])
        forward = _by_word(sentence, steps.forward[:-1] + costs)
        backward = _by_word(sentence, steps.backward[1:] + costs)
        unsplit = np.concatenate([as_bilm_tf.forward, as_bilm_tf.backward])
        yield Score(
            words=sentence.words,
            offsets=sentence.offsets,
            forward=np.concatenate([forward, steps.forward[-1:]]),
            backward=np.concatenate([steps.backward[:1], backward]),
            unknown=sorted({sentence.owners[at] for at in steps.unknown}),
            spelling=float(costs.sum()),
            visible_words=len(set(sentence.owners)),
            bilm_tf=LogProb(float(unsplit.sum()), len(unsplit)),
        )


def _readings(sentence: SplitSentence) -> list[list[str]]:
    """List what the model must read: the pieces, and then bilm-tf's words if they differ."""
    if sentence.pieces == sentence.bilm_tf_words:
        return [sentence.pieces]
    return [sentence.pieces, sentence.bilm_tf_words]


def _by_word(sentence: SplitSentence, log_probs: np.ndarray) -> np.ndarray:
    """Add up the pieces of each word: (pieces,) -> (words,)"""
    owners = np.array(sentence.owners, dtype=np.int64)
    return np.bincount(owners, weights=log_probs, minlength=len(sentence.words))
