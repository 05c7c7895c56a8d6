"""A sentence encoder learns from a teacher, and gives the same vectors by every way in."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoModelForTokenClassification, AutoTokenizer

import elmo_hf

from support.models import tiny_bert
from support.task_data import CASES, RECORDS, trained

SENTENCES = [" ".join(case) + "." for case in CASES]
TEXTS = ["Ada loved Rome.", "", "Zoë 😀 hated 寿司 and " * 30, "Oslo"]


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("teacher"), AutoModel)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return trained("similarity", tmp_path_factory)


@pytest.fixture(scope="module")
def encoder(folder):
    return elmo_hf.load_encoder(folder)


def test_a_student_orders_pairs_as_its_teacher_does(teacher, model_folder, tmp_path, cli):
    (tmp_path / "raw.txt").write_text("\n".join([*SENTENCES, "", "Ada hated Oslo and " * 9]))
    options = ["--teacher", teacher, "--unlabelled", tmp_path / "raw.txt", "--model", model_folder]
    options += ["--epochs=20", "--batch-size=2", "--learning-rate=0.01"]
    cli("finetune", "--task=similarity", *options, "--output", tmp_path / "out")
    vectors = SentenceTransformer(str(teacher)).encode(SENTENCES)
    centred = torch.nn.functional.normalize(torch.from_numpy(vectors - vectors.mean(0)))
    cosines = (centred @ centred.T).tolist()
    pairs = [
        (x, y, cosines[i][j]) for i, x in enumerate(SENTENCES) for j, y in enumerate(SENTENCES)
    ]
    assert elmo_hf.evaluate(pairs, tmp_path / "out")["spearman"] > 0.8
    assert "model-labelled" in (tmp_path / "out/README.md").read_text()


def test_pairs_follow_a_teacher_and_never_keep_a_trained_pooler(teacher, folder, tmp_path):
    options = {"task": "similarity", "teacher": teacher, "model": folder, "epochs": 1}
    with pytest.warns(UserWarning, match="starting a new head.*other directions"):
        elmo_hf.finetune(RECORDS["similarity"], None, tmp_path, unlabelled=SENTENCES, **options)
    assert elmo_hf.load_encoder(tmp_path).encode(TEXTS).shape == (len(TEXTS), 8)


def test_every_way_in_gives_the_same_vectors(folder, encoder, tmp_path, cli):
    vectors = encoder.encode(TEXTS)
    inputs = AutoTokenizer.from_pretrained(folder)(
        TEXTS, padding=True, padding_side="left", return_tensors="pt"
    )
    (tmp_path / "in.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    cli("embed", tmp_path / "in.txt", "--model", folder, "--output", tmp_path / "out.npz")
    library = SentenceTransformer(str(folder), device="cpu")
    for found in (
        AutoModel.from_pretrained(folder)(**inputs).pooler_output.detach(),
        library.encode(TEXTS),
        np.stack(elmo_hf.load(folder).embed(TEXTS)),
        np.stack(elmo_hf.load(folder).embed(TEXTS, "mix", pooling="mean")),
        list(np.load(tmp_path / "out.npz").values()),
    ):
        np.testing.assert_allclose(found, vectors, atol=1e-5)
    assert library.get_embedding_dimension() == vectors.shape[1]
    assert elmo_hf.load(folder).embed(["Ada left"], "top")[0].vectors.shape == (2, 12)


@given(st.lists(st.text("Ada Rome.é", max_size=12), max_size=3))
def test_a_vector_has_unit_length_and_does_not_depend_on_its_batch(encoder, texts):
    vectors = encoder.encode(texts)
    assert vectors.shape == (len(texts), 128)
    for text, vector in zip(texts, vectors, strict=True):
        assert vector @ vector == pytest.approx(1, abs=1e-5)
        np.testing.assert_allclose(encoder.encode([text])[0], vector, atol=1e-5)


@pytest.mark.parametrize(("elmo", "layers"), [("top", 1), ("none", 0)])
def test_it_may_read_fewer_layers(elmo, layers, model_folder, tmp_path):
    rows = RECORDS["similarity"]
    elmo_hf.finetune(
        rows, rows, tmp_path, task="similarity", model=model_folder, elmo=elmo, epochs=1
    )
    assert json.loads((tmp_path / "config.json").read_text())["pooler_layers"] == layers


def test_only_a_classifier_keeps_the_pooler(folder, encoder, tmp_path):
    assert AutoModelForTokenClassification.from_pretrained(folder).elmo.pooler is None
    for task in "tagging", "classification":
        rows = RECORDS[task]
        elmo_hf.finetune(rows, rows, tmp_path / task, task=task, model=folder, epochs=1)
    assert AutoModel.from_pretrained(tmp_path / "tagging").pooler is None
    classifier = elmo_hf.load_classifier(tmp_path / "classification")
    inputs = classifier.tokenizer(TEXTS, padding=True, return_tensors="pt")
    kept = classifier.model.elmo(**inputs).pooler_output
    np.testing.assert_allclose(kept.detach(), encoder.encode(TEXTS), atol=1e-5)
    assert classifier.model.bag.vector_weights.any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sentence1,sentence2,score\na b,c d,1\ne f,g h,1\n", "every score is 1"),
        ("sentence1,sentence2,score\na b,c d,1\ne f,g h,high\n", "line 3"),
        ("text,score\na b,1\nc d,2\n", "--text-column, twice"),
    ],
)
def test_data_that_are_no_scored_pairs_are_refused(text, message, model_folder, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        elmo_hf.finetune(
            tmp_path / "pairs.csv", None, tmp_path / "out", task="similarity", model=model_folder
        )
