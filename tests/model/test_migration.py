"""Models and stopped runs of formats 1 and 2."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close
from transformers import AutoModel, Trainer, TrainingArguments

from elmo_hf import ElmoForSequenceClassification, ElmoForTokenClassification, create_optimizer
from elmo_hf.model.gain import gains_of

from support.format_1 import make_old
from support.models import (
    MODELS,
    TAGGER,
    labelled_inputs,
    save,
    unlabelled_inputs,
)

HEADS = {
    "tagger": "crf",
    "default tagger": "bilstm",
    "linear tagger": "linear",
    "classifier": "attention",
}


@pytest.mark.parametrize("name", HEADS)
def test_a_model_gives_what_it_did_and_is_saved_again_in_todays_format(name, tmp_path):
    model, inputs = MODELS[name](head=HEADS[name], head_gain=1), unlabelled_inputs(name)
    old = make_old(save(model, tmp_path / "old"))
    assert load_file(old / "model.safetensors").keys() & {"classifier.weight", "score.weight"}
    loaded, report = type(model).from_pretrained(old, output_loading_info=True)
    assert not any(report.values())
    assert_close(dict(loaded(**inputs)), dict(model(**inputs)))
    assert_close(AutoModel.from_pretrained(old).state_dict(), model.elmo.state_dict())

    loaded.save_pretrained(tmp_path / "new")
    config = json.loads((tmp_path / "new" / "config.json").read_text())
    assert (config["format_version"], config["task"]) == (3, model.config.task)
    assert (config["head"], config["head_gain"], config["mix_gain"]) == (HEADS[name], 1, 1)
    assert_close(load_file(tmp_path / "new" / "model.safetensors"), dict(model.state_dict()))


@pytest.mark.parametrize("name", ["encoder", "language model", "linear tagger"])
def test_a_new_head_on_an_old_model_is_todays_default(name, model_folder, tmp_path):
    old = make_old(save(MODELS[name](head_gain=1 if "tagger" in name else None), tmp_path))
    found, fresh = (
        ElmoForSequenceClassification.from_pretrained(x).config for x in (old, model_folder)
    )
    assert (found.head_options, found.mix_gain) == (fresh.head_options, fresh.mix_gain)


def test_an_old_tagger_with_other_labels_keeps_its_lstms_and_gets_a_gain(tmp_path):
    model = MODELS["default tagger"](head_gain=1)
    old = make_old(save(model, tmp_path))
    loaded = type(model).from_pretrained(old, num_labels=9, ignore_mismatched_sizes=True)
    assert loaded.config.head_gain > 1
    loaded.set_gain(1)
    assert_close(loaded.classifier.lstms.state_dict(), model.classifier.lstms.state_dict())
    assert 0.1 < loaded.classifier.output.weight.std() < 0.6


@pytest.mark.parametrize("optimizer", [None, create_optimizer])
@pytest.mark.parametrize(
    ("cls", "options"),
    [(ElmoForTokenClassification, TAGGER), (ElmoForSequenceClassification, {"task_lstm_size": 4})],
)
def test_a_stopped_run_goes_on_as_it_would_have(cls, options, optimizer, model_folder, tmp_path):
    inputs = labelled_inputs("tagger" if cls is ElmoForTokenClassification else "classifier")

    def run(folder, checkpoint=None, **gain):
        torch.manual_seed(0)
        model = cls.from_pretrained(model_folder, **options, **gain)
        settings = TrainingArguments(
            folder, max_steps=4, save_steps=2, learning_rate=1e-2, use_cpu=True
        )
        optimizers = optimizer and optimizer(model), None
        trainer = Trainer(model, settings, lambda _: inputs, [0], optimizers=optimizers)
        trainer.train(checkpoint)
        return model.eval()(**inputs).loss

    whole = run(tmp_path / "whole", head_gain=1)
    checkpoint = make_old(tmp_path / "whole" / "checkpoint-2")
    assert_close(run(tmp_path / "resumed", str(checkpoint)), whole)


def in_format_2(folder):
    """Rewrite a tagger's folder with the parameters as they are held, and no format among them."""
    model = ElmoForTokenClassification.from_pretrained(folder)
    held = {name: x.detach().clone() for name, x in model.named_parameters()}
    del model  # which maps the file
    save_file(held, folder / "old", {"format": "pt"})
    (folder / "old").replace(folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "format_version": 2}))
    return folder


@pytest.mark.parametrize("gain", [1, 32])
def test_a_model_of_format_2_gives_what_it_did_however_it_is_loaded(gain, tmp_path):
    model, inputs = MODELS["default tagger"](), unlabelled_inputs("tagger")
    model.elmo.scalar_mix.gamma.data.fill_(0.7)
    model.set_gain(gain)
    old, load = in_format_2(save(model, tmp_path / "old")), type(model).from_pretrained
    load(old).config.save_pretrained(old)  # as after editing a label's name
    load(old).save_pretrained(tmp_path / "new")
    by_hand = load(old, head_gain=32, mix_gain=128)
    by_hand.load_state_dict(load_file(old / "model.safetensors"))
    for loaded in load(old), load(old, head_gain=4), load(tmp_path / "new"), by_hand:
        assert_close(loaded(**inputs).logits, model(**inputs).logits)
    assert_close(AutoModel.from_pretrained(old).state_dict(), model.elmo.state_dict())

    relabelled = load(old, num_labels=9, ignore_mismatched_sizes=True)
    assert_close(relabelled.head.lstms.state_dict(), model.head.lstms.state_dict())
    assert 0.1 < relabelled.head.output.state_dict()["weight"].std() < 0.6


@pytest.mark.parametrize("rewrite", [in_format_2, lambda folder: folder])
@pytest.mark.parametrize("optimizer", [None, create_optimizer])
def test_a_stopped_run_with_a_gain_goes_on_as_it_would_have(
    rewrite, optimizer, model_folder, tmp_path
):
    inputs = labelled_inputs("tagger")

    def run(folder, checkpoint=None):
        torch.manual_seed(0)
        model = ElmoForTokenClassification.from_pretrained(model_folder, **TAGGER)
        assert set(gains_of(model).values()) == {1, 32, 128}
        settings = TrainingArguments(folder, max_steps=4, save_steps=2, use_cpu=True)
        optimizers = optimizer and optimizer(model), None
        Trainer(model, settings, lambda _: inputs, [0], optimizers=optimizers).train(checkpoint)
        return model.state_dict()

    whole = run(tmp_path / "whole")
    checkpoint = rewrite(tmp_path / "whole" / "checkpoint-2")
    assert_close(run(tmp_path / "resumed", str(checkpoint)), whole)
