"""What every task in the table must do. A new one needs only its `Use`, and its records."""

import csv
import io
import json
import re
from collections.abc import Callable
from html import unescape
from typing import NamedTuple

import pandas as pd
import pytest
from huggingface_hub import ModelCard
from transformers import AutoConfig

import elmo_hf
from elmo_hf_settings.tasks import TASKS

from support.task_data import RECORDS, trained, write_jsonl

TEXT = "Ada loved Rome."


class Use(NamedTuple):
    command: list[str]
    load: Callable
    run: Callable  # from a predictor and a text, to what `expected` is compared with
    expected: object
    shown: str  # part of the command's default output
    row: dict  # part of its JSON
    text: str = TEXT
    score: str = "f1"


USES = {
    "tagging": Use(
        ["tag"],
        elmo_hf.load_tagger,
        lambda model, text: [(x.text, x.type) for x in next(model.tag([text])).entities],
        [("Ada", "PER"), ("Rome", "LOC")],
        "[Ada PER] loved [Rome LOC].",
        {"labels": ["B-PER", "O", "B-LOC", "O"]},
    ),
    "classification": Use(
        ["classify"],
        elmo_hf.load_classifier,
        lambda model, text: next(model.classify([text])).label,
        "good",
        "\ngood\t",
        {"label": "good"},
        score="macro_f1",
    ),
    "answering": Use(
        ["answer", "--question", "Where?"],
        elmo_hf.load_answerer,
        lambda model, text: next(model.answer([("Where?", text)])).text,
        "Rome",
        "Ada loved [Rome characters 10 to 14, score ",
        {"answer": "Rome", "start": 10, "end": 14},
    ),
    "roles": Use(
        ["roles"],
        elmo_hf.load_role_labeller,
        lambda model, text: [x.predicate.text for x in next(model.label([text])).frames],
        ["loved"],
        "[Ada ARG0] [loved V] [Rome ARG1].",
        {"text": TEXT},
    ),
    "coreference": Use(
        ["coreference"],
        elmo_hf.load_resolver,
        lambda model, text: [[x.text for x in y] for y in next(model.resolve([text])).clusters],
        [["Ada", "She"], ["Rome", "it"]],
        "[Ada 1] loved [Rome 2]. [She 1] left [it 2] at last.",
        {},
        text=f"{TEXT} She left it at last.",
    ),
}

pytestmark = pytest.mark.parametrize("task", TASKS)


@pytest.fixture
def folder(task, tmp_path_factory):
    return trained(task, tmp_path_factory)


@pytest.fixture
def predict(task, folder, cli):
    return lambda *arguments, **options: cli(
        *USES[task].command, *arguments, "--model", folder, **options
    )


@pytest.fixture
def text(task, tmp_path):
    (tmp_path / "text.txt").write_text(USES[task].text + "\n")
    return tmp_path / "text.txt"


def test_finetune_learns_and_records_the_task(task, folder):
    record = json.loads((folder / "finetuning.json").read_text())
    assert record[USES[task].score] > 0.95
    assert record["loss_by_epoch"][-1] < record["loss_by_epoch"][0] / 2
    assert AutoConfig.from_pretrained(folder).task == task


def test_the_code_on_its_card_runs(task, folder, capsys):
    card = ModelCard.load(folder / "README.md")
    assert card.data.pipeline_tag == TASKS[task].usage.pipeline
    [code] = re.findall(r"```python\n(.*?)```", card.text, flags=re.DOTALL)
    exec(re.sub(r"(?m)^name = .*", f"name = {str(folder)!r}", code), {})
    assert capsys.readouterr().out


def test_evaluate_gives_the_same_scores_for_any_form_of_data(task, folder, cli):
    data, key = folder.with_name("data.jsonl"), USES[task].score
    scores = json.loads(cli("evaluate", data, "--model", folder, "--json").out)
    assert scores["task"] == task
    assert scores[key] == json.loads((folder / "finetuning.json").read_text())[key]
    assert scores["interval"][0] <= scores[scores["measure"]] <= scores["interval"][1] + 1e-9
    assert f"{100 * scores[key]:.2f}" in cli("evaluate", data, "--model", folder).out
    predictor = USES[task].load(folder)
    for rows in RECORDS[task], pd.DataFrame(RECORDS[task]):
        assert elmo_hf.evaluate(rows, predictor) == scores


