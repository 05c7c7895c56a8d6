"""The English models in the package."""

import json
import os
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import ModelCard, constants
from safetensors import safe_open
from transformers import AutoModel, AutoModelForTokenClassification, AutoTokenizer, pipeline

import elmo_hf
from elmo_hf.jobs.embedding.comparison import compare
from elmo_hf.runtime.bundles import TASK_MODELS

from support.models import save
from support.task_data import RECORDS

PLAYS = ["Let's play baseball", "The children play football", "I saw a play yesterday"]


def test_it_is_small_and_loads_whole_in_full_precision():
    files = Path(elmo_hf.BUNDLED_MODEL).parent.glob("*/*")
    in_a_wheel = sum(len(zlib.compress(file.read_bytes(), 1)) for file in files)
    assert in_a_wheel <= 59_000_000  # which leaves a megabyte for the code
    model, report = AutoModel.from_pretrained(elmo_hf.BUNDLED_MODEL, output_loading_info=True)
    assert model.dtype == torch.float32
    assert not any(report.values())


def test_the_encoder_finds_meaning_without_a_shared_word_and_a_classifier_reads_it(tmp_path, cli):
    assert cli("path", "sentences").out.strip() == elmo_hf.BUNDLED_ENCODER
    known = {"The dog barked.": "pets", "She plays the violin.": "music"}
    new = ["A puppy", "An orchestra"]
    encode = elmo_hf.load_encoder().encode
    assert (encode(new) @ encode(list(known)).T).argmax(1).tolist() == [0, 1]
    dev = [("My cat sleeps.", "pets"), ("The choir sang.", "music")]
    elmo_hf.finetune(list(known.items()), dev, tmp_path, task="classification", epochs=1)
    assert [x.label for x in elmo_hf.load_classifier(tmp_path).classify(new)] == ["pets", "music"]


def test_the_verb_play_is_nearer_to_the_verb_than_to_the_noun():
    _, cosines = compare(elmo_hf.load(), "play", PLAYS)
    np.testing.assert_allclose(cosines[0], 1, atol=1e-5)
    assert (cosines[1:, 0, 1] > cosines[1:, 0, 2]).all()


def test_its_vectors_do_not_depend_on_the_batch():
    embedder = elmo_hf.load("bundled")
    sentences = [*PLAYS, " ".join(PLAYS * 5)]
    for sentence, batched in zip(sentences, embedder.embed(sentences), strict=True):
        np.testing.assert_allclose(embedder.embed([sentence])[0], batched, rtol=0, atol=1e-5)


def test_it_prefers_english_word_order(tmp_path, cli):
    (tmp_path / "text").write_text("She was born in Paris.\nParis born She in was.\n")
    printed = cli("score", tmp_path / "text", "--json").out
    english, shuffled = (json.loads(line)["perplexity"] for line in printed.splitlines())
    assert 5 * english < shuffled


def test_the_tagger_needs_no_model_option(tmp_path, cli):
    (tmp_path / "text").write_text("Ada Lovelace lived in London.\n")
    printed = cli("tag", tmp_path / "text", "--format=text").out
    assert printed == "[Ada Lovelace PER] lived in [London LOC].\n"
    (tmp_path / "gold").write_text("She O\njoined O\nMicrosoft B-ORG\n")
    assert json.loads(cli("evaluate", tmp_path / "gold", "--json").out)["f1"] == 1


def test_the_tagger_shares_the_bilm_and_saves_whole(tmp_path):
    tagger = elmo_hf.load_tagger()
    bilm = elmo_hf.load().model.bilm
    torch.testing.assert_close(tagger.model.elmo.bilm.state_dict(), bilm.state_dict())
    save(tagger.model, tmp_path, tagger.tokenizer)
    assert ModelCard.load(tmp_path / "README.md").data.language == "en"
    texts = ["Angela Merkel met the United Nations in New York."]
    assert list(elmo_hf.load_tagger(tmp_path).tag(texts)) == list(tagger.tag(texts))


