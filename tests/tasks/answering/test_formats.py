import pandas as pd
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

import elmo_hf
from elmo_hf.jobs.finetuning.splits import SPLIT_VERSION, hold_out
from elmo_hf.tasks import task_named
from elmo_hf_settings.reading import ReadOptions

from support.files import as_json_lines, as_table, written

PASSAGE = "Bart's art isn't art to Ada. Ada left Rome."


def answers(source, **options):
    data = elmo_hf.read(source, task="answering", **options)
    return [list(zip(*record["answers"].values(), strict=True)) for record in data.records]


def row(text, start=None):
    answer = {"text": [text], "answer_start": [start]}
    return {"question": "What?", "context": PASSAGE, "answers": answer}


@pytest.mark.parametrize(
    ("given_answer", "expected", "counted"),
    [
        (("art", 15), ("art", 17), "moved to the occurrence nearest their offset: 1"),
        ((" Ada", 29), ("Ada", 29), "spaces were mended: 1"),
        (("is n't", 11), ("isn't", 11), "spaces were mended: 1"),
        (("art", None), ("art", 7), "without an offset, placed by their text: 1"),
        (("rome", None), ("Rome", 38), "letter case was mended: 1"),
    ],
)
def test_an_imperfect_answer_is_mended_and_counted(given_answer, expected, counted):
    assert answers([row(*given_answer)]) == [[expected]]
    assert counted in elmo_hf.read([row(*given_answer)], task="answering").summary()


def test_an_answer_that_its_passage_lacks_is_left_out_unless_most_are():
    data = elmo_hf.read([row("Rome"), row("Paris")], task="answering")
    assert len(data.records) == 1
    assert "none of their answers: 1, the first at the data, row 2" in data.summary()
    with pytest.raises(ValueError, match="row 2: the answer 'Paris' is not in its passage"):
        answers([row("Rome"), row("Paris"), row("Oslo")])


@given(st.integers(0, len(PASSAGE)), st.integers(0, len(PASSAGE)), st.none() | st.integers(0, 99))
def test_an_answer_always_points_at_its_own_text(first, last, start):
    for text, at in answers([row(PASSAGE[first:last], start)])[0]:
        assert PASSAGE[at : at + len(text)] == text == text.strip()


def test_mrqa_is_read_by_its_marked_places(tmp_path):
    detected = [{"text": "ada", "char_spans": [[29, 31]]}]
    questions = [{"question": "Who left?", "answers": ["ada"], "detected_answers": detected}]
    lines = [{"header": {"dataset": "Made up"}}, {"context": PASSAGE, "qas": questions}]
    assert answers(written(tmp_path / "a.jsonl", as_json_lines(lines))) == [[("Ada", 29)]]
    columns = {"text": ["Ada"], "char_spans": [{"start": [29], "end": [31]}]}
    assert answers([{**questions[0], "context": PASSAGE, "detected_answers": columns}]) == [
        [("Ada", 29)]
    ]


def test_tables_from_datasets_pandas_and_haystack_read_alike(tmp_path):
    several = {"text": ["Bart's art", "Ada"], "answer_start": [0, 29]}
    rows = [{**row(""), "answers": x} for x in (several, {"text": [], "answer_start": []})]
    Dataset.from_list(rows).to_csv(tmp_path / "datasets.csv")
    pd.json_normalize(rows).to_csv(tmp_path / "normalized.csv")
    for file in tmp_path.iterdir():
        assert answers(file) == [[("Bart's art", 0), ("Ada", 29)], []]

    flat = [("Who?", PASSAGE, "Ada", 29), ("Why?", PASSAGE, None, None)]
    frame = pd.DataFrame(flat, columns=["question", "context", "answer", "answer_start"])
    haystack = as_table([("question", "context", "text", "answer_start"), *flat])
    for source in frame, written(tmp_path / "a", frame.to_csv()), written(tmp_path / "b", haystack):
        assert answers(source) == [[("Ada", 29)], []]


def test_held_out_questions_share_no_passage_with_training():
    task = task_named("answering")
    rows = [(f"Question {n}?", f"Passage {n % 20} names Ada.", "Ada") for n in range(100)]
    data = task.read(rows, "data", ReadOptions(), None)

    def shared(split_version):
        train, dev = (
            {x.input.passage for x in y.examples} for y in hold_out(task, data, split_version)
        )
        assert dev
        return train & dev

    assert not shared(SPLIT_VERSION)
    assert shared(2)  # with which a stopped run of that version must go on
