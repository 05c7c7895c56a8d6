"""This module fits a trained softmax to how often a new corpus uses each word.

Training moves a bias by about the learning rate in a step, so it would take thousands of steps to
learn what one count shows.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from elmo_hf.model.characters import numbered
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import Sentence, encode, split_words

PRIOR = 0.5  # added to both counts, so that a word that is rare in both keeps its bias
ROWS_AT_ONCE = 64  # of logits, which are as wide as the vocabulary


def bias_corrections(
    model: ElmoForLanguageModeling,
    tokenizer: ElmoTokenizer,
    counts: Counter[str],
    sentence_count: int,
    sample: Sequence[Sentence],
) -> Tensor:
    """Return log(observed count / count that the model expects), for each word that it knows."""
    row_of, config = numbered(tokenizer.vocabulary or []), model.config
    observed = [0.0] * len(model.softmax.bias)
    for word, count in counts.items():
        observed[row_of.get(word, row_of[tokenizer.unknown_word])] += count
    for boundary in (config.begin_sentence_id, config.end_sentence_id):
        observed[boundary] += sentence_count / 2  # only one of the two directions predicts it
    expected = sum(observed) * _mean_prediction(model, tokenizer, sample)
    return ((torch.tensor(observed) + PRIOR) / (expected + PRIOR)).log()


@torch.no_grad()
def _mean_prediction(
    model: ElmoForLanguageModeling, tokenizer: ElmoTokenizer, sample: Sequence[Sentence]
) -> Tensor:
    """Average the model's probabilities over every position of the sample: (vocab_size,)."""
    total = torch.zeros_like(model.softmax.bias)
    for words in split_words(sample, tokenizer):
        inputs = encode(tokenizer, [words]).to(model.device)
        output = model.eval().elmo(**inputs, output_contexts=True, return_dict=True)
        contexts = output.contexts.flatten(0, 2)  # (2 * (words + 1), projection_size)
        for rows in contexts.split(ROWS_AT_ONCE):
            total += model.softmax(rows).softmax(1).sum(0)
    return (total / total.sum()).cpu()
