"""A tagger's one sentence on each engine, against the reference."""

import pytest
import torch
from torch.testing import assert_close

from elmo_hf import ElmoForTokenClassification, ElmoTokenizer, load_tagger, set_engine
from elmo_hf.engines import run_alone
from elmo_hf.model.features import Features
from elmo_hf.tasks.runner import Item, Runner, tokenized

from support.models import SENTENCES, VOCABULARY, random_tagger

TOKENIZER = ElmoTokenizer(vocabulary=VOCABULARY, gives_vocab_ids=True, feature_words=["play", "in"])
SERVED = {
    "default": {},
    "no crf": {"use_crf": False},
    "no constraints": {"constrain_crf": False},
    "no features": {"word_feature_vocab_size": 0, "char_feature_filters": []},
    "no lstms": {"task_lstm_layers": 0},
    "top layer": {"mix_top_only": True},
    "three layers": {"num_hidden_layers": 3, "skip_connections": False, "cell_size": 6},
}
RARER = {
    "layer norm": {"mix_layer_norm": True},
    "word table": {"word_embedding_size": 3},
    "no elmo": {"use_elmo": False},
}


def batch_of(words):
    return tokenized([Item([words])], TOKENIZER)


@pytest.mark.parametrize("name", SERVED | RARER)
@torch.no_grad()
def test_one_sentence_agrees_with_any_head(name, each_engine):
    runner = Runner(random_tagger(**(SERVED | RARER)[name]), TOKENIZER)
    assert (run_alone(runner.model, batch_of(["a"]).inputs) is not None) == (name in SERVED)
    for batch in map(batch_of, SENTENCES):
        found = runner.run(batch)
        with set_engine("reference"):
            assert_close(dict(found), dict(runner.run(batch)), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("words", [382, 383])
def test_a_sentence_agrees_on_either_side_of_the_limit(words, each_engine):
    runner, batch = Runner(random_tagger(), TOKENIZER), batch_of([str(n) for n in range(words)])
    found = runner.run(batch).emissions
    with set_engine("reference"):
        assert_close(found, runner.run(batch).emissions, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_dropout_labels_and_other_code_are_left_to_the_model(monkeypatch):
    class Subclass(ElmoForTokenClassification):
        pass

    model, inputs = random_tagger(), batch_of(["a"]).inputs
    assert run_alone(model, inputs | {"labels": inputs["attention_mask"]}) is None
    assert run_alone(Subclass(model.config).eval(), inputs) is None
    model.classifier.dropout.train()
    assert run_alone(model, inputs) is None
    assert run_alone(model.eval(), inputs) is not None
    monkeypatch.setattr(Features, "forward", lambda *_: None)
    assert run_alone(model, inputs) is None


def test_the_bundled_tagger_finds_the_same_alone_as_in_bulk(each_engine):
    tagger, texts = load_tagger(), ["Ada Lovelace lived in London.", "She left Microsoft Corp."]
    for text, in_bulk in zip(texts, tagger.tag(texts), strict=True):
        [alone] = tagger.tag([text])
        assert alone.entities and alone == in_bulk
        scores = [x.score for x in in_bulk.entities]
        assert [x.score for x in alone.entities] == pytest.approx(scores, abs=1e-5)
