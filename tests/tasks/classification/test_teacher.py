"""A classifier learns a teacher's probabilities, with or without labelled data."""

import numpy as np
import pytest
from transformers import AutoModelForSequenceClassification, pipeline

import elmo_hf
from elmo_hf.tasks.classification.teacher import Teacher
from elmo_hf.tasks.classification.teacher_labels import match_labels, require_same_order

from support.models import tiny_bert
from support.task_data import CASES, RECORDS

TEXTS = [" ".join(case) + "." for case in CASES]
KINDS = {
    "classes": {"id2label": {0: "BAD", 1: "GOOD"}},
    "sets": {"num_labels": 3, "problem_type": "multi_label_classification"},
    "a score": {"num_labels": 1},
}


@pytest.fixture
def teach(model_folder, tmp_path):
    def run(train=None, kind="classes", texts=TEXTS, **options):
        teacher = tiny_bert(tmp_path / "teacher", AutoModelForSequenceClassification, **KINDS[kind])
        given = {"task": "classification", "model": model_folder, "lstm_size": 4, "epochs": 3}
        elmo_hf.finetune(
            train, train, tmp_path / "out", teacher=teacher, unlabelled=texts, **given | options
        )
        return elmo_hf.load_classifier(tmp_path / "out")

    return run


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
@pytest.mark.parametrize("kind", KINDS)
def test_without_labels_a_student_follows_its_teacher(kind, teach, tmp_path):
    results = list(teach(kind=kind).classify(TEXTS))
    theirs = pipeline("text-classification", tmp_path / "teacher", top_k=None)(TEXTS)
    for name in {x["label"] for x in theirs[0]}:
        wanted = [x["score"] for scores in theirs for x in scores if x["label"] == name]
        found = [x.probabilities.get(name, x.score) for x in results]
        assert np.corrcoef(wanted, found)[0, 1] > 0.6


def test_with_labels_it_has_theirs_and_goes_on_to_learn_them(teach, capsys):
    classifier = teach(RECORDS["classification"], teacher_epochs=1)
    assert "Reading the teacher's BAD as bad, GOOD as good." in capsys.readouterr().err
    assert elmo_hf.evaluate(RECORDS["classification"], classifier)["accuracy"] == 1


@pytest.mark.filterwarnings("ignore:.*has learnt nothing")
def test_pairs_are_taught_as_pairs(teach):
    classifier = teach(texts=[{"text": x, "text_pair": "Ada"} for x in TEXTS], epochs=1)
    assert len(classifier.model.config.text_columns) == 2


def test_a_teacher_of_another_kind_is_refused(teach):
    with pytest.raises(ValueError, match=r"is regression, and that of the labelled data is single"):
        teach(RECORDS["classification"], kind="a score")


def test_the_end_of_a_text_that_is_too_long_counts_too(tmp_path):
    teacher = Teacher(str(tiny_bert(tmp_path, AutoModelForSequenceClassification)), "cpu")
    first, second = teacher.logits([("Ada loved Rome. " * 9 + x,) for x in ("Oslo", "Lima")])
    assert abs(first - second).max() > 1e-4


@pytest.mark.parametrize(
    ("student", "given", "adds", "expected"),
    [
        (["pos", "Negative"], {}, False, {0: "Negative", 2: "pos"}),
        (["pos"], {}, True, {0: "NEGATIVE", 1: "NEUTRAL", 2: "pos"}),
        (["a", "b"], {"NEGATIVE": "a", "NEUTRAL": "a"}, False, {0: "a", 1: "a"}),
        (["2", "0", "1"], {}, False, {0: "0", 1: "1", 2: "2"}),
    ],
)
def test_labels_are_matched_as_given_or_by_name_or_by_number(student, given, adds, expected):
    assert (
        match_labels(["NEGATIVE", "NEUTRAL", "POSITIVE"], student, given, adds).labels == expected
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [({}, "none is in both"), ({"C": "x"}, "names C, which"), ({"A": "z"}, "gives z, which")],
)
def test_labels_that_do_not_match_are_refused(given, message):
    with pytest.raises(ValueError, match=message):
        match_labels(["A", "B"], ["x", "y"], given, adds_labels=False)


def test_numbers_in_another_order_are_refused():
    require_same_order(["A", "B"], ["0", "1"] * 9, [0, 1] * 9)
    with pytest.raises(ValueError, match="--teacher-labels B=0"):
        require_same_order(["A", "B"], ["0", "1"] * 9, [1, 0] * 9)
