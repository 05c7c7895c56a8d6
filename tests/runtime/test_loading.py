import shutil

import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModel
from transformers.utils import logging

import elmo_hf

from support.models import random_model, save


@pytest.fixture
def folder(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


def test_a_task_model_saved_without_its_tokenizer_gives_its_mix(tmp_path):
    model = random_model(elmo_hf.ElmoForTokenClassification, max_characters_per_token=20)
    model.save_pretrained(tmp_path)
    embedder = elmo_hf.load(tmp_path)
    assert embedder.model.scalar_mix.weights.equal(model.elmo.scalar_mix.weights)
    assert embedder.embed(["a b"], "mix")[0].vectors.shape == (2, 12)


def test_loading_draws_no_progress_bar_and_leaves_those_of_others(capsys):
    logging.enable_progress_bar()  # which an earlier test's command may have turned off
    elmo_hf.load_tagger()
    AutoModel.from_pretrained(elmo_hf.BUNDLED_TAGGER)
    assert "%|" not in capsys.readouterr().err
    list(logging.tqdm(range(3)))
    assert "%|" in capsys.readouterr().err


def test_a_missing_weight_is_not_made_up(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["bilm.forward_layers.0.input.bias"]
    save_file(weights, folder / "other")
    (folder / "other").replace(folder / "model.safetensors")
    with pytest.raises(ValueError, match=r"lacks the weights bilm\.forward_layers\.0\.input\.bias"):
        elmo_hf.load(folder)


def test_what_is_not_a_model_is_named(folder, tmp_path):
    with pytest.raises(FileNotFoundError, match="no such model"):
        elmo_hf.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="elmo-hf convert"):
        elmo_hf.load(tmp_path)
    other = save(random_model(elmo_hf.ElmoModel, cell_size=20), tmp_path / "other")
    for content in ((other / "model.safetensors").read_bytes(), b"cut"):
        (folder / "model.safetensors").write_bytes(content)
        with pytest.raises(ValueError, match="weights are damaged or of another model"):
            elmo_hf.load(folder)
    (folder / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(ValueError, match="not an ELMo"):
        elmo_hf.load(folder)
