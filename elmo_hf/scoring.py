"""How probable a language model finds each sentence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch

from .batching import Sentence, encode, map_batches, split_words
from .modeling_elmo import ElmoForLanguageModeling
from .tokenization_elmo import ElmoTokenizer


@dataclass(frozen=True, eq=False)
class Score:
    """Natural log-probabilities of `words + 1` predictions for each direction, in text order."""

    words: list[str]
    forward: np.ndarray  # the words, then the end of the sentence
    backward: np.ndarray  # the beginning of the sentence, then the words


def perplexity(*log_probs: np.ndarray) -> float:
    return float(np.exp(-np.concatenate(log_probs).mean(dtype=np.float64)))


def score(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sentences: Iterable[Sentence]
) -> Iterator[Score]:
    """Score each sentence on its own, with the full softmax. The model must be in eval mode."""

    @torch.no_grad()
    def score_batch(batch: list[list[str]]) -> list[Score]:
        inputs = encode(tokenizer, batch, labels=True)
        log_probs = model(**inputs.to(model.device), return_dict=True).log_probs.cpu().numpy()
        return [
            Score(words, *steps[: len(words) + 1].T.copy())
            for words, steps in zip(batch, log_probs, strict=True)
        ]

    return map_batches(score_batch, split_words(sentences, tokenizer))
