"""`read_texts`: the layouts of labelled texts, and the choice of their columns."""

import csv
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elmo_hf import read_texts

from support.files import as_json_lines, as_table, written

ROWS = [
    ("the oven heats up fast", "good"),
    ('its "timer" is wrong, and loud', "bad"),
    ("we bake in it daily", "good"),
    ("the door came off, twice", "bad"),
]
OTHERS = ["so they wrote on Monday", "a second buyer agrees", "no one asked again", "it was red"]
PAIRS = [((text, other), label) for (text, label), other in zip(ROWS, OTHERS, strict=True)]
SEVERAL = [(text, *more) for (text, _), more in zip(ROWS, ["10", "11", "00", "01"], strict=True)]


def records(record, *more):
    return as_json_lines([*(record(*row) for row in ROWS), *more])


def studio(text, annotations):
    return {"id": 1, "data": {"text": text}, "annotations": annotations}


def choice(label):
    return {"result": [{"value": {"choices": [label]}}]}


@pytest.fixture
def read(tmp_path):
    return lambda text, name="file", **options: read_texts(
        written(tmp_path / name, text), **options
    )


LAYOUTS = {
    "fastText": "".join(f"__label__{y} {x}\n" for x, y in ROWS),
    "fastText, with a comma": "".join(f"__label__{y} , {x}\n" for x, y in ROWS),
    "fastText, last": "".join(f"{x}\t__label__{y}\n" for x, y in ROWS),
    "Excel's TSV": as_table([("text", "label"), *ROWS], "\t"),
    "all quoted": as_table([("text", "label"), *ROWS], "\t", quoting=csv.QUOTE_ALL),
    "a title": as_table([("Ovens of May", ""), ("", ""), ("Satz", "Urteil"), *ROWS], ";"),
    "a last separator": as_table([(*row, "") for row in [("Satz", "Urteil"), *ROWS]]),
    "no heading": as_table(ROWS),
    "a date": as_table([(f"{n + 1} May 2021", *row) for n, row in enumerate(ROWS)]),
    "Markdown": "| text | label |\n|---|---|\n" + "".join(f"| {x} | {y} |\n" for x, y in ROWS),
    "the label in words": as_table(
        [("Satz", "label", "label_text"), *((x, y, f"a {y} one it is") for x, y in ROWS)]
    ),
    "spaCy": records(lambda x, y: {"text": x, "cats": {z: z == y for z in ("good", "bad")}}),
    "spaCy's pairs": json.dumps([[x, {"cats": {y: 1.0}}] for x, y in ROWS]),
}
FLAGS = {  # that a layout needs, since neither a heading nor a place gives its columns
    "a title": {"text_column": "Satz", "label_column": "Urteil"},
    "a last separator": {"text_column": "Satz", "label_column": "Urteil"},
    "a date": {"text_column": 2, "label_column": 3},
    "Label Studio, short": {"label_column": "mood"},
}
UNSEEN = "nobody has read this"
EXPORTS = {
    "doccano": records(
        lambda x, y: {"id": 1, "text": x, "label": [y]}, {"id": 2, "text": UNSEEN, "label": []}
    ),
    "doccano's CSV": as_table([("id", "text", "label"), *((1, *x) for x in [*ROWS, (UNSEEN, "")])]),
    "Label Studio": json.dumps(
        [
            *(studio(x, [choice(y)]) for x, y in ROWS),
            studio(UNSEEN, [{**choice("good"), "was_cancelled": True}]),
        ]
    ),
    "Label Studio, short": records(
        lambda x, y: {"text": x, "id": 1, "mood": y, "annotator": 3, "annotation_id": 4},
        {"text": UNSEEN, "id": 2},
    ),
    "Prodigy": records(
        lambda x, y: {"text": x, "label": y, "answer": "accept"},
        {"text": UNSEEN, "label": "good", "answer": "reject"},
    ),
    "Prodigy's suggestion": records(
        lambda x, y: {"text": x, "label": y, "answer": "accept", "_input_hash": 1},
        {"text": UNSEEN, "label": "good", "_input_hash": 2},
    ),
    "Prodigy's choice": records(
        lambda x, y: {"text": x, "options": [], "accept": [y], "answer": "accept"},
        {"text": UNSEEN, "options": [], "accept": [], "answer": "accept"},
    ),
    "spaCy": records(lambda x, y: {"text": x, "cats": {y: 1}}, {"text": UNSEEN, "cats": {}}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_reads_alike(layout, read):
    if layout in FLAGS:
        with pytest.raises(ValueError, match="--text-column"):
            read(LAYOUTS[layout])
    data = read(LAYOUTS[layout], **FLAGS.get(layout, {}))
    assert list(zip(data.texts, data.labels, strict=True)) == ROWS
    assert data.problem_type == "single_label_classification"


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_rejected_or_unannotated_record_is_left_out_and_counted(tool, read):
    data = read(EXPORTS[tool], **FLAGS.get(tool, {}))
    assert list(data) == ROWS
    assert "left out" in data.summary()
    assert data.summary().endswith(": 1")


@pytest.mark.parametrize("names", [["0", "1"], ["LOC:city", "NUM:date"]])
def test_a_label_and_a_space_may_begin_each_line(names, read):
    rows = [(text, names[label == "good"]) for text, label in ROWS]
    assert list(read("".join(f"{label} {text}\n" for text, label in rows))) == rows


def test_a_word_is_taken_for_such_a_label_only_when_asked(read):
    text = "good it works\nbad it does not\n"
    with pytest.raises(ValueError, match=r"none of the formats .* label-first.*--input-format"):
        read(text)
    assert read(text, input_format="label-first").labels == ["good", "bad"]


@pytest.mark.parametrize(
    "heading", [[], [("query", "passage", "label")], [("sentence1", "sentence2", "class")]]
)
def test_a_pair_goes_by_its_names_or_is_all_that_there_is(heading, read):
    assert list(read(as_table([*heading, *((*x, y) for x, y in PAIRS)]))) == PAIRS


def test_a_second_text_of_an_unusual_name_is_never_dropped_in_silence(read):
    rows = [(*x, y) for x, y in PAIRS]
    assert "not read: title" in read(as_table([("text", "title", "label"), *rows])).summary()
    unusual = as_table([("claim", "evidence", "label"), *rows])
    with pytest.raises(ValueError, match="--text-column, twice for a pair\n  claim: 'the oven"):
        read(unusual)
    assert list(read(unusual, text_column=["claim", "evidence"])) == PAIRS


def test_labels_of_several_words_are_no_text(read):
    rows = [(text, f"very {label}") for text, label in ROWS]
    assert list(read(as_table(rows))) == rows


def test_a_column_for_each_label_gives_sets(read):
    table, columns = as_table([("text", "hot", "loud"), *SEVERAL]), ["hot", "loud"]
    with pytest.raises(ValueError, match="--label-column, once for each column of 0 and 1"):
        read(table)
    assert read(table, label_column=columns).labels == [["hot"], ["hot", "loud"], [], ["loud"]]
    rare = read(as_table([("text", "hot", "loud"), SEVERAL[0], SEVERAL[2]]), label_column=columns)
    assert rare.problem_type == "multi_label_classification"
    assert (rare.labels, rare.label_names) == ([["hot"], []], ["hot", "loud"])


def test_answers_that_are_asked_for_are_labels_and_not_prodigys(read):
    text = "text,answer\nA sound paper,accept\nA weak paper,reject\n"
    assert read(text, label_column="answer").labels == ["accept", "reject"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,text\n2021-05-01,It rained\n2021-05-02,It snowed\n", "which is the label"),
        (as_table([(f"user{n}", "It rained") for n in range(12)]), "which is the label"),
        ("text,label\n" + "".join(f"It rained,user{n}\n" for n in range(12)), "a label of its own"),
        ("1,It rained all day\n2,So we all left\n3,It was cold too\n", "which is the label"),
        ("text,source\nIt rained,web\nIt snowed,shop\n", "which is the label"),
        ("text,class,rating\nIt rained,a,1\n", "both 'class' and 'rating' may be the label"),
        ("text,target,my_label\nIt rained,a,1\n", "both 'target' and 'my_label'"),
        ("text,a,b\nIt rained,x,1\n", "--label-column\n  text: 'It rained'\n  a: 'x'\n  b: '1'"),
        ("text,label\nIt rained,\n", "no row has a label"),
        (json.dumps(dict(zip(["text", "label"], zip(*ROWS, strict=True), strict=True))), "list of"),
    ],
)
def test_what_is_not_proved_is_refused(text, message, read):
    with pytest.raises(ValueError, match=message):
        read(text)


@given(st.text('ab1 #\t\n,;{}":[]-.', max_size=40), st.sampled_from(["", "text,label\n"]))
def test_any_file_is_read_or_refused_by_name(read, tmp_path, text, heading):
    try:
        data = read(heading + text)
    except ValueError as error:
        assert str(tmp_path / "file") in str(error)
    else:
        assert len(data.texts) == len(data.labels) > 0
        assert data.summary().isprintable()


def test_a_folder_has_a_subfolder_for_each_class(tmp_path):
    for number, (text, label) in enumerate(ROWS):
        written(tmp_path / "train" / label / f"{number}.txt", f"{text}\n")
    written(tmp_path / "train" / "good" / ".DS_Store", "\0")
    assert sorted(read_texts(tmp_path / "train")) == sorted(ROWS)
    with pytest.raises(ValueError, match="is a folder inside the class 'train'"):
        read_texts(tmp_path)


def test_several_files_may_differ_in_their_layout(tmp_path):
    written(tmp_path / "a.csv", as_table([("Satz", "label"), *ROWS[:2]]))
    pd.DataFrame(ROWS[2:], columns=["text", "class"]).to_parquet(tmp_path / "b.parquet")
    files = sorted(tmp_path.iterdir())
    for source in files, [str(file) for file in files], tmp_path:
        assert list(read_texts(source)) == ROWS


def test_two_strings_are_a_pair_unless_another_row_shows_them_to_be_words():
    assert list(read_texts(PAIRS)) == PAIRS
    words = [(["fine", "film"], "good"), (["a", "dull", "film"], "bad")]
    assert list(read_texts(words)) == words


def test_what_was_read_reads_the_same_again(read):
    data = read(as_table([("query", "passage", "label"), *((*x, y) for x, y in PAIRS)]))
    again = read_texts(data)
    assert (list(again), again.text_columns) == (PAIRS, ["query", "passage"])


def test_a_tree_gives_its_sentence_and_its_phrases(read):
    data = read("(3 (2 It) (4 (2 is) (4 fine)))\n(1 (2 It) (0 stinks))\n")
    assert list(data) == [("It is fine", "3"), ("It stinks", "1")]
    assert data.phrases[1] == [("It", "2"), ("stinks", "0")]


def test_fasttexts_labels_may_be_scores(read):
    data = read("".join(f"__label__0.{n} {text}\n" for n, (text, _) in enumerate(ROWS, start=1)))
    assert (data.problem_type, data.labels) == ("regression", [0.1, 0.2, 0.3, 0.4])
