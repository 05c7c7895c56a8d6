"""Labels are checked before training."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import read_texts

from support.files import as_table, written

SINGLE, MULTIPLE = "single_label_classification", "multi_label_classification"


def read(labels, **options):
    return read_texts([(f"text {n}", label) for n, label in enumerate(labels)], **options)


@pytest.fixture
def read_cells(tmp_path):
    def run(labels, **options):
        rows = [(f"text {n}", label) for n, label in enumerate(labels)]
        table = written(tmp_path / "a.csv", as_table([("text", "label"), *rows]))
        return read_texts(table, **options)

    return run


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["1", "1.0", "01", 1, 1.0, "+1", "0"], [*"111111", "0"]),
        (["Good", "good", "good ", "GOOD", "not  good"], [*["good"] * 4, "not good"]),
        (["a", "-", "NA", "n/a", "", None, float("nan"), "Na"], ["a", "Na"]),
        ([-1, 1], ["-1", "1"]),
        ([-1, 0, 1], ["-1", "0", "1"]),
        ([-2, -1, 1], ["-2", "-1", "1"]),
        ([-1, 0, 1, 2], ["-1", "0", "1", "2"]),
        (["+", "-"], ["+", "-"]),
        (["EU", "NA", "AS"], ["EU", "NA", "AS"]),
        ([True, False], ["True", "False"]),
        ([["a"], ["b"]], ["a", "b"]),
        (["[0, 1]", "[1, 0]"], ["1", "0"]),
        (["C#", "C", "Food, drink", "(none)"], ["C#", "C", "Food, drink", "(none)"]),
        (["FOOD#TASTE", "FOOD#PRICE", "WINE#TASTE"], ["FOOD#TASTE", "FOOD#PRICE", "WINE#TASTE"]),
    ],
)
def test_classes_in_cells(labels, expected, read_cells):
    data = read_cells(labels)
    assert (data.problem_type, data.labels) == (SINGLE, expected)
    left_out = len(labels) - len(expected)
    assert (f"left out for having no label: {left_out}" in data.summary()) == bool(left_out)


@pytest.mark.parametrize(
    "labels", [["Na", "NA", "null", "-"], ["Co", "CO"], ["1.0", "01", "0.5"], ["a,b", "a", "b"]]
)
def test_a_typed_string_is_a_class(labels):
    data = read([*labels, None])
    assert (data.problem_type, data.labels) == (SINGLE, labels)
    assert "left out for having no label: 1" in data.summary()


def test_minus_one_is_no_label_among_numbers_that_have_names():
    assert "-1 is a class here" in read([-1, 0, 1, 2]).summary()
    assert read([-1, 0, 1], label_names="no,yes").labels == ["no", "yes"]


@pytest.mark.parametrize("labels", [["a,b", "a", "b, c"], ["a|b", "a", "b|c"], ["a#b", "a", "b#c"]])
def test_joined_labels_are_split_only_when_asked(labels, read_cells):
    with pytest.raises(ValueError, match="may be one class or several labels: give --problem-type"):
        read_cells(labels)
    assert read_cells(labels, problem_type=SINGLE).labels == labels
    for data in read_cells(labels, problem_type=MULTIPLE), read(labels, problem_type=MULTIPLE):
        assert data.labels == [["a", "b"], ["a"], ["b", "c"]]


@pytest.mark.parametrize(
    "labels",
    [
        [["a", "b"], ["a"], ["b", "c"]],
        ["['a', 'b']", "['a']", "['b', 'c']"],
        ["['a' 'b']", "['a']", "['b' 'c']"],
        ["('a', 'b')", "('a',)", "('b', 'c')"],
        ["[a, b]", "[a]", "[b, c]"],
        [{"a": 1, "b": 1, "c": 0}, {"a": 1.0}, {"b": True, "c": True}],
        [[0, 1], [0], [1, 2]],
        [[1, 1, 0], [1, 0, 0], [0, 1, 1]],
        ["[1. 1. 0.]", "[1. 0. 0.]", "[0. 1. 1.]"],
    ],
)
def test_sets_of_labels(labels, read_cells):
    stated = MULTIPLE if isinstance(labels[0], str) else None
    names = ["a", "b", "c"]
    for data in (
        read_cells(labels, label_names=names),
        read(labels, label_names=names, problem_type=stated),
    ):
        assert (data.problem_type, data.labels) == (MULTIPLE, [["a", "b"], ["a"], ["b", "c"]])


def test_an_empty_set_is_a_text_to_which_no_label_applies():
    data = read([["a"], [], ["b"]])
    assert (data.problem_type, data.labels) == (MULTIPLE, [["a"], [], ["b"]])


def test_fractions_are_scores(read_cells):
    data = read_cells(["0.5", 3, "-1", "NA", "2e-1"])
    assert (data.problem_type, data.labels) == ("regression", [0.5, 3.0, -1.0, 0.2])
    assert read([-1, -0.5, 1]).labels == [-1.0, -0.5, 1.0]


def test_the_kind_of_problem_can_be_named():
    assert read([1, 5], problem_type="regression").labels == [1.0, 5.0]
    assert read(["1.1", "1.2"], problem_type=SINGLE).labels == ["1.1", "1.2"]
    assert read(["3,5", "4"], problem_type="regression").labels == [3.5, 4.0]
    assert read(["3,5", "4"], problem_type=MULTIPLE).labels == [["3", "5"], ["4"]]


def test_what_cells_leave_open_is_refused(read_cells):
    with pytest.raises(ValueError, match="'3,5' may be a score or two labels"):
        read_cells(["3,5", "4"])
    codes = ["401.9", "250.0"] * 2
    with pytest.raises(ValueError, match=r"'401\.9' may be a score or a class"):
        read_cells(codes)
    assert read_cells(codes, problem_type=SINGLE).labels == codes


def test_names_that_are_given_keep_their_order(read_cells):
    data = read_cells(["1.0", "0.0"], label_names=["poor", "fine"])
    assert (data.labels, data.label_names) == (["fine", "poor"], ["poor", "fine"])
    assert read([10, 9, "x"]).label_names == ["9", "10", "x"]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["['a', 'b']"], {}, "row 1: .* is a string that spells a list"),
        ([0.5, 1.5, "high"], {}, "row 3: 'high' is not a number"),
        ([0.5, "1e999"], {}, "row 2: '1e999' is too large"),
        ([[0.2, 0.8]], {}, "row 1: .* is several scores"),
        (list(range(60)), {}, "60 different numbers may be scores or classes"),
        ([0, 2], {"label_names": "a,b"}, "row 2: label 2, but --label-names has 2"),
        ([["a", "b"]], {"problem_type": SINGLE}, "row 1: the labels a, b, where a text has one"),
        (["a"], {"problem_type": "ranking"}, "problem_type must be one of"),
    ],
)
def test_what_is_unclear_is_refused(labels, options, message):
    with pytest.raises(ValueError, match=message):
        read(labels, **options)


NAMES = st.sampled_from(["joy", "sad face", "top 10", "it's", "é"])


@given(st.lists(st.lists(NAMES, unique=True), max_size=5))
def test_any_sets_come_back_from_pandas_csv(tmp_path, sets):
    sets = [["joy", "é"], *sets]
    pd.DataFrame({"text": "It rained", "labels": sets}).to_csv(tmp_path / "a.csv")
    assert read_texts(tmp_path / "a.csv").labels == sets


@given(st.lists(st.floats(0, 1e6), max_size=5))
def test_any_scores_come_back_from_pandas_csv(tmp_path, scores):
    scores = [0.5, *scores]
    pd.DataFrame({"text": "It rained", "score": scores}).to_csv(tmp_path / "a.csv")
    assert read_texts(tmp_path / "a.csv").labels == scores
