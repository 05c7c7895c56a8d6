import itertools
import json
import random

import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file

import elmo_hf
from elmo_hf import load_tagger
from elmo_hf.jobs.finetuning.run import default_epochs
from elmo_hf.model.bilm import BiLm
from elmo_hf.training.progress import EpochReport

from support.models import TAGGER_TOKENIZER, random_tagger, save

ROWS = "Ada I-PER\nKing I-PER\nplays O\nin O\nRome I-LOC\n\nRome I-LOC\nlost O\n\nno O\n\n"


@pytest.fixture
def finetune(model_folder, tmp_path, cli):
    (data := tmp_path / "data.txt").write_text(ROWS * 2)

    def run(name, *options, status=0):
        paths = [data, "--dev", data, "--model", model_folder, "--output", tmp_path / name]
        return cli("finetune", *paths, "--batch-size=3", *options, status=status)

    return run


def weights(folder):
    return load_file(folder / "model.safetensors")


def test_it_learns_stops_early_and_describes_the_result(finetune, model_folder, tmp_path, cli):
    (dev := tmp_path / "dev.txt").write_text(ROWS * 50)  # enough to choose an epoch by
    printed = finetune(
        "out", "--dropout=0", "--learning-rate=0.01", "--patience=4", "--dev", dev
    ).out
    assert "Layer weights" in printed
    scores = json.loads((tmp_path / "out/finetuning.json").read_text())["f1_by_epoch"]
    assert len(scores) == scores.index(1) + 5
    report = cli("evaluate", tmp_path / "data.txt", "--model", tmp_path / "out", "--json").out
    assert json.loads(report)["f1"] == 1
    assert ModelCard.load(tmp_path / "out/README.md").data.eval_results[0].metric_value == 1
    assert (tmp_path / "out/training.png").stat().st_size
    trained = weights(tmp_path / "out")
    moved = {
        name for name, x in weights(model_folder).items() if not x.equal(trained[f"elmo.{name}"])
    }
    assert moved == {"scalar_mix.weights", "scalar_mix.gamma"}


def test_a_frozen_bilm_runs_once_and_its_layers_may_wait_on_disk(finetune, tmp_path, monkeypatch):
    calls, forward = [], BiLm.forward
    monkeypatch.setattr(BiLm, "forward", lambda *x, **y: calls.append(1) or forward(*x, **y))
    finetune("memory", "--epochs=2", "--head=linear")
    assert len(calls) == 1
    finetune("disk", "--epochs=2", "--head=linear", "--cache-mb=0.002")
    monkeypatch.setattr("elmo_hf.jobs.finetuning.run.Run._layer_cache", lambda *_: None)
    finetune("uncached", "--epochs=2", "--head=linear")
    for name in ("disk", "uncached"):
        torch.testing.assert_close(weights(tmp_path / name), weights(tmp_path / "memory"))


def test_an_interrupted_run_resumes_to_the_same_result(finetune, tmp_path, monkeypatch):
    def interrupt(report):
        if next(steps) == 3:
            raise KeyboardInterrupt

    steps = itertools.count(1)
    finetune("whole", "--epochs=3")
    with monkeypatch.context() as patch:
        patch.setattr(EpochReport, "on_step_end", interrupt)
        finetune("out", "--epochs=3", status=130)
    assert "--resume" in finetune("out", status=1).err
    assert "seed was 0, not 1" in finetune("out", "--resume", "--seed=1", status=1).err
    assert "epoch 1:" not in finetune("out", "--resume").err
    records = [json.loads((tmp_path / x / "finetuning.json").read_text()) for x in ("out", "whole")]
    assert records[0]["loss_by_epoch"] == pytest.approx(records[1]["loss_by_epoch"])
    torch.testing.assert_close(weights(tmp_path / "out"), weights(tmp_path / "whole"))


def test_an_unfrozen_bilm_moves_at_its_own_rate(finetune, model_folder, tmp_path):
    finetune("out", "--epochs=1", "--unfreeze", "--bilm-learning-rate=1e-5")
    name = "bilm.forward_layers.0.recurrent.weight"
    assert (
        0
        < (weights(tmp_path / "out")[f"elmo.{name}"] - weights(model_folder)[name]).abs().max()
        < 3e-5
    )


def test_word_vectors_start_the_word_features(finetune, tmp_path):
    (vectors := tmp_path / "vectors").write_text("2 3\nUnseen 1 2 3\n. . . 4 5 6\n")
    finetune("out", "--epochs=1", "--elmo=none", "--word-vectors", vectors)
    tagger = load_tagger(tmp_path / "out")
    [[row]] = tagger.tokenizer("unseen")["feature_ids"]
    assert tagger.model.head.features.words(torch.tensor(row)).tolist() == [1, 2, 3]
    vectors.write_text("a 1 2\nb 1\n")
    assert "vectors, line 2" in finetune("bad", "--word-vectors", vectors, status=1).err


def test_a_small_file_gets_more_epochs():
    assert [default_epochs(sentences, 32) for sentences in (1, 960, 14_000)] == [40, 20, 10]


def test_each_file_is_described_before_the_work(finetune):
    first, record, second, *_ = finetune("out", "--epochs=1").err.splitlines()
    assert record.startswith('  first record: {"words": ["Ada", "King", "plays"')
    assert first == second
    assert "6 sentences, 16 words; words from column 1, labels from column 2; IO; LOC 4" in first


