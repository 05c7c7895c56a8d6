"""What every task in the table must do. A new one needs only its `Use`, and its records."""

import csv
import io
import json
import re
from collections.abc import Callable
from functools import cache
from html import unescape
from itertools import chain, repeat
from typing import NamedTuple
from unittest.mock import ANY

import pandas as pd
import pytest
from huggingface_hub import ModelCard
from transformers import AutoConfig, pipeline

import elmo_hf
from elmo_hf.tasks.similarity.predictor import TextVector
from elmo_hf_settings.tasks import TASKS

from support.task_data import RECORDS, trained, write_jsonl

TEXT = "Ada loved Rome."
STORY = f"{TEXT} She left it at last."


class Use(NamedTuple):
    verb: Callable  # from a predictor and a text, to the result of the task's own method
    summary: Callable  # from a result, to what `expected` and `of_nothing` are compared with
    expected: object
    of_nothing: object  # for an empty text
    shown: str  # part of the command's default output
    row: dict  # part of its JSON
    text: str = TEXT
    options: dict = {}
    score: str = "f1"


def span(text, start, **others):
    return {"text": text, **others, "start": start, "end": start + len(text)}


USES = {
    "tagging": Use(
        lambda model, text: next(model.tag([text])),
        lambda result: [(x.text, x.type) for x in result.entities],
        [("Ada", "PER"), ("Rome", "LOC")],
        [],
        "[Ada PER] loved [Rome LOC].",
        {"words": ["Ada", "loved", "Rome", "."], "labels": ["B-PER", "O", "B-LOC", "O"]},
    ),
    "classification": Use(
        lambda model, text: next(model.classify([text])),
        lambda result: (result.texts, round(sum(result.probabilities.values()), 4), result.label),
        ((TEXT,), 1, "good"),
        (("",), 1, ANY),  # it has to choose a class, and either is right
        "\ngood\t",
        {"label": "good", "text": TEXT},
        score="macro_f1",
    ),
    "similarity": Use(
        lambda model, text: TextVector(text, model.encode([text])[0]),
        lambda result: (result.text, round(float(result.vector @ result.vector), 4)),
        (TEXT, 1),
        ("", 1),
        f'{{"text": "{TEXT}", "vector": [',
        {"text": TEXT},
        score="spearman",
    ),
    "answering": Use(
        lambda model, text: next(model.answer([("Where?", text)])),
        lambda result: (result.text, result.score > 0),
        ("Rome", True),
        ("", False),
        "Ada loved [Rome characters 10 to 14, score ",
        {"question": "Where?", "answer": "Rome", "start": 10, "end": 14},
        options={"question": "Where?"},
    ),
    "roles": Use(
        lambda model, text: next(model.label([text])),
        lambda result: [x.predicate.text for x in result.frames],
        ["loved"],
        [],
        "[Ada ARG0] [loved V] [Rome ARG1].",
        {
            "text": TEXT,
            "frames": [
                {
                    "predicate": span("loved", 4, role="V"),
                    "arguments": [span("Ada", 0, role="ARG0"), span("Rome", 10, role="ARG1")],
                    "sentence": [0, 15],
                }
            ],
        },
    ),
    "coreference": Use(
        lambda model, text: next(model.resolve([text])),
        lambda result: [[x.text for x in cluster] for cluster in result.clusters],
        [["Ada", "She"], ["Rome", "it"]],
        [],
        "[Ada 1] loved [Rome 2]. [She 1] left [it 2] at last.",
        {"clusters": [[span("Ada", 0), span("She", 16)], [span("Rome", 10), span("it", 25)]]},
        text=STORY,
    ),
}
ODD_TEXTS = ["", '=1+1 "Ada', " ", "Rome.\n\nAda 😀"]

pytestmark = pytest.mark.parametrize("task", TASKS)


def command_of(task):
    return [TASKS[task].command, *(f"--{name}={x}" for name, x in USES[task].options.items())]


@cache
def load(task, folder):
    return getattr(elmo_hf, TASKS[task].loader)(folder)


@pytest.fixture
def folder(task, tmp_path_factory):
    return trained(task, tmp_path_factory)


@pytest.fixture
def predictor(task, folder):
    return load(task, folder)


