"""Each original format, on fixtures that all hold the same biLM."""

import json
import os
import shutil

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModelForPreTraining, AutoTokenizer

import elmo_hf
from elmo_hf.conversion import convert
from elmo_hf.conversion.pickles import open_pickle
from elmo_hf.conversion.sources import read_checkpoint

from support.damage import DAMAGE, damaged
from support.models import encode
from support.numpy_elmo import write_checkpoint
from support.original_formats import (
    GAMMA,
    MIX,
    OPTIONS,
    SOFTMAX,
    WEIGHTS,
    WORDS,
    write_allennlp,
    write_hub_module,
    write_many_langs,
    write_training,
)

SENTENCES = [["Play", "in", "x" * 60], [], ["play"]]
WRITERS = {
    "hdf5": lambda folder, extra=(): write_checkpoint(folder, OPTIONS, WEIGHTS | dict(extra)),
    "training": write_training,
    "hub": write_hub_module,
    "many-langs": write_many_langs,
    "many-langs-words": lambda folder, extra=(): write_many_langs(folder, extra, words=True),
    "allennlp": lambda folder, extra=(): write_allennlp(folder, extra)[0],
}


def vectors(folder, layers="all"):
    return np.concatenate(elmo_hf.load(folder).embed(SENTENCES, layers), axis=-2)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    convert(WRITERS["hdf5"](folder / "source"), folder / "model")
    return vectors(folder / "model")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    return {name: write(tmp_path_factory.mktemp(name)) for name, write in WRITERS.items()}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_every_format_is_recognised_and_gives_the_same_layers(
    name, packing, expected, tmp_path, cli
):
    (tmp_path / "download").mkdir()
    source = WRITERS[name](tmp_path / "download" / "release").parent
    if packing:
        source = shutil.make_archive(tmp_path / "archive", packing, source)
    assert "2x12/6" in cli("convert", source, tmp_path / "out").out
    np.testing.assert_allclose(vectors(tmp_path / "out"), expected, atol=1e-5)
    if name in ("hub", "allennlp"):
        mixed = GAMMA * np.tensordot(torch.tensor(MIX).softmax(0), expected, 1)
        np.testing.assert_allclose(vectors(tmp_path / "out", "mix"), mixed, atol=1e-5)


@pytest.mark.parametrize("name", WRITERS)
def test_a_tensor_left_over_is_an_error(name, tmp_path):
    with pytest.raises(ValueError, match=r"no place for.*surprise"):
        convert(WRITERS[name](tmp_path / "source", {"bilm/surprise": [1.0]}), tmp_path / "out")


def test_a_training_checkpoint_scores_trains_and_goes_back(sources, tmp_path, cli):
    cli("convert", sources["training"] / "model.ckpt-9", tmp_path / "model")
    model = AutoModelForPreTraining.from_pretrained(tmp_path / "model")
    assert (model.config.begin_sentence_id, model.config.end_sentence_id) == (1, 0)
    assert AutoTokenizer.from_pretrained(tmp_path / "model").vocabulary == WORDS
    np.testing.assert_array_equal(model.softmax.weight.detach(), SOFTMAX["softmax/W"])

    cli("export", "bilm-tf", tmp_path / "model", tmp_path / "back")
    cli("convert", tmp_path / "back", tmp_path / "again")
    first, second = (
        load_file(tmp_path / name / "model.safetensors") for name in ("model", "again")
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_hdf5_comes_back_bit_for_bit(sources, tmp_path, cli):
    cli("convert", sources["hdf5"], tmp_path / "model")
    cli("export", "bilm-tf", tmp_path / "model", tmp_path / "back")
    assert json.loads((tmp_path / "back/options.json").read_text()) == OPTIONS | {
        "bidirectional": True
    }
    with h5py.File(tmp_path / "back/weights.hdf5") as file:
        for name, tensor in WEIGHTS.items():
            assert (file[name].shape, file[name][...].tobytes()) == (tensor.shape, tensor.tobytes())


def test_a_softmax_needs_its_own_vocabulary(tmp_path, cli):
    source = write_training(tmp_path / "source")
    (source / "vocab.txt").write_text("<S>\n</S>\n<UNK>\n")
    assert "has 3 words" in cli("convert", source, tmp_path / "out", status=1).err
    (source / "vocab.txt").unlink()
    assert "softmax was left out" in cli("convert", source, tmp_path / "out").out


def test_many_langs_may_have_words_alone_and_can_be_trained_further(tmp_path, cli):
    cli(
        "convert", write_many_langs(tmp_path / "in", characters=False, words=True), tmp_path / "out"
    )
    rows = SOFTMAX["softmax/W"][[0, 0, 5, 4], ::-1]  # a long word is cut before it is looked up
    np.testing.assert_allclose(vectors(tmp_path / "out")[0], np.tile(rows, 2))
    assert (
        "no place for" in cli("export", "bilm-tf", tmp_path / "out", tmp_path / "x", status=1).err
    )

    (tmp_path / "text").write_text("play a play\n" * 4)
    cli("pretrain", tmp_path / "text", "--from", tmp_path / "out", "--output", tmp_path / "more")
    assert (
        "perplexity" in cli("score", tmp_path / "text", "--model", tmp_path / "more", "--json").out
    )


def test_an_alphabet_decodes(sources, tmp_path):
    convert(sources["many-langs"], tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert (
        tokenizer.decode(encode([["Zoë", "\u3000"]], tokenizer)["char_ids"][0]) == "Zo\ufffd \u3000"
    )


def test_an_old_crf_tagger_converts_whole(tmp_path):
    source, (table, lstm, projection) = write_allennlp(tmp_path / "source")
    convert(source, tmp_path / "out")
    tagger = elmo_hf.load_tagger(tmp_path / "out")
    inputs = encode([["Play", "play"]], tagger.tokenizer)
    mix = tagger.model.elmo(**inputs).last_hidden_state[0]
    emissions = projection(lstm(torch.cat([table(torch.tensor([1, 2])), mix], dim=1))[0])
    torch.testing.assert_close(tagger.model(**inputs).emissions[0], emissions)
    assert tagger.model.head.crf.transitions.tolist() == [[1, 0, 3], [0, 1, 4], [1, 2, 0]]
    assert list(tagger.label([["play"]])) == [["I-X"]]  # since it was trained without constraints


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"feedforward": {"num_layers": 1}}, "model.feedforward is not implemented"),
        ({"encoder": {"type": "gru"}}, 'model.encoder.type is "gru"'),
    ],
)
def test_a_tagger_of_another_kind_is_refused_but_gives_its_bilm(
    model, message, expected, tmp_path, cli
):
    source, _ = write_allennlp(tmp_path / "source", **model)
    assert message in cli("convert", source, tmp_path / "out", status=1).err
    cli("convert", source, tmp_path / "out", "--bilm-only")
    np.testing.assert_allclose(vectors(tmp_path / "out"), expected, atol=1e-5)


