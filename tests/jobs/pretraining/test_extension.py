"""A trained model takes on a new text's words and frequencies, before it is trained on it."""

from itertools import product

import pytest
import torch

import elmo_hf
from elmo_hf import ElmoForLanguageModeling, ElmoTokenizer
from elmo_hf.jobs.scoring.spelling import Spelling

from support.models import VOCABULARY, random_model, save

LINES = ["Wir spielen in Rom", "Wir spielen"] * 20
TABLE = {"word_embedding_size": 6, "tie_word_embeddings": True}


def probabilities(folder, text):
    """Map each word of the vocabulary to its probabilities at every step of the text."""
    tokenizer = ElmoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        model = ElmoForLanguageModeling.from_pretrained(folder)
        logits = model(**tokenizer([text], return_tensors="pt")).logits
    return dict(zip(tokenizer.vocabulary, logits.softmax(-1).unbind(-1), strict=True))


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
@pytest.mark.parametrize("options", [{}, TABLE])
def test_new_words_share_the_unknown_words_probability_and_old_ones_keep_theirs(options, tmp_path):
    tokenizer = ElmoTokenizer(vocabulary=VOCABULARY, gives_vocab_ids=bool(options))
    parent = save(random_model(ElmoForLanguageModeling, **options), tmp_path / "parent", tokenizer)
    elmo_hf.pretrain(LINES, tmp_path / "out", start_from=parent, learning_rate=1e-12)
    before, after = (probabilities(x, "Wir play in Rom") for x in (parent, tmp_path / "out"))
    after["<UNK>"] = after["<UNK>"] + sum(after.pop(word) for word in ("Wir", "spielen", "Rom"))
    torch.testing.assert_close(after, before)


def test_the_first_step_already_knows_how_common_each_word_is(language_model_folder, tmp_path):
    lines, options = ["in in in in in in in in in"] * 20, {"start_from": language_model_folder}
    record = elmo_hf.pretrain(lines, tmp_path, epochs=5, **options)
    assert record["first_step_perplexity"] < 0.5 * record["starting_perplexity"]


def test_a_smaller_vocabulary_keeps_the_commonest_words_and_grows_no_more_on_its_own_text(
    language_model_folder, tmp_path
):
    first, second = tmp_path / "first", tmp_path / "second"
    options = {"learning_rate": 0.03, "epochs": 5}
    elmo_hf.pretrain(LINES, first, start_from=language_model_folder, vocab_size=5, **options)
    elmo_hf.pretrain(LINES, second, start_from=first, **options)
    for folder in first, second:
        assert ElmoTokenizer.from_pretrained(folder).vocabulary[3:] == ["Wir", "spielen"]


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
@pytest.mark.parametrize(("lines", "rate"), [(LINES, 5e-3), (["Let's play in Rom"] * 9, 1e-3)])
def test_only_a_new_language_is_learnt_at_a_new_models_rate(
    lines, rate, language_model_folder, tmp_path
):
    record = elmo_hf.pretrain(lines, tmp_path, start_from=language_model_folder)
    assert record["learning_rate"] == rate


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
def test_in_a_new_language_unknown_words_are_spelled_like_its_words(tmp_path):
    old = [*VOCABULARY, *map("".join, product("abc", repeat=6))]
    model = random_model(ElmoForLanguageModeling, vocab_size=len(old))
    parent = save(model, tmp_path / "parent", ElmoTokenizer(vocabulary=old))
    unknown, *lines = map("".join, product("xyz", repeat=5))
    elmo_hf.pretrain(lines, tmp_path / "out", start_from=parent, validation=[unknown])
    [result] = elmo_hf.score([unknown], tmp_path / "out").sentences
    assert result.spelling == pytest.approx(Spelling(lines).log_prob(unknown))