def test_the_tagger_is_an_ordinary_model():
    found = pipeline("ner", elmo_hf.BUNDLED_TAGGER, aggregation_strategy="simple")(
        "Ada Lovelace left."
    )
    assert [(x["word"], x["entity_group"]) for x in found] == [("Ada Lovelace", "PER")]
    load = AutoModelForTokenClassification.from_pretrained
    model, report = load(elmo_hf.BUNDLED_TAGGER, output_loading_info=True)
    assert not any(report.values())
    assert model.dtype == torch.float32


def test_the_tagger_takes_a_new_label_set_and_trains_on(tmp_path):
    load, labels = AutoModelForTokenClassification.from_pretrained, ["O", "B-DRUG", "I-DRUG"]
    model = load(
        elmo_hf.BUNDLED_TAGGER, id2label=dict(enumerate(labels)), ignore_mismatched_sizes=True
    )
    kept = load(elmo_hf.BUNDLED_TAGGER)
    kept.set_gain(model.config.head_gain)
    for part in "features", "lstms":
        own, theirs = (getattr(x.head, part).state_dict() for x in (model, kept))
        torch.testing.assert_close(own, theirs)
    tokenizer = AutoTokenizer.from_pretrained(elmo_hf.BUNDLED_TAGGER)
    inputs, optimizer = (
        tokenizer("She took aspirin", return_tensors="pt"),
        elmo_hf.create_optimizer(model),
    )
    for _ in range(10):
        model(**inputs, labels=torch.tensor([[0, 0, 1]])).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    [result] = elmo_hf.load_tagger(save(model, tmp_path, tokenizer)).tag(["She took aspirin"])
    assert [(x.text, x.type) for x in result.entities] == [("aspirin", "DRUG")]


WITHOUT_THE_PACKAGE = """
import sys
from transformers import AutoModel, AutoTokenizer, pipeline

model, tagger = sys.argv[1:]
inputs = AutoTokenizer.from_pretrained(model, trust_remote_code=True)("play", return_tensors="pt")
print(AutoModel.from_pretrained(model, trust_remote_code=True)(**inputs)[0][0, 0].tolist())
find = pipeline("ner", tagger, aggregation_strategy="simple", trust_remote_code=True)
[found] = find("Ada left.")
assert (found["word"], found["entity_group"]) == ("Ada", "PER")
assert "elmo_hf" not in sys.modules
"""


def test_both_folders_load_in_a_process_that_never_imports_the_package(tmp_path, cli):
    folders = [cli("path", *name).out.strip() for name in ([], ["tagger"])]
    assert folders == [elmo_hf.BUNDLED_MODEL, elmo_hf.BUNDLED_TAGGER]
    printed = subprocess.check_output(
        [sys.executable, "-c", WITHOUT_THE_PACKAGE, *folders],
        cwd=tmp_path,
        env={**os.environ, "HF_MODULES_CACHE": str(tmp_path)},
    )
    [ours] = elmo_hf.load().embed(["play"], layers="mix")
    np.testing.assert_allclose(json.loads(printed), ours.vectors[0], atol=1e-5)


def test_the_package_stores_the_bilm_once():
    def has_a_bilm(file):
        with safe_open(file, "pt") as weights:
            return any(".bilm." in name for name in weights.keys())  # noqa: SIM118

    files = list(Path(elmo_hf.BUNDLED_MODEL).parent.glob("*/*.safetensors"))
    assert len(files) == 7
    assert [x.parent.name for x in files if has_a_bilm(x)] == ["english-tiny"]


@pytest.mark.parametrize("name", TASK_MODELS)
def test_a_copy_of_each_folder_is_a_whole_model(name, tmp_path, cli):
    folder = shutil.copytree(cli("path", name).out.strip(), tmp_path / "copy", symlinks=True)
    model, report = AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    torch.testing.assert_close(model.bilm.state_dict(), elmo_hf.load().model.bilm.state_dict())
    assert (folder / "modeling_elmo.py").is_file()
    assert ModelCard.load(folder / "README.md").data.language == "en"


