"""The files in ../shared/cases read as their expected.json says."""

import csv
import json
import runpy

import numpy as np
import pytest

import elmo_hf

from support.models import random_model, save
from support.shared import SHARED

FOLDER = SHARED / "cases" / "layouts"
CASES = json.loads((FOLDER / "expected.json").read_text("utf-8")) if FOLDER.is_dir() else {}
FLAGS = {  # which settle the cases that we refuse
    "emotions.tsv": {"text_column": "1", "problem_type": "multi_label_classification"},
    "posts_no_heading.csv": {"text_column": "6"},
}


def cases_of(task):
    """Without the folder there are none, and pytest skips the test."""
    return pytest.mark.parametrize("name", [x for x in CASES if CASES[x]["task"] == task])


def check(name, found):
    expected = {x: y for x, y in CASES[name].items() if x not in ("task", "what", "options")}
    expected.pop("may_refuse", None)
    assert {key: found[key] for key in expected} == expected


@cases_of("classification")
def test_labelled_texts(name):
    options = CASES[name].get("options", {})
    if name in FLAGS:
        assert CASES[name]["may_refuse"]
        with pytest.raises(ValueError, match="choose with --text-column"):
            elmo_hf.read_texts(FOLDER / name, **options)
    data = elmo_hf.read_texts(FOLDER / name, **options, **FLAGS.get(name, {}))
    first = data.texts[0]
    found = {
        "examples": len(data.texts),
        "labels": sorted({str(label) for label in data.labels}),
        "label_count": len(data.label_names),
        "problem_type": data.problem_type,
        "first_text": first if isinstance(first, str) else list(first),
    }
    check(name, found)


@cases_of("tagging")
def test_labelled_words(name):
    data = elmo_hf.read_labelled(FOLDER / name, **CASES[name].get("options", {}))
    found = {
        "examples": len(data.words),
        "words": sum(map(len, data.words)),
        "labels": sorted({label for labels in data.labels for label in labels}),
        "first_text": " ".join(data.words[0]),
        "first_labels": data.labels[0],
    }
    check(name, found)


@cases_of("embed")
def test_texts_to_embed(name, model_folder, tmp_path):
    elmo_hf.embed_file(FOLDER / name, tmp_path / "out.jsonl", model_folder, layers="top")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text("utf-8").splitlines()]
    found = {
        "examples": len(rows),
        "keys": {row.get("id"): np.shape(row["vectors"])[0] for row in rows},
        "first_text": "".join(rows[0]["words"]),
    }
    check(name, found)
    headers = sum(line.startswith(">") for line in (FOLDER / name).read_text("utf-8").splitlines())
    assert len(rows) == CASES[name].get("examples", headers)


@cases_of("classify")
def test_texts_to_classify(name, tmp_path, cli):
    folder = save(random_model(elmo_hf.ElmoForSequenceClassification), tmp_path / "model")
    cli("classify", FOLDER / name, "--model", folder, "--output", tmp_path / "out.tsv")
    with (tmp_path / "out.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    check(name, {"examples": len(rows), "first_text": rows[0]["text"]})
    assert not any(row["text"].startswith("=") for row in rows)


@pytest.mark.parametrize("folder", sorted(SHARED.glob("cases/records/*")), ids=lambda x: x.name)
def test_records(folder):
    verdict = runpy.run_path(str(SHARED / "cases" / "check.py"))["verdict"]
    assert verdict(folder) == "right"