@pytest.fixture
def predict(task, folder, cli):
    return lambda *arguments, **options: cli(
        *command_of(task), *arguments, "--model", folder, **options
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


def test_its_card_names_a_pipeline_that_runs_its_own_head_or_else_its_loader(task, folder):
    card = ModelCard.load(folder / "README.md")
    if card.data.pipeline_tag is None:
        assert f"elmo_hf.{TASKS[task].loader}(" in card.text
    else:
        run = pipeline(card.data.pipeline_tag, str(folder))
        assert run.model.config.task == task
        assert run(TEXT)


def test_evaluate_gives_the_same_scores_for_any_form_of_data(task, folder, predictor, cli):
    data, key = folder.with_name("data.jsonl"), USES[task].score
    scores = json.loads(cli("evaluate", data, "--model", folder, "--json").out)
    assert scores["task"] == task
    assert scores[key] == json.loads((folder / "finetuning.json").read_text())[key]
    assert scores["interval"][0] <= scores[scores["measure"]] <= scores["interval"][1] + 1e-9
    assert f"{100 * scores[key]:.2f}" in cli("evaluate", data, "--model", folder).out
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
        *(["--head=attention"] if task == "classification" else []),  # a bag would make no error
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


def test_the_predictor_takes_raw_text_and_an_empty_one(task, predictor):
    use = USES[task]
    assert use.summary(use.verb(predictor, use.text)) == use.expected
    assert use.summary(use.verb(predictor, "")) == use.of_nothing


def test_predict_gives_what_the_tasks_own_method_does(task, predictor):
    use = USES[task]
    for texts in [use.text], iter([use.text]), pd.DataFrame({"year": [1843], "text": [use.text]}):
        [result] = predictor.predict(texts, **use.options)
        assert result == use.verb(predictor, use.text)
        assert result.to_dict().items() >= use.row.items()
    assert list(predictor.predict([], **use.options)) == []


def test_to_dict_is_the_row_that_the_command_writes(task, predictor, predict, tmp_path):
    texts, options = [USES[task].text, *ODD_TEXTS], USES[task].options
    source = write_jsonl(tmp_path / "records.jsonl", [{"text": text} for text in texts])
    written = [*map(json.loads, predict(source, "--json").out.splitlines())]
    for given in texts, source:
        results = enumerate(predictor.predict(given, **options), start=1)
        assert [{**x.to_dict(), "file": str(source), "line": n} for n, x in results] == written


@pytest.mark.parametrize("repeated", [STORY, ""])
def test_predict_gives_results_before_the_texts_end(task, predictor, repeated, monkeypatch):
    monkeypatch.setattr("elmo_hf.runtime.batching.WINDOW_WORDS", 50)
    use = USES[task]
    first = next(predictor.predict(chain([use.text], repeat(repeated)), **use.options))
    assert use.summary(first) == use.expected


def test_predict_refuses_one_string_and_an_unknown_option(task, predictor):
    with pytest.raises(TypeError, match="not one string: put it in a list"):
        predictor.predict(TEXT, **USES[task].options)
    with pytest.raises(TypeError, match="there is no option 'warpped'"):
        predictor.predict([TEXT], warpped=True)


def test_an_option_that_the_task_does_not_take_is_warned_of(task, folder, predictor, text):
    foreign = {"wrapped": True} if task == "answering" else {"question": "Who?"}
    options, output = USES[task].options | foreign, text.with_name("out.jsonl")
    message = f"{next(iter(foreign))} .* has no effect on a {TASKS[task].noun}"
    with pytest.warns(UserWarning, match=message):
        predictor.predict([TEXT], **options)
    with pytest.warns(UserWarning, match=message):
        elmo_hf.predict_file(text, output, folder, task=task, **options)
    assert json.loads(output.read_text()).items() >= USES[task].row.items()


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
    texts = [USES[task].text, *ODD_TEXTS]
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
    for other in TASKS.keys() - {task}:
        error = cli(*command_of(other), text, "--model", folder, status=1).err
        assert f"its task is {task}, and `elmo-hf finetune --task {other}` trains one" in error
    with pytest.raises(ValueError, match=f"is not a {TASKS[task].noun}"):
        load(task, model_folder)
