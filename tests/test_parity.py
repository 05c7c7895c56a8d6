"""Converted checkpoints against what bilm-tf and AllenNLP computed from the same files."""

import json
import runpy

import numpy as np
import pytest
import torch
from elmo_hf.conversion import convert
from reference import REFERENCE, needs_shared, sentences
from transformers import AutoModel, AutoTokenizer

pytestmark = needs_shared

SMALL_CASES = [
    "no-clips",
    "no-cnn-projection",
    "no-highway",
    "no-lstm-projection",
    "no-skip",
    "short-words",
    "standard",
    "tanh",
    "three-layers",
    "tight-clips",
]


def load(folder, **options):
    inputs = AutoTokenizer.from_pretrained(folder)(
        sentences(), is_split_into_words=True, padding=True, return_tensors="pt"
    )
    return AutoModel.from_pretrained(folder, **options).requires_grad_(False), inputs


def assert_agrees(actual, expected, name, count=7):
    """`actual` is (batch, ..., words, width), and `expected` has an array for each sentence."""
    for k, words in enumerate(sentences()[:count]):
        ours = actual[k, ..., : len(words), :]
        np.testing.assert_allclose(ours, expected[f"{name}_{k}"], rtol=0, atol=1e-4)


def layers(output):
    return torch.stack(output.hidden_states, dim=1)


@pytest.mark.parametrize("case", [*SMALL_CASES, "size-small", "size-original"])
def test_case_agrees_with_bilm_tf(case, tmp_path):
    folder = REFERENCE / "cases" / case
    options, weights = folder / "options.json", tmp_path / "weights.hdf5"
    synthesize = runpy.run_path(str(REFERENCE / "synthesize.py"))["synthesize"]
    synthesize(json.loads(options.read_text()), weights)
    convert(None, tmp_path / "model", options=options, weights=weights)
    model, inputs = load(tmp_path / "model", output_hidden_states=True)
    expected = np.load(folder / "expected.npz")

    assert_agrees(layers(model(**inputs)), expected, "fresh", 7 if case in SMALL_CASES else 4)
    if case in SMALL_CASES:  # no carried outputs were recorded at the published sizes
        state = model(**inputs, output_state=True).state
        assert_agrees(layers(model(**inputs, state=state)), expected, "carried")


def test_dumped_training_checkpoint_agrees(tmp_path):
    folder = REFERENCE / "checkpoints" / "bilm-tf-training"
    convert(folder, tmp_path)
    model, inputs = load(tmp_path, output_hidden_states=True)
    assert_agrees(layers(model(**inputs)), np.load(folder / "expected.npz"), "fresh")


@pytest.mark.parametrize(("layer_norm", "name"), [(False, "mix"), (True, "layer_norm_alone")])
def test_mix_agrees_with_allennlp(layer_norm, name, tmp_path):
    folder = REFERENCE / "checkpoints" / "allennlp-scalar-mix"
    convert(folder, tmp_path)
    model, inputs = load(tmp_path, mix_layer_norm=layer_norm, output_hidden_states=True)
    mix = json.loads((folder / "expected.json").read_text())
    model.scalar_mix.weights.copy_(torch.tensor(mix["scalar_parameters"]))
    model.scalar_mix.gamma.fill_(mix["gamma"])
    expected = dict(np.load(folder / "expected.npz"))
    expected |= {f"layers_{k}": expected[f"layers_with_boundaries_{k}"][:, 1:-1] for k in range(7)}

    output = model(**inputs)
    assert_agrees(layers(output), expected, "layers")
    assert_agrees(output.last_hidden_state, expected, name)
