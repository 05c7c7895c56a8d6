"""What a saved folder holds: of our classes, of a user's subclasses, and of earlier releases."""

import json
import os
import subprocess
import sys
from itertools import chain

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoConfig, AutoModel

from elmo_hf import (
    ElmoConfig,
    ElmoForTokenClassification,
    ElmoModel,
    ElmoPreTrainedModel,
    ElmoTokenizer,
)

from support.models import (
    MODELS,
    SENTENCES,
    TOKENIZER,
    encode,
    random_model,
    save,
    tiny_config,
    trainable,
)
from support.shared import SHARED


class Scaled(ElmoModel):
    def forward(self, **inputs):
        output = super().forward(**inputs)
        output.last_hidden_state = 2 * output.last_hidden_state
        return output


class OwnHead(ElmoPreTrainedModel):
    def __init__(self, config):
        super().__init__(config)
        self.elmo, self.head = ElmoModel(config), torch.nn.Linear(config.hidden_size, 2)
        self.post_init()

    def forward(self, **inputs):
        return [self.head(self.elmo(**inputs).last_hidden_state)]


class OwnConfig(ElmoConfig):
    heads: int = 2


class OwnTokenizer(ElmoTokenizer):
    pass


def sources(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.py")}


def test_it_holds_the_plain_model_and_no_engine(model_folder):
    found = sources(model_folder)
    assert "modeling_elmo.py" in found
    assert not any(word in text for text in found.values() for word in ("ctypes", "is_cpu"))


@pytest.mark.parametrize("cls", [Scaled, OwnHead])
@pytest.mark.parametrize("module", [__name__, "__main__", "a_notebook_cell"])
def test_a_subclass_saves_and_loads_wherever_it_was_defined(cls, module, model_folder, tmp_path):
    cls = type(cls.__name__, (cls,), {"__module__": module})
    model, inputs = random_model(cls), encode(SENTENCES)
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(cls.from_pretrained(tmp_path)(**inputs)[0], model(**inputs)[0])
    assert type(AutoModel.from_pretrained(tmp_path)) is ElmoModel
    assert ModelCard.load(tmp_path / "README.md").data.tags == ["elmo"]
    stock = json.loads((model_folder / "config.json").read_text())["auto_map"]
    assert json.loads((tmp_path / "config.json").read_text())["auto_map"] == stock
    assert sources(tmp_path).items() <= sources(model_folder).items()
    assert {name.split(".")[0] + ".py" for name in stock.values()} <= set(sources(tmp_path))


def test_a_subclass_of_the_config_or_tokenizer_leaves_its_source_out(model_folder, tmp_path):
    config = OwnConfig(**{**random_model(ElmoModel).config.to_dict(), "heads": 3})
    save(ElmoModel(config), tmp_path, OwnTokenizer())
    assert sources(tmp_path).items() <= sources(model_folder).items()
    assert OwnConfig.from_pretrained(tmp_path).heads == 3
    assert OwnTokenizer.from_pretrained(tmp_path).tokenize("Let's") == ["Let", "'s"]


def test_a_subclass_that_asks_to_is_saved_with_its_source(tmp_path):
    cls = type("Scaled", (Scaled,), {"__module__": __name__})
    cls.register_for_auto_class("AutoModel")
    random_model(cls).save_pretrained(tmp_path)
    assert AutoConfig.from_pretrained(tmp_path).auto_map["AutoModel"] == "test_saved_folders.Scaled"
    assert {"test_saved_folders.py", "modeling_elmo.py"} <= set(sources(tmp_path))


WITHOUT_THE_PACKAGE = """
import sys, torch, transformers

sys.modules["elmo_hf"] = sys.modules["elmo_hf_settings"] = None
results = {}
for name, auto in zip(sys.argv[1::2], sys.argv[2::2]):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=True)
    model = getattr(transformers, auto).from_pretrained(name, trust_remote_code=True)
    inputs = tokenizer("Let's play", "in Rome", return_tensors="pt")
    results[name] = model(**inputs)[0]
    model.save_pretrained(f"{name} again")
    tokenizer.save_pretrained(f"{name} again")
load = transformers.AutoModelForTokenClassification.from_pretrained
model = load("encoder", trust_remote_code=True)
results["new"] = model.config.to_dict(), [x for x, y in model.named_parameters() if y.requires_grad]
torch.save(results, "results")
"""
AUTO_CLASSES = {
    "encoder": "AutoModel",
    "language model": "AutoModelForPreTraining",
    "default tagger": "AutoModelForTokenClassification",
    "classifier": "AutoModelForSequenceClassification",
    "answerer": "AutoModelForQuestionAnswering",
}


def test_a_folder_serves_a_process_that_never_imports_the_package(tmp_path):
    models = {name: MODELS[name]() for name in AUTO_CLASSES}
    for name, model in models.items():
        save(model, tmp_path / name)
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, *chain(*AUTO_CLASSES.items())]
    home = {**os.environ, "HF_HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(command, cwd=tmp_path, env=home, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]

    results = torch.load(tmp_path / "results")
    inputs = TOKENIZER("Let's play", "in Rome", return_tensors="pt")
    for name, model in models.items():
        torch.testing.assert_close(results[name], model(**inputs)[0], atol=1e-4, rtol=1e-4)
        assert sources(tmp_path / f"{name} again") == sources(tmp_path / name)
    ours = ElmoForTokenClassification.from_pretrained(tmp_path / "encoder")
    config, trained = results["new"]
    assert (config["head_gain"], config["mix_gain"]) == (
        ours.config.head_gain,
        ours.config.mix_gain,
    )
    assert set(trained) == trainable(ours)


def test_a_head_of_ones_own_follows_freeze_bilm(model_folder):
    task = {"elmo.scalar_mix.weights", "elmo.scalar_mix.gamma", "head.weight", "head.bias"}
    assert trainable(OwnHead(tiny_config())) == task
    assert trainable(OwnHead.from_pretrained(model_folder)) == task
    unfrozen = OwnHead.from_pretrained(model_folder, freeze_bilm=False)
    assert trainable(unfrozen) == set(dict(unfrozen.named_parameters()))


def test_a_head_of_ones_own_leaves_no_options_to_the_next_head(model_folder, tmp_path):
    own = OwnHead.from_pretrained(model_folder)
    assert 0 < own.config.classifier_dropout < 1
    own.save_pretrained(tmp_path)
    after, fresh = map(ElmoForTokenClassification.from_pretrained, [tmp_path, model_folder])
    assert after.state_dict().keys() == fresh.state_dict().keys()


CHECK_RELEASES = """
import runpy, sys

script, *releases = sys.argv[1:]
for release in releases:
    sys.argv = [script, release]
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as end:
        print(f"{release} ended with {int(end.code)}")
"""


@pytest.mark.skipif(not (SHARED / "released").is_dir(), reason="../shared/released is absent")
def test_what_each_release_stored_and_offered_still_works(tmp_path):
    """One interpreter checks them all, and goes on after a failure."""
    releases = sorted(x.parent for x in SHARED.glob("released/*/expected.npz"))
    assert len(releases) >= 3
    command = [sys.executable, "-c", CHECK_RELEASES, SHARED / "released" / "check.py", *releases]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-3000:]
    for release in releases:
        assert f"{release} ended with 0" in done.stdout, done.stdout + done.stderr[-3000:]
