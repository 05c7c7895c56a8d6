"""`read` and its command, for every task."""

import pytest

import elmo_hf
from elmo_hf_settings.tasks import TASKS

from support.files import as_json_lines, from_json_lines, written
from support.task_data import RECORDS

NOTHING_TO_LEARN = [
    ("tagging", [(["It", "rained"], ["O", "O"]), (["So"], ["O"])], {}),
    ("tagging", [(["Rain"], ["NOUN"]), (["Snow"], ["NOUN"])], {}),
    ("classification", [("It rained", 2), ("So", 2)], {"problem_type": "regression"}),
    ("classification", [("It rained", []), ("So", [])], {}),
    ("answering", [("Who?", "It rained.", []), ("Why?", "So it is.", [])], {}),
    ("roles", [(["It", "rained"], [["O", "B-V"]]), (["Go"], [["B-V"]])], {}),
    ("coreference", [([["Ada", "left"]], [[(0, 0)]]), ([["Rome"]], [[(0, 0)]])], {}),
]


@pytest.mark.parametrize("task", TASKS)
def test_the_commands_records_read_back_unchanged(task, tmp_path, cli):
    data = elmo_hf.read(RECORDS[task], task=task)
    printed = cli("read", written(tmp_path / "a", as_json_lines(RECORDS[task])), "--task", task)
    assert from_json_lines(printed.out) == data.records == list(data)
    assert len(data.records) == len(RECORDS[task])
    assert elmo_hf.read(written(tmp_path / "b", printed.out), task=task).records == data.records
    first_key = next(iter(TASKS[task].record))
    assert f'\n  first record: {{"{first_key}": ' in printed.err


@pytest.mark.parametrize("task", TASKS)
def test_a_refusal_shows_a_record_that_is_read(task, tmp_path, cli):
    other = written(tmp_path / "a.xml", '<?xml version="1.0"?>\n<doc id="1" lang="en"/>\n')
    cause, *_, record = cli("read", other, "--task", task, status=1).err.splitlines()
    assert "it is XML. We do not read that format" in cause
    assert elmo_hf.read(written(tmp_path / "a", record), task=task).records == [TASKS[task].record]


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([("A fine film", 5), ("A dull film", 1)], {"problem_type": "regression"}),
        ([("A fine film", "a"), ("So", "b")], {"problem_type": "multi_label_classification"}),
        ([("A fine film", "So it is", "1.5"), ("A dull film", "No", "NA")], {}),
    ],
)
def test_records_keep_their_kind_of_label_and_their_pairs(rows, options, tmp_path):
    records = elmo_hf.read(rows, task="classification", **options).records
    before = elmo_hf.read_texts(rows, **options)
    after = elmo_hf.read_texts(written(tmp_path / "a.jsonl", as_json_lines(records)))
    assert (list(after), after.problem_type) == (list(before), before.problem_type)


def test_finetune_describes_rows_from_python(model_folder, tmp_path, capsys):
    data = elmo_hf.read(RECORDS["tagging"])
    elmo_hf.finetune(data, None, tmp_path / "out", model=model_folder, head="linear", epochs=1)
    printed = capsys.readouterr().err
    assert "train: 24 sentences, 96 words; words from 'words', labels from 'labels'" in printed
    assert 'first record: {"words": ["Ada", "loved", "Rome", "."]' in printed


@pytest.mark.parametrize(("task", "rows", "options"), NOTHING_TO_LEARN)
def test_data_that_teach_nothing_stop_before_training(task, rows, options, tmp_path):
    with pytest.raises(ValueError, match="has nothing to learn from"):
        elmo_hf.finetune(rows, rows, tmp_path / "out", task=task, **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("names", [["eng.train", "eng.testa"], ["train/a.txt", "dev/b.txt"]])
def test_a_folder_of_several_splits_is_refused(names, tmp_path):
    files = [written(tmp_path / name, "Ada B-PER\nleft O\n") for name in names]
    with pytest.raises(ValueError, match="holds several splits"):
        elmo_hf.read(tmp_path)
    assert len(elmo_hf.read(files).records) == 2


def test_a_folders_readme_is_named_and_not_read(tmp_path):
    for name in "the_train_to_rome.txt", "a_test_of_will.txt":
        written(tmp_path / name, "Ada B-PER\nleft O\n")
    written(tmp_path / "README.md", "# Names\n\nThese are they.\n")
    data = elmo_hf.read(tmp_path)
    assert len(data.records) == 2
    assert "files not read: README.md" in data.summary()


@pytest.mark.parametrize(("name", "other"), [("tags", "text"), ("tokens.txt", "labels.txt")])
def test_a_conll_file_is_not_paired_with_a_file_that_only_has_a_fitting_name(tmp_path, name, other):
    conll = written(tmp_path / name, "Ada B-PER\nleft O\n\nGo O\n")
    written(tmp_path / other, "O\nB-PER\nI-PER\n")
    assert [x["labels"] for x in elmo_hf.read(conll).records] == [["B-PER", "O"], ["O"]]


def test_parallel_files_are_read_from_either_or_their_folder(tmp_path):
    texts = written(tmp_path / "seq.in", "Ada left\n\nGo\n")
    labels = written(tmp_path / "seq.out", "B-PER O\n\nO")
    written(tmp_path / "label", "news\n\norder\n")
    for source in texts, labels, [texts, labels], tmp_path:
        assert [x["labels"] for x in elmo_hf.read(source).records] == [["B-PER", "O"], ["O"]]
    classes = elmo_hf.read(tmp_path, task="classification").records
    assert classes == [{"text": "Ada left", "label": "news"}, {"text": "Go", "label": "order"}]
    others = [written(tmp_path / "x", "Ada left\n"), written(tmp_path / "y", "B-PER O\n")]
    assert elmo_hf.read(others, input_format="parallel").records[0]["labels"] == ["B-PER", "O"]
    written(labels, "B-PER O\n")
    with pytest.raises(ValueError, match=r"seq\.in, line 3: .*seq\.out has no such line"):
        elmo_hf.read(texts)
