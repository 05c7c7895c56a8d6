"""The model that a run starts with: a new one, or an existing one with or without its softmax."""

from collections.abc import Iterable

from ..configuration_elmo import ElmoConfig
from ..loading import NoSoftmaxError, load_model
from ..modeling_elmo import ElmoForLanguageModeling, ElmoModel
from ..settings import Pretraining
from ..tokenization_elmo import ElmoTokenizer
from .corpus import build_vocabulary
from .sizes import SIZES


def starting_model(
    recipe: Pretraining, sentences: Iterable[str]
) -> tuple[ElmoForLanguageModeling, ElmoTokenizer]:
    """`sentences` are read only if a vocabulary must be built."""
    size = SIZES[recipe.size]
    config, base, tokenizer = ElmoConfig(**size.architecture), None, ElmoTokenizer()
    if recipe.start_from is not None:
        try:
            loaded = load_model(ElmoForLanguageModeling, recipe.start_from)
        except NoSoftmaxError:
            base, tokenizer = load_model(ElmoModel, recipe.start_from)
            config = base.config
        if recipe.vocab_size is not None and (base is None or config.word_embedding_size):
            raise ValueError(f"{recipe.start_from} keeps its vocabulary: drop --vocab-size")
        if base is None:
            return loaded

    config.num_sampled = size.num_sampled
    if not config.word_embedding_size:  # or else the softmax predicts the words of the word table
        limit, split = recipe.vocab_size or size.vocab_size, tokenizer.init_kwargs["split"]
        words = build_vocabulary(sentences, limit, recipe.pretokenized, split)
        config.vocab_size = len(words)
        config.begin_sentence_id, config.end_sentence_id = map(words.index, ["<S>", "</S>"])
        width, alphabet = config.max_characters_per_token, tokenizer.alphabet
        tokenizer = ElmoTokenizer(width, words, split=split, alphabet=alphabet)
    model = ElmoForLanguageModeling(config)
    if base is not None:
        model.elmo.load_state_dict(base.state_dict())
    return model, tokenizer