def test_a_tagger_goes_on_from_its_head_if_the_labels_fit(finetune, tmp_path):
    finetune("first", "--dropout=0", "--learning-rate=0.01", "--lstm-size=20", "--epochs=12")
    again = ["--model", tmp_path / "first", "--epochs=1"]
    assert "Going on from the head" in (printed := finetune("second", *again)).err
    assert "dev F1 100.0" in printed.out
    assert "--lstm-size asks for another" in finetune("third", *again, "--lstm-size=9").err
    (tmp_path / "data.txt").write_text(ROWS.replace("LOC", "CITY"))
    printed = finetune("fourth", *again).err
    assert "Going on from the head" in printed
    assert "with the new labels B-CITY" in printed


def test_a_bioul_tagger_goes_on_in_its_own_scheme(finetune, tmp_path):
    names = ["O", *(f"{at}-{kind}" for kind in ("PER", "LOC") for at in "BILU")]
    save(random_tagger(id2label=dict(enumerate(names))), tmp_path / "bioul", TAGGER_TOKENIZER)
    options = ["--learning-rate=0.05", "--dropout=0", "--epochs=15"]
    finetune("out", "--model", tmp_path / "bioul", *options)
    labels = load_tagger(tmp_path / "out").label([["Ada", "King", "plays", "in", "Rome"]])
    assert list(labels) == [["B-PER", "L-PER", "O", "O", "U-LOC"]]


def named_sentences(count):
    """Each is another, with one name among plain words."""
    draws = random.Random(0)
    names = {"Ada": "B-PER", "Rome": "B-LOC"}
    rows = []
    for number in range(count):
        words = [*draws.choices(["we", "saw", "it", "in", "the"], k=6), str(number)]
        words.insert(draws.randrange(7), draws.choice(list(names)))
        rows.append((words, [names.get(word, "O") for word in words]))
    return rows


def test_a_few_held_out_sentences_do_not_choose_the_epoch(model_folder, tmp_path):
    dev = [(["we", "saw"], ["O", "B-PER"])]  # on which every epoch scores 0
    with pytest.warns(UserWarning, match="has learnt nothing"):
        record = elmo_hf.finetune(named_sentences(40), dev, tmp_path, model=model_folder, epochs=8)
    assert record["epoch"] == 8
    assert elmo_hf.evaluate(named_sentences(60)[40:], tmp_path)["f1"] > 0.9


def test_three_epochs_on_few_sentences_learn_and_the_score_has_its_interval(tmp_path, cli):
    lines = ["".join(map("{} {}\n".format, *row)) for row in named_sentences(60)]
    (data := tmp_path / "data.txt").write_text("\n".join(lines))
    printed = cli("finetune", data, "--epochs=3", "--output", tmp_path / "out").out
    record = json.loads((tmp_path / "out/finetuning.json").read_text())
    low, high = record["interval"]
    assert low < 0.7 < record["f1"] <= high
    assert f"{100 * low:.1f}" in printed
    assert f"interval {low:.2f}" in (tmp_path / "out/README.md").read_text()


def test_a_repeated_text_is_never_on_both_sides_of_the_split(model_folder, tmp_path):
    """The labels are noise, so only a model that has seen a text can know its label."""
    draws = random.Random(0)
    rows = [("".join(draws.choices("abcdefgh", k=5)), draws.choice("xy")) for _ in range(200)]
    repeated = [*rows, *((text.upper(), label) for text, label in rows), *rows]
    options = {"task": "classification", "model": model_folder, "epochs": 12, "batch_size": 32}
    record = elmo_hf.finetune(repeated, None, tmp_path, **options)
    assert record["loss_by_epoch"][-1] < 0.2
    assert record["accuracy"] < 0.8


def test_a_stopped_run_says_so_and_names_the_way_on(finetune, tmp_path, cli, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("elmo_hf.jobs.finetuning.run.Run._save", interrupt)
    finetune("out", "--epochs=1", status=130)
    error = cli("tag", tmp_path / "data.txt", "--model", tmp_path / "out", status=1).err
    assert "--resume" in error
    assert "convert" not in error


def test_a_tagger_of_segmented_words_refuses_raw_text_and_takes_it_split(tmp_path):
    labels = ["B-PER", "O", "B-LOC"]
    rows = [
        ([who, "住在", where], labels) for who in ("张伟", "李娜") for where in ("北京", "上海")
    ]
    elmo_hf.finetune(rows, rows, tmp_path, epochs=15, lstm_size=8)
    tagger = elmo_hf.load_tagger(tmp_path)
    with pytest.raises(ValueError, match="--pretokenized"):
        list(tagger.tag(["张伟住在北京"]))
    [result] = tagger.tag(["张伟 住在 北京"], pretokenized=True)
    assert [x.text for x in result.entities] == ["张伟", "北京"]


def test_a_tagger_of_raw_chinese_reads_it_a_character_at_a_time(tmp_path):
    spans = [[0, 2, "PER"], [4, 6, "LOC"]]
    rows = [
        {"text": f"{x}住在{y}", "label": spans} for x in ("张伟", "李娜") for y in ("北京", "上海")
    ]
    elmo_hf.finetune(rows, rows, tmp_path, epochs=15, lstm_size=8)
    [result] = elmo_hf.load_tagger(tmp_path).tag(["张伟住在北京"])
    assert result.sentences[0].words == list("张伟住在北京")
    assert [x.text for x in result.entities] == ["张伟", "北京"]


def test_a_new_type_joins_the_trained_head(tmp_path):
    rows = [(["She", "took", drug], ["O", "O", "B-DRUG"]) for drug in ("aspirin", "codeine")]
    rows.append((["Ada", "left", "Rome"], ["B-PER", "O", "B-LOC"]))
    elmo_hf.finetune(rows, rows, tmp_path, model=elmo_hf.BUNDLED_TAGGER, epochs=25)
    [result] = elmo_hf.load_tagger(tmp_path).tag(["She joined Microsoft and took aspirin."])
    assert [x.type for x in result.entities] == ["ORG", "DRUG"]
