"""An engine that is kept between calls never serves a model that has changed."""

import copy
import gc
import weakref

import pytest
import torch
from torch import nn
from torch.nn.utils import prune
from torch.testing import assert_close

from elmo_hf import set_engine
from elmo_hf.engines import allow_int8, choose
from elmo_hf.tasks.runner import Item, Runner, tokenized

from support.models import SENTENCES, TAGGER_TOKENIZER, encode, needs_x86, random_tagger

TAGGER = random_tagger()
LSTM, HEAD_LSTM = "elmo.bilm.backward_layers.1", "classifier.lstms.layers.0.forward_lstm"
FEATURES = "classifier.features.characters"


def hook(module):
    module.register_forward_hook(lambda *x: x[2] + 1)


def replace_weight(module):
    module.weight = nn.Parameter(-module.weight)


def replace_data(module):
    module.weight.data = -module.weight.data


def transpose_in_place(module):
    module.weight.data = module.weight.data.T


def share_and_edit(module):
    module.share_memory().weight.data.neg_()


def replace_class(module):
    module.__class__ = type("Negated", (nn.Linear,), {"forward": lambda _, x: -x})


CHANGES = {
    "a hook": (f"{LSTM}.projection", hook),
    "a hook in a head": (HEAD_LSTM, hook),
    "a hook in the features": (f"{FEATURES}.convolutions.0", hook),
    "a hook on the last layer": ("classifier.output", hook),
    "pruning": (f"{LSTM}.input", lambda x: prune.l1_unstructured(x, "weight", 0.5)),
    "a new weight": (f"{LSTM}.recurrent", replace_weight),
    "new data": ("elmo.bilm.word_encoder.convolutions.0", replace_data),
    "new data in the features": (f"{FEATURES}.characters", replace_data),
    "other strides": ("elmo.bilm.word_encoder.highways.0.gate", transpose_in_place),
    "shared memory": (f"{LSTM}.projection", share_and_edit),
    "one value of a bias": (HEAD_LSTM, lambda x: x.bias_hh_l0.data[3].add_(2)),
    "a setting": (LSTM, lambda x: setattr(x, "cell_clip", 0.01)),
    "a gain": (HEAD_LSTM, lambda x: x.declare_gain(2)),
    "a limit on norms": (f"{FEATURES}.characters", lambda x: setattr(x, "max_norm", 1e-3)),
    "a method": (f"{LSTM}.input", lambda x: setattr(x, "forward", lambda y: y.repeat(1, 1, 8))),
    "a class": ("elmo.bilm.word_encoder.highways.0.gate", replace_class),
    "a module": ("elmo.bilm.word_encoder", lambda x: setattr(x, "activation", nn.Tanh())),
    "a layer less": ("classifier.lstms", lambda x: x.layers.pop(1)),
    "the mix": ("elmo.scalar_mix", lambda x: x.weights.data[0].add_(1)),
    "the precision": ("", lambda x: x.bfloat16().float()),
}


@torch.no_grad()
def scores(model):
    """One sentence, a batch and a predictor's one sentence each take their own path."""
    calls = [model(**encode(batch, TAGGER_TOKENIZER)) for batch in (SENTENCES[:1], SENTENCES)]
    batch = tokenized([Item(SENTENCES[:1])], TAGGER_TOKENIZER)
    return [x.emissions for x in (*calls, Runner(model, TAGGER_TOKENIZER).run(batch))]


@pytest.mark.parametrize("engine", ["auto", "portable"])
@pytest.mark.parametrize("name", CHANGES)
def test_any_change_counts_at_the_next_call(name, engine, monkeypatch):
    if engine == "portable":  # as on a machine without the kernels, where a hook is no error
        monkeypatch.setattr("elmo_hf.engines.cpu.native.best_build", lambda: None)
    model, (path, change) = copy.deepcopy(TAGGER), CHANGES[name]
    before = scores(model)
    change(model.get_submodule(path))
    after = scores(model)
    assert not after[0].equal(before[0])
    with set_engine("reference"):
        assert_close(after, scores(model), atol=2e-5, rtol=1e-4)


@needs_x86
def test_int8_can_be_turned_on_after_a_call(each_engine):
    model, fresh = copy.deepcopy(TAGGER), copy.deepcopy(TAGGER)
    exact = scores(model)
    assert allow_int8(model) and allow_int8(fresh)
    assert_close(scores(model), scores(fresh), atol=0, rtol=0)
    assert not scores(model)[0].equal(exact[0])


@torch.no_grad()
def test_an_engine_is_kept_and_is_freed_with_its_model(each_engine):
    model = copy.deepcopy(TAGGER)
    scores(model)
    assert choose(model.elmo.bilm) is choose(model.elmo.bilm)
    modules = [weakref.ref(x) for x in model.modules()]
    del model
    gc.collect()
    assert not any(module() for module in modules)
