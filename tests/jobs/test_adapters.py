"""PEFT adapters of format 1, which had no gain, and whose head was several modules."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.testing import assert_close

from elmo_hf import ElmoForTokenClassification, migrate_adapter

from support.format_1 import old_name
from support.models import MODELS, save, unlabelled_inputs

peft = pytest.importorskip("peft")

PREFIX = "base_model.model."


def old_adapter(base, folder, targets, saved):
    """Save an adapter with random weights as format 1 did, and give the model that has it."""
    base.set_gain(1)
    paths = [name for name, _ in base.named_modules() if name.endswith(tuple(targets))]
    model = peft.get_peft_model(base, peft.LoraConfig(target_modules=paths, r=2))
    changed = {}
    for name, parameter in model.named_parameters():
        plain = name.removeprefix(PREFIX).replace(".default", "")
        old = old_name(plain)
        if "lora" in name or (old.split(".")[0] in saved and "base_layer" not in name):
            changed[PREFIX + old] = parameter.data.normal_(std=0.3).clone()
    task = "TOKEN_CLS" if "classifier" in saved else "SEQ_CLS"
    config = peft.LoraConfig(task_type=task, target_modules=targets, r=2, modules_to_save=saved)
    config.save_pretrained(folder)
    save_file(changed, folder / "adapter_model.safetensors")
    return model.eval()


@pytest.mark.parametrize(
    ("name", "targets", "saved"),
    [
        ("linear tagger", ["projection"], ["classifier"]),
        ("default tagger", ["projection"], ["classifier"]),
        ("default tagger", ["convolutions.0"], ["classifier"]),
        ("tagger", ["projection"], ["task_encoder", "crf", "classifier"]),
        ("classifier", ["projection", "compare"], ["score"]),
    ],
)
def test_a_migrated_adapter_gives_what_it_did(name, targets, saved, tmp_path):
    base, inputs = MODELS[name](), unlabelled_inputs(name)
    load, folder = type(base).from_pretrained, save(base, tmp_path / "base")
    expected = old_adapter(base, tmp_path / "old", targets, saved)(**inputs).logits
    with pytest.raises((KeyError, ValueError)):
        peft.PeftModel.from_pretrained(load(folder), tmp_path / "old")

    migrate_adapter(tmp_path / "old", load(folder), tmp_path / "new")
    loaded = peft.PeftModel.from_pretrained(load(folder), tmp_path / "new")
    assert_close(loaded(**inputs).logits, expected, atol=1e-4, rtol=1e-4)
    with pytest.raises(ValueError, match="load it as it is"):
        migrate_adapter(tmp_path / "new", load(folder), tmp_path / "again")


def test_a_new_linear_head_must_be_asked_for(model_folder, tmp_path):
    def load(name=model_folder, **options):
        return ElmoForTokenClassification.from_pretrained(name, num_labels=3, **options)

    inputs, old = unlabelled_inputs("tagger"), tmp_path / "old"
    expected = old_adapter(load(head="linear"), old, ["projection"], ["classifier"])(**inputs)
    torch.save(load_file(old / "adapter_model.safetensors"), old / "adapter_model.bin")
    (old / "adapter_model.safetensors").unlink()
    config = json.loads((old / "adapter_config.json").read_text())
    config["base_model_name_or_path"] = str(model_folder)
    (old / "adapter_config.json").write_text(json.dumps(config))

    with pytest.raises(ValueError, match='head="linear"'):
        migrate_adapter(old, load(), tmp_path / "new")
    migrate_adapter(old, load(head="linear"), tmp_path / "new")
    assert_close(load(tmp_path / "new", head="linear")(**inputs).logits, expected.logits)
