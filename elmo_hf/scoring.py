"""How probable a language model finds each sentence."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from .batching import Sentence, encode, map_batches, split_words
from .files.sources import Source, read_texts
from .loading import load_model
from .modeling_elmo import ElmoForLanguageModeling
from .settings import DEVICE, MODEL, PRECISION
from .tokenization_elmo import ElmoTokenizer


@dataclass(frozen=True, eq=False)
class Score:
    """One sentence, as a language model finds it.

    Attributes:
        words: The sentence's words.
        forward: Natural log-probabilities of the words and then the sentence's end, (words + 1,).
        backward: Those of the sentence's beginning and then the words, (words + 1,).
        unknown: The positions of the words that are outside the model's vocabulary.
    """

    words: list[str]
    forward: np.ndarray
    backward: np.ndarray
    unknown: list[int]

    @property
    def perplexity(self) -> float:
        """Over both directions."""
        return perplexity(self.forward, self.backward)

    @property
    def surprisal(self) -> np.ndarray:
        """Each word's cost in bits, forward and backward: (words, 2).

        An unknown word has NaN: the model scores all such words as one, which is far too likely.
        """
        bits = np.stack([self.forward[:-1], self.backward[1:]], axis=1) / -math.log(2)
        bits[self.unknown] = math.nan
        return bits


@dataclass(frozen=True, eq=False)
class TextScore:
    """What `score` gives.

    Attributes:
        sentences: A `Score` for each sentence, in order.
        perplexity: That of the whole text, over both directions.
    """

    sentences: list[Score]
    perplexity: float


class Total:
    """Adds up the perplexity of a whole text, of which an empty line is no part."""

    def __init__(self) -> None:
        self.log_prob, self.predictions, self.words, self.unknown = 0.0, 0, 0, 0

    def add(self, result: Score) -> Score:
        if result.words:
            self.log_prob += float(np.sum([result.forward, result.backward], dtype=np.float64))
            self.predictions += 2 * len(result.forward)
            self.words += len(result.words)
            self.unknown += len(result.unknown)
        return result

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self.log_prob / self.predictions)) if self.words else math.nan


def score(
    text: Source,
    model: str | Path = MODEL,
    *,
    device: str = DEVICE,
    precision: str = PRECISION,
    pretokenized: bool = False,
    text_column: str | None = None,
    encoding: str | None = None,
) -> TextScore:
    """Measure how probable a language model finds a text. Each sentence is scored by itself.

    Args:
        text: A file with a sentence on each line, a list of files, a list of sentences (each a
            string or a list of words), or a `datasets.Dataset`.
        model: A model with a softmax, named as for `load`. So are `device` and `precision`.
        pretokenized: Split strings at white space alone.
        text_column: A Dataset's column. By default it is `text`, `sentence`, `tokens` or `words`.
        encoding: That of the files, if it is not UTF-8.

    >>> usual, odd = score(["She was born in Paris.", "Paris born She in was."]).sentences
    >>> usual.perplexity < odd.perplexity, usual.surprisal.shape
    (True, (6, 2))
    """
    sentences = read_texts(text, "text", text_column, encoding)
    sentences = (x.split() if pretokenized and isinstance(x, str) else x for x in sentences)
    loaded, total = load_model(ElmoForLanguageModeling, model, device, precision), Total()
    return TextScore([*map(total.add, score_sentences(*loaded, sentences))], total.perplexity)


def score_sentences(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sentences: Iterable[Sentence]
) -> Iterator[Score]:
    """Lazily, and with the full softmax. The model must be in eval mode."""
    unknown = (tokenizer.vocabulary or []).index(tokenizer.unknown_word)

    @torch.no_grad()
    def score_batch(batch: list[list[str]]) -> Iterator[Score]:
        inputs = encode(tokenizer, batch, labels=True)
        unknowns = [np.flatnonzero(row == unknown).tolist() for row in inputs["labels"].numpy()]
        log_probs = model(**inputs.to(model.device), return_dict=True).log_probs.cpu().numpy()
        for words, steps, places in zip(batch, log_probs, unknowns, strict=True):
            forward, backward = steps[: len(words) + 1].T.copy()
            yield Score(words, forward, backward, places)

    return map_batches(score_batch, split_words(sentences, tokenizer))


def perplexity(*log_probs: np.ndarray) -> float:
    return float(np.exp(-np.concatenate(log_probs).mean(dtype=np.float64)))