def test_proteins_are_split_into_residues(tmp_path):
    convert(WRITERS["hdf5"](tmp_path / "uniref50_v2"), tmp_path / "out")
    assert elmo_hf.load(tmp_path / "out").embed(["MKV L"])[0].words == list("MKVL")


def test_a_pickle_cannot_run_code_or_claim_memory(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    source = write_many_langs(tmp_path / "source")
    weights = torch.load(source / "encoder.pkl")
    hollow = {name: torch.ones(1).expand(x.shape) for name, x in weights.items()}
    for content, message in [({"x": Payload()}, "holds code"), (hollow, "not a plain tensor")]:
        torch.save(content, source / "encoder.pkl")
        with pytest.raises(ValueError, match=message):
            convert(source, tmp_path / "out")
    assert not (tmp_path / "ran").exists()


def read(folder):
    """The weights, or none after a clear refusal."""
    try:
        weights = read_checkpoint(folder, {}).model().state_dict()
    except ValueError as error:
        assert str(folder) in str(error)
        return {}
    return {name.removeprefix("elmo."): weight for name, weight in weights.items()}


@pytest.fixture(scope="module")
def undamaged(sources):
    return {name: read(folder) for name, folder in sources.items()}


@pytest.mark.parametrize("name", WRITERS)
@given(index=st.integers(0, 20), damage=DAMAGE)
def test_a_damaged_file_is_refused_clearly_or_converts(name, index, damage, sources, undamaged):
    files = sorted(path for path in sources[name].rglob("*") if path.is_file())
    file = files[index % len(files)]
    content = file.read_bytes()
    try:
        file.write_bytes(damaged(content, *damage))
        weights = read(sources[name])
    finally:
        file.write_bytes(content)
    if file.suffix not in (".hdf5", ".pkl", ".dic", ".txt"):  # which have no checksum
        assert all(weight.equal(undamaged[name][key]) for key, weight in weights.items())


@settings(max_examples=150)
@given(DAMAGE)
def test_a_damaged_index_with_a_good_checksum_gives_no_wrong_weight(
    undamaged, tmp_path_factory, damage
):
    folder = write_training(tmp_path_factory.mktemp("index"), damage=lambda x: damaged(x, *damage))
    assert all(weight.equal(undamaged["training"][key]) for key, weight in read(folder).items())


def test_a_zip_entry_that_claims_to_be_a_folder_keeps_its_numbers(tmp_path):
    weight = torch.arange(1.0, 65.0)
    torch.save({"weight": weight}, path := tmp_path / "weights.th")
    content = bytearray(path.read_bytes())
    entry = content.rindex(b"PK\x01\x02", 0, content.rindex(b"data/0"))
    content[entry + 38] |= 0x10  # its attributes, which no checksum covers
    path.write_bytes(content)
    assert open_pickle(path).take("weight", (64,)).equal(weight)


@pytest.mark.parametrize("name", ["word.dic", "char.dic"])
def test_a_short_dictionary_is_the_one_that_is_blamed(name, tmp_path, cli):
    file = write_many_langs(tmp_path / "in", words=True) / name
    file.write_text("\n".join(file.read_text("utf-8").split("\n")[:-2]), "utf-8")
    error = cli("convert", tmp_path / "in", tmp_path / "out", status=1).err
    assert f"{name} has" in error
    assert "cut short" in error
    assert ".pkl" not in error


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("training", "*.data-*"),
        ("training", "*.index"),
        ("training", "*options.json"),
        ("hub", "variables/*.data-*"),
        ("many-langs", "char.dic"),
        ("allennlp", "weights.th"),
    ],
)
def test_a_git_lfs_pointer_is_called_one(name, pattern, tmp_path):
    for file in WRITERS[name](tmp_path / "in").glob(pattern):
        file.write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\n")
    with pytest.raises(ValueError, match=r"is a Git LFS pointer.*git lfs pull"):
        convert(tmp_path / "in", tmp_path / "out")


def test_nobody_is_advised_to_remove_a_layer(tmp_path, cli):
    source, _ = write_allennlp(tmp_path / "source", feedforward={"num_layers": 1})
    assert "remove" not in cli("convert", source, tmp_path / "out", status=1).err.split(": ")[-1]
