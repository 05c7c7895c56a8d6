"""The model that a run starts with: a new one, or an existing one with or without its softmax."""

from functools import partial

import numpy as np

from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling, ElmoModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.model.unspaced import rule_for
from elmo_hf.published import resolve
from elmo_hf.runtime.language import detect_language
from elmo_hf.runtime.loading import NoSoftmaxError, load_model
from elmo_hf_settings.pretraining import Pretraining

from .corpus import Corpus, build_vocabulary
from .sizes import SIZES

SAMPLE = 2000  # sentences, from which the language and the division into words are told


def starting_model(
    recipe: Pretraining, corpus: Corpus, training: np.ndarray
) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
    size = SIZES[recipe.size]
    config, tokenizer = ElmoConfig.from_dict(dict(size.architecture)), ElmoTokenizer()
    base: ElmoModel | None = None
    sample = [corpus[index] for index in training[:: max(1, len(training) // SAMPLE)]]
    if recipe.start_from is not None:
        folder = resolve(recipe.start_from)
        try:
            model, tokenizer = load_model(ElmoForLanguageModeling, folder)
        except NoSoftmaxError:
            base, tokenizer = load_model(ElmoModel, folder)
            config = base.config
        if recipe.vocab_size is not None and (base is None or config.word_embedding_size):
            raise ValueError(f"{recipe.start_from} keeps its vocabulary: drop --vocab-size")
        rule = _unspaced_rule(recipe, sample, tokenizer)
        tokenizer = ElmoTokenizer.from_pretrained(
            folder,
            unspaced_scripts=rule,
            max_characters_per_token=tokenizer.max_characters_per_token,
        )
        if base is None:
            model.config.language = detect_language(sample) or model.config.language
            return model, tokenizer

    config.num_sampled = size.num_sampled
    config.language = detect_language(sample) or config.language
    if not config.word_embedding_size:  # or else the softmax predicts the words of the word table
        make_tokenizer = partial(
            ElmoTokenizer,
            config.max_characters_per_token,
            split=tokenizer.split,
            unspaced_scripts=_unspaced_rule(recipe, sample, tokenizer),
            alphabet=tokenizer.alphabet,
        )
        sentences = (corpus[index] for index in training)
        splitter = None if recipe.pretokenized else make_tokenizer()
        words = build_vocabulary(sentences, recipe.vocab_size or size.vocab_size, splitter)
        config.vocab_size = len(words)
        config.begin_sentence_id, config.end_sentence_id = map(words.index, ["<S>", "</S>"])
        tokenizer = make_tokenizer(words)
    model = ElmoForLanguageModeling(config)
    if base is not None:
        model.elmo.load_state_dict(base.state_dict())
    return model, tokenizer


def _unspaced_rule(recipe: Pretraining, sample: list[str], inherited: ElmoTokenizer) -> str:
    if recipe.pretokenized:
        return rule_for(word for sentence in sample for word in sentence.split())
    return "refuse" if inherited.unspaced_scripts == "refuse" else "split"
