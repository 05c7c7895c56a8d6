"""Classifying texts and pairs: their files, the commands, and the attention head."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

import elmo_hf
from elmo_hf import read_texts
from elmo_hf.tasks.classification.metrics import label_agreement

from support.files import as_table
from support.models import TOKENIZER, random_model

ROWS = [("What a fine film", "good"), ('It is "dull", and slow', "bad"), ("# fine", "good")] * 4
PAIRS = [("a cat", "a cat", "same"), ("a dog", "a dog", "same"), ("a cat", "a dog", "other")] * 4


@pytest.fixture
def write(tmp_path):
    def run(text, name="file"):
        (tmp_path / name).write_bytes(text.encode("utf-8-sig"))
        return tmp_path / name

    return run


@pytest.mark.parametrize("delimiter", ",;\t")
@given(
    texts=st.lists(st.text('aé#,;" \n', max_size=8).filter(lambda x: x == x.strip()), max_size=4)
)
def test_any_text_survives_a_table(delimiter, texts, write):
    rows = [(text, "x") for text in ["a b", *texts]]
    assert list(read_texts(write(as_table([("Text", "Label"), *rows], delimiter)))) == rows


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (as_table([("Comment", "Mood"), *ROWS]), {"label_column": "mood"}),
        (as_table([("Our films", ""), ("", ""), ("text", "label"), *ROWS]), {}),
        ("# Saved on 4 May, at noon\n" + as_table([("text", "label"), *ROWS], "\t"), {}),
        (
            as_table([("", "body", "y"), *((n, *row) for n, row in enumerate(ROWS))]),
            {"label_column": "y"},
        ),
        (as_table(ROWS), {"text_column": "1", "label_column": "2"}),
        ("".join(f"{label}\t{text}\n\n" for text, label in ROWS), {"label_column": "1"}),
        ("\n".join(json.dumps({"id": 1, "sentence": x, "label": y}) for x, y in ROWS), {}),
        (
            json.dumps([{"text": x, "label": int(y == "bad")} for x, y in ROWS]),
            {"label_names": "good,bad"},
        ),
    ],
)
def test_each_layout_reads_alike(text, options, write):
    assert list(read_texts(write(text), **options)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text,label\nfine, or not,good\n", "line 2: 3 columns"),
        ('text,label\n"fine,good\ndull,bad\n', "line 2: a quoted cell does not end"),
        ('{"text": "a", "label": "x"}\n{"text": null, "label": "x"}', "line 2: 'text' is missing"),
        ('{"text": "a", "label": [[0, 1, "x"]]}', "line 1: a label cannot be"),
        ("text,a,b\nfine film,x,y\n", "line 2: .*the columns are text, a, b: .* --label-column"),
        ("text,label\n", "holds no texts"),
    ],
)
def test_a_fault_is_reported_with_its_place(text, message, write):
    with pytest.raises(ValueError, match=f"file,? {message}"):
        read_texts(write(text))


def test_scores_count_a_label_that_is_only_predicted():
    scores = label_agreement("aaab", "aacb")
    assert scores["accuracy"] == 0.75
    assert scores["macro_f1"] == pytest.approx((0.8 + 1 + 0) / 3)
    assert scores["confusion"]["a"] == {"a": 2, "b": 0, "c": 1}


@pytest.mark.parametrize("rows", [ROWS, PAIRS])
def test_the_commands_train_score_and_label_as_the_pipeline_does(rows, model_folder, write, cli):
    columns = ["first", "second"][: len(rows[0]) - 1]
    data = write(as_table([[*columns, "label"], *rows]), "data.csv")
    options = [f"--text-column={x}" for x in columns] + ["--dropout=0", "--learning-rate=0.01"]
    output, base = data.with_name("out"), ["--task=classification", "--model", model_folder]
    printed = cli(
        "finetune", data, *base, *options, "--output", output, "--batch-size=4", "--dev", data
    )
    assert f"text from {' and '.join(columns)}, labels from label" in printed.err
    report = cli("evaluate", data, "--model", output).out
    assert "accuracy 100.00, macro F1 100.00" in report
    assert report.splitlines()[-3].split()[1:] == ["0", "8"]
    assert report.splitlines()[-1].startswith("95% interval of macro F1: ")

    found = [*map(json.loads, cli("classify", data, "--model", output, "--json").out.splitlines())]
    assert [x["label"] for x in found] == [row[-1] for row in rows]
    stock = pipeline("text-classification", output)
    for ours, row in zip(found, rows[:3], strict=False):
        [theirs] = stock([dict(zip(["text", "text_pair"], row[:-1], strict=False))])
        assert ours["probabilities"][theirs["label"]] == pytest.approx(theirs["score"], abs=1e-4)
    plain = write("a\tb\n" if len(columns) == 2 else "a\n\nb\x1b\n")
    table = cli("classify", plain, "--model", output).out
    assert len(table.splitlines()) == (2 if len(columns) == 2 else 4)
    assert "\x1b" not in table


def test_pairs_from_a_list_train_alike_with_and_without_the_cache(
    model_folder, tmp_path, monkeypatch
):
    options = {"task": "classification", "model": model_folder, "epochs": 2}
    cached = elmo_hf.finetune(PAIRS, None, tmp_path / "a", **options)
    monkeypatch.setattr("elmo_hf.jobs.finetuning.run.Run._layer_cache", lambda *_: None)
    direct = elmo_hf.finetune(PAIRS, None, tmp_path / "b", **options)
    assert cached["loss_by_epoch"] == pytest.approx(direct["loss_by_epoch"], rel=1e-4)
    with pytest.raises(TypeError, match="row 0, counted from 0, is 'a' and not a pair"):
        list(elmo_hf.load_classifier(tmp_path / "a").classify(["a"]))
    with pytest.raises(ValueError, match="is not a classifier"):
        elmo_hf.load_classifier(model_folder)


@pytest.mark.parametrize("side", ["left", "right"])
@given(pairs=st.lists(st.tuples(*[st.text("ab ", max_size=7)] * 2), min_size=1, max_size=3))
def test_attention_does_not_depend_on_the_batch(side, pairs):
    model = random_model(elmo_hf.ElmoForSequenceClassification, head="attention")
    together = model(
        **TOKENIZER(pairs, padding=True, padding_side=side, return_tensors="pt")
    ).logits
    alone = [
        model(**TOKENIZER([a], [b] if b else None, return_tensors="pt")).logits for a, b in pairs
    ]
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-5, rtol=1e-4)
