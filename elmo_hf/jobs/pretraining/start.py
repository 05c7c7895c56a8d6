"""This module makes the model that a run starts with, from nothing or from a trained one."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoForLanguageModeling, ElmoModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.model.unspaced import rule_for
from elmo_hf.published import resolve
from elmo_hf.runtime.language import detect_language
from elmo_hf.runtime.loading import NoSoftmaxError, load_model
from elmo_hf_settings.pretraining import Pretraining

from .sizes import SIZES
from .vocabulary import build_vocabulary


class Start(NamedTuple):
    model: ElmoForLanguageModeling
    tokenizer: ElmoTokenizer
    inherits_vocabulary: bool  # or else it was made from the corpus
    has_a_new_softmax: bool


def starting_model(recipe: Pretraining, sentences: Iterable[str], sample: list[str]) -> Start:
    """Make or load the model. A `sample` of the sentences shows their language and spacing."""
    if recipe.start_from is None:
        config = ElmoConfig.from_dict(dict(SIZES[recipe.size].architecture))
        rule = _unspaced_rule(recipe, sample, "split")
        tokenizer = ElmoTokenizer(split=recipe.split or "words", unspaced_scripts=rule)
        start = _with_a_new_softmax(recipe, config, tokenizer, sentences)
    else:
        start = _from_a_parent(recipe, recipe.start_from, sentences, sample)
    config = start.model.config
    has_words = start.tokenizer.split == "words"
    config.language = (detect_language(sample) or config.language) if has_words else None
    default_dropout = 0.1 if recipe.epochs > 1 else 0.0  # a single pass cannot overfit
    config.lm_dropout = default_dropout if recipe.dropout is None else recipe.dropout
    return start


def _from_a_parent(
    recipe: Pretraining, parent: str, sentences: Iterable[str], sample: list[str]
) -> Start:
    folder = resolve(parent)
    model: ElmoForLanguageModeling | ElmoModel
    try:
        model, tokenizer = load_model(ElmoForLanguageModeling, folder)
    except NoSoftmaxError:
        model, tokenizer = load_model(ElmoModel, folder)
        model.drop_pooler()  # which would not fit the layers after training
    tokenizer = ElmoTokenizer.from_pretrained(
        folder,
        split=recipe.split or tokenizer.split,
        unspaced_scripts=_unspaced_rule(recipe, sample, tokenizer.unspaced_scripts),
        max_characters_per_token=tokenizer.max_characters_per_token,
    )
    if isinstance(model, ElmoForLanguageModeling):
        return Start(model, tokenizer, inherits_vocabulary=True, has_a_new_softmax=False)
    start = _with_a_new_softmax(recipe, model.config, tokenizer, sentences)
    start.model.elmo.load_state_dict(model.state_dict())
    return start


def _with_a_new_softmax(
    recipe: Pretraining, config: ElmoConfig, tokenizer: ElmoTokenizer, sentences: Iterable[str]
) -> Start:
    size = SIZES[recipe.size]
    config.num_sampled = size.num_sampled
    if config.word_embedding_size:  # the softmax predicts the words of the model's word table
        model = ElmoForLanguageModeling(config)
        return Start(model, tokenizer, inherits_vocabulary=True, has_a_new_softmax=True)

    make_tokenizer = partial(
        ElmoTokenizer,
        config.max_characters_per_token,
        split=tokenizer.split,
        unspaced_scripts=tokenizer.unspaced_scripts,
        alphabet=tokenizer.alphabet,
    )
    splitter = None if recipe.pretokenized else make_tokenizer()
    words = build_vocabulary(sentences, recipe.vocab_size or size.vocab_size, splitter)
    config.vocab_size = len(words)
    config.begin_sentence_id, config.end_sentence_id = words.index("<S>"), words.index("</S>")
    model = ElmoForLanguageModeling(config)
    return Start(model, make_tokenizer(words), inherits_vocabulary=False, has_a_new_softmax=True)


def _unspaced_rule(recipe: Pretraining, sample: list[str], inherited: str) -> str:
    """Choose what the tokenizer does with raw text in a script such as Chinese."""
    if recipe.pretokenized:
        return rule_for(word for sentence in sample for word in sentence.split())
    return "refuse" if inherited == "refuse" else "split"
