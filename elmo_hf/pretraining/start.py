"""The model that a run starts with: a new one, or an existing one with or without its softmax."""

from collections.abc import Iterable

from ..configuration_elmo import ElmoConfig
from ..loading import NoSoftmaxError, load_model
from ..modeling_elmo import ElmoForLanguageModeling, ElmoModel
from ..tokenization_elmo import ElmoTokenizer
from .corpus import build_vocabulary
from .recipe import SIZES, Recipe


def starting_model(
    recipe: Recipe, sentences: Iterable[str]
) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
    """`sentences` are read only if a vocabulary must be built."""
    size = SIZES[recipe.size]
    config, base = ElmoConfig(**size.architecture), None
    if recipe.start_from is not None:
        try:
            loaded = load_model(ElmoForLanguageModeling, recipe.start_from)
        except NoSoftmaxError:
            base, _ = load_model(ElmoModel, recipe.start_from)
            config = base.config
        else:
            if recipe.vocab_size is not None:
                raise ValueError(f"{recipe.start_from} keeps its vocabulary: drop --vocab-size")
            return loaded

    limit = recipe.vocab_size or size.vocab_size
    vocabulary = build_vocabulary(sentences, limit, recipe.pretokenized)
    config.vocab_size, config.num_sampled = len(vocabulary), size.num_sampled
    config.begin_sentence_id, config.end_sentence_id = map(vocabulary.index, ["<S>", "</S>"])
    model = ElmoForLanguageModeling(config)
    if base is not None:
        model.elmo.load_state_dict(base.state_dict())
    return model, ElmoTokenizer(config.max_characters_per_token, vocabulary)
