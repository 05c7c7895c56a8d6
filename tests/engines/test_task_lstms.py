"""A head's BiLSTMs on each engine, against torch's own LSTM."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from elmo_hf import ElmoForTokenClassification, load_tagger, set_engine

from support.models import (
    SENTENCES,
    TAGGER_TOKENIZER,
    encode,
    needs_x86,
    random_model,
    random_tagger,
    save,
)
from support.models import TAGGER as OPTIONS

pytestmark = pytest.mark.usefixtures("two_threads")

TAGGER = random_tagger()
BATCHES = st.lists(st.lists(st.text(max_size=4), max_size=7), min_size=1, max_size=5)


@torch.no_grad()
def scores(model, sentences=SENTENCES):
    return model(**encode(sentences, TAGGER_TOKENIZER)).emissions


def runs_torchs_lstm(model):
    with torch.profiler.profile() as profile:
        scores(model)
    return "aten::lstm" in {event.name for event in profile.events()}


@pytest.fixture
def without_elmo(tmp_path):
    """The folder of a tagger in which only the head can round."""
    model = random_model(ElmoForTokenClassification, **OPTIONS, use_elmo=False)
    save(model, tmp_path, TAGGER_TOKENIZER)
    return tmp_path


@given(BATCHES, st.sampled_from([1, 32]))
def test_scores_agree_at_any_gain(each_engine, sentences, gain):
    TAGGER.set_gain(gain)
    found = scores(TAGGER, sentences)
    with set_engine("reference"):
        assert_close(found, scores(TAGGER, sentences), atol=1e-4, rtol=1e-4)


def test_only_the_reference_runs_torchs_lstm(each_engine):
    assert not runs_torchs_lstm(TAGGER)
    with set_engine("reference"):
        assert runs_torchs_lstm(TAGGER)


def test_a_hook_on_an_lstm_is_called():
    model, calls = copy.deepcopy(TAGGER), []
    lstm = model.classifier.lstms.layers[0].backward_lstm
    lstm.register_forward_hook(lambda *_: calls.append(1))
    scores(model)
    assert calls == [1]


@needs_x86
def test_int8_rounds_the_head_and_stays_close(without_elmo, each_engine):
    exact, rounded = (
        scores(load_tagger(without_elmo, precision=x).model) for x in ("fp32", "int8")
    )
    assert 1e-4 < (rounded - exact).norm() / exact.norm() < 0.05


@needs_x86
@pytest.mark.parametrize("name", ["weight_ih_l0", "weight_hh_l0", "bias_hh_l0"])
def test_the_integers_follow_the_weights(name, without_elmo, each_engine):
    model, fresh = (load_tagger(without_elmo, precision="int8").model for _ in range(2))
    before = scores(model)
    model.classifier.lstms.layers[0].forward_lstm.get_parameter(name).data *= -1
    fresh.load_state_dict(model.state_dict())
    assert scores(model).equal(scores(fresh))
    assert not scores(model).equal(before)
