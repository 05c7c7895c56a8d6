"""This module extends a trained language model's softmax with the words of a new corpus."""

import copy
import math
from collections import Counter
from itertools import takewhile

import torch

from elmo_hf.model.characters import numbered
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling
from elmo_hf.model.tokenization_elmo import ElmoTokenizer

from .vocabulary import extend_vocabulary, is_new_language

DISCOUNT = 0.6  # of each count, which is set aside for the words that the corpus lacks
MIN_SPELLING_WORDS = 100  # fewer say too little about how a language is spelled
WORD_TABLE = "elmo.bilm.word_encoder.words.weight"  # only some models read one


def extend_softmax(
    model: ElmoForLanguageModeling,
    tokenizer: ElmoTokenizer,
    counts: Counter[str],
    size: int | None,
    limit: int,
) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
    """Return a model and a tokenizer that have the words that `extend_vocabulary` chooses.

    An old word keeps its row. A new word starts as a copy of the unknown word, and takes its share
    of that word's probability, so that the probabilities of the old words do not change.
    """
    old, config, unknown = tokenizer.vocabulary or [], model.config, tokenizer.unknown_word
    begin, end = old[config.begin_sentence_id], old[config.end_sentence_id]
    words = extend_vocabulary(old, [begin, end, unknown], counts, size, limit)
    if words == old:
        return model, tokenizer

    old_row = numbered(old)
    rows = [old_row.get(word, old_row[unknown]) for word in words]
    weights = model.state_dict()
    for name in weights.keys() & {"softmax.weight", "softmax.bias", WORD_TABLE}:
        weights[name] = weights[name][rows]
    shares = _shares_of_the_unknown_word(counts, set(old), set(words), unknown)
    weights["softmax.bias"] += torch.tensor([math.log(shares.get(word, 1)) for word in words])

    config = copy.deepcopy(config)
    config.vocab_size = len(words)
    config.begin_sentence_id, config.end_sentence_id = words.index(begin), words.index(end)
    # In a new language, an unknown word is spelled like the rare new words, and not like the old.
    rare_new_words = len(list(takewhile(lambda word: word not in old_row, reversed(words))))
    spells_anew = rare_new_words >= MIN_SPELLING_WORDS and is_new_language(counts, tokenizer)
    config.spelling_words = rare_new_words if spells_anew else None
    extended = ElmoForLanguageModeling(config)
    extended.load_state_dict(weights)
    return extended, ElmoTokenizer.from_pretrained(
        tokenizer.name_or_path,
        vocabulary=words,
        split=tokenizer.split,
        unspaced_scripts=tokenizer.unspaced_scripts,
        max_characters_per_token=tokenizer.max_characters_per_token,
    )


def _shares_of_the_unknown_word(
    counts: Counter[str], old: set[str], words: set[str], unknown: str
) -> dict[str, float]:
    """Divide the old unknown word among the new words and the new unknown word, by their counts."""
    kept = words - {unknown}
    parts = {word: counts[word] - DISCOUNT for word in words - old}
    left_out = sum(count for word, count in counts.items() if word not in kept)
    parts[unknown] = 1 + left_out + DISCOUNT * len(parts)
    total = sum(parts.values())
    return {word: count / total for word, count in parts.items()}