def test_the_command_trains_and_evaluate_writes_the_errors(task, folder, tmp_path, cli):
    data, base = folder.with_name("data.jsonl"), folder.with_name("base")
    options = [
        "--task",
        task,
        "--model",
        base,
        "--epochs=1",
        "--lstm-size=2",
        "--learning-rate=1e-9",
    ]
    assert "Saved" in cli("finetune", data, "--output", tmp_path / "out", *options).out
    cli("evaluate", data, "--model", tmp_path / "out", "--errors", tmp_path / "errors.jsonl")
    errors = [*map(json.loads, (tmp_path / "errors.jsonl").read_text().splitlines())]
    assert errors
    assert all(x["text"] and x["line"] and x["expected"] != x["found"] for x in errors)


def test_training_goes_on_from_its_head(task, folder, tmp_path):
    rows = RECORDS[task]
    options = {"task": task, "model": folder, "epochs": 1, "learning_rate": 1e-6}
    assert elmo_hf.finetune(rows, rows, tmp_path, **options)[USES[task].score] > 0.95


def test_the_predictor_takes_raw_text_and_an_empty_one(task, folder):
    use = USES[task]
    predictor = use.load(folder)
    assert use.run(predictor, use.text) == use.expected
    assert use.run(predictor, "") in ([], "", "good", "bad")


def test_the_command_takes_raw_text(task, predict, text):
    assert USES[task].shown in predict(text).out
    [row] = map(json.loads, predict(text, "--json").out.splitlines())
    assert row.items() >= {**USES[task].row, "file": str(text), "line": 1}.items()


def test_each_output_format_has_the_result(task, predict, text, tmp_path):
    printed = {x: predict(text, "--format", x).out for x in TASKS[task].output_formats}
    for kind, separator in ("tsv", "\t"), ("csv", ","):
        [row] = csv.DictReader(io.StringIO(printed[kind]), delimiter=separator)
        assert row["file"] == str(text)
        assert "Rome" in str(row.values())
    if "text" in printed:
        assert (
            re.sub(r"\x1b\[[\d;]*m", "", printed["colour"]) == printed["text"] != printed["colour"]
        )
        marks = re.findall(r'<mark data-type="(.*?)".*?>(.*?)</mark>', printed["html"])
        assert marks
        assert all(unescape(f"[{words} {label}]") in printed["text"] for label, words in marks)
    for kind in printed.keys() & {"html", "jsonl", "tsv", "csv", "conll"}:
        predict(text, "--output", tmp_path / f"out.{kind}")
        assert (tmp_path / f"out.{kind}").read_text() == printed[kind]


def test_each_record_gets_one_row_with_its_id(task, predict, tmp_path):
    texts = [USES[task].text, "", '=1+1 "Ada', " ", "Rome.\n\nAda 😀"]
    records = [{"id": f"doc{n}", "text": text} for n, text in enumerate(texts)]
    source = write_jsonl(tmp_path / "records.jsonl", records)
    for suffix, read in (".csv", pd.read_csv), (".jsonl", lambda x: pd.read_json(x, lines=True)):
        predict(source, "--output", output := tmp_path / f"out{suffix}")
        assert list(read(output)["id"]) == [record["id"] for record in records]
    assert not re.search('(^|,)"?=', (tmp_path / "out.csv").read_text(), flags=re.MULTILINE)


def test_a_folder_of_files_goes_through(task, predict, text, tmp_path):
    (tmp_path / "second.txt").write_text(text.read_text())
    rows = map(json.loads, predict(tmp_path, "--json").out.splitlines())
    assert [row["file"] for row in rows] == [str(tmp_path / "second.txt"), str(text)]


def test_an_output_never_replaces_the_input_or_the_model(task, predict, text, folder):
    for path in text, folder / "model.safetensors":
        before = path.read_bytes()
        assert path.name in predict(text, "--output", path, status=1).err
        assert path.read_bytes() == before


def test_the_model_of_another_task_or_of_none_is_refused(task, folder, model_folder, text, cli):
    for other in USES.keys() - {task}:
        error = cli(*USES[other].command, text, "--model", folder, status=1).err
        assert f"its task is {task}, and `elmo-hf finetune --task {other}` trains one" in error
    with pytest.raises(ValueError, match=f"is not a {TASKS[task].noun}"):
        USES[task].load(model_folder)