def test_a_path_into_the_package_that_an_adapter_has_recorded_gives_the_whole_tagger():
    recorded = Path(elmo_hf.BUNDLED_MODEL).with_name("english-ner")
    model = AutoModelForTokenClassification.from_pretrained(str(recorded))
    torch.testing.assert_close(model.state_dict(), elmo_hf.load_tagger().model.state_dict())


def test_without_a_writable_cache_a_model_loads_and_path_says_what_is_wrong(
    tmp_path, monkeypatch, cli
):
    (tmp_path / "file").touch()
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "file" / "cache"))
    assert list(elmo_hf.load_tagger("pos").label([["She", "sings"]])) == [["PRON", "VERB"]]
    assert str(tmp_path / "file") in cli("path", "pos", status=1).err


def test_a_folder_that_has_lost_its_weights_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
    (elmo_hf.download("pos") / "model.safetensors").unlink()
    assert list(elmo_hf.load_tagger("pos").label([["She", "sings"]])) == [["PRON", "VERB"]]


def test_a_local_model_hides_a_bundled_name_but_a_folder_of_data_does_not(
    tagger_folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pos").mkdir()
    (tmp_path / "pos" / "train.conll").touch()
    assert "NOUN" in elmo_hf.load_tagger("pos").model.config.label_names
    shutil.copytree(tagger_folder, tmp_path / "pos", dirs_exist_ok=True)
    assert "B-PER" in elmo_hf.load_tagger("pos").model.config.label_names


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["roles"], "[Ada Lovelace ARG0] [wrote V] [a program ARG1]"),
        (["coreference"], "[She 1]"),
        (["coreference", "--format=resolved"], "in 1843. Ada Lovelace lived in London.\n"),
        (["answer", "--question=Where did Ada live?"], "lived in [London characters"),
        (["tag", "--model=pos"], "[wrote VERB]"),
    ],
)
def test_every_task_works_without_training(command, expected, tmp_path, cli):
    (tmp_path / "text").write_text("Ada Lovelace wrote a program in 1843. She lived in London.\n")
    assert expected in cli(*command, tmp_path / "text").out


def test_classify_without_a_model_says_how_to_train_one(tmp_path, cli):
    (tmp_path / "text").write_text("A fine film\n")
    printed = cli("classify", tmp_path / "text", status=1).err
    assert "elmo-hf finetune DATA --task classification" in printed


@pytest.mark.parametrize(
    ("name", "task"), [("answerer", "answering"), ("roles", "roles"), ("resolver", "coreference")]
)
def test_a_run_goes_on_from_each_head_even_into_a_folder_of_its_name(
    name, task, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows = RECORDS[task][:4]
    record = elmo_hf.finetune(rows, rows, name, task=task, model=name, epochs=1)
    assert record["keeps_head"]
    assert elmo_hf.finetune(rows, rows, name, resume=True) == record


def test_the_tagger_finds_names_beside_a_hyphen():
    text = "The London-based firm hired an ex-Google engineer during the U.S.-China talks."
    [result] = elmo_hf.load_tagger().tag([text])
    assert [x.text for x in result.entities] == ["London", "Google", "U.S.", "China"]


@pytest.mark.parametrize(
    ("task", "name", "usual"),
    [("answering", "answerer", 2), ("roles", "roles", 8), ("coreference", "resolver", 15)],
)
def test_few_examples_give_a_trained_head_no_extra_epochs(task, name, usual, tmp_path):
    rows = RECORDS[task][:2]
    record = elmo_hf.finetune(rows, rows, tmp_path, task=task, model=name)
    assert len(record["loss_by_epoch"]) == usual


def test_another_set_of_tags_gets_a_new_head_although_it_shares_one(tmp_path):
    rows = [(["She", "sings", "+"], ["PRP", "VBZ", "SYM"])] * 4
    with pytest.warns(UserWarning, match="most words of the data have none of its labels"):
        elmo_hf.finetune(rows, rows, tmp_path, model="pos", epochs=1)
    assert set(elmo_hf.load_tagger(tmp_path).model.config.label_names) == {"PRP", "VBZ", "SYM"}
