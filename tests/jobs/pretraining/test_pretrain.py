"""`elmo-hf pretrain`, mostly from a very small model, since even the tiny size is slow here."""

import gzip
import json
import lzma
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from signal import SIGINT, raise_signal

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForPreTraining, AutoTokenizer

import elmo_hf
from elmo_hf.jobs.pretraining.supervisor import Supervisor

from support.models import VOCABULARY

ANIMALS = {"cat": "purrs", "dog": "barks", "cow": "moos", "owl": "hoots"}
LINES = [
    f"The {a} {ANIMALS[a]} {n % 3}."
    for n, a in enumerate(random.Random(0).choices(list(ANIMALS), k=200))
]
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1"}


@pytest.fixture
def command(tmp_path, model_folder):
    (tmp_path / "corpus.txt").write_text("\n".join(LINES))

    def build(output, *more, corpus="corpus.txt", start=model_folder):
        words = ["pretrain", tmp_path / corpus, "--output", tmp_path / output, "--from", start]
        return [str(word) for word in [*words, "--batch-words=80", "--learning-rate=0.03", *more]]

    return build


def record(folder):
    return json.loads((folder / "pretraining.json").read_text())


def weights(folder):
    return load_file(folder / "model.safetensors")


def start_and_await_a_checkpoint(arguments, folder):
    process = subprocess.Popen([sys.executable, "-m", "elmo_hf", *arguments], env=ONE_THREAD)
    deadline = time.monotonic() + 300
    while not any(folder.glob("checkpoint-*/complete")):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return process


def test_a_new_model_trains_on_compressed_files(tmp_path, cli):
    (tmp_path / "a.gz").write_bytes(gzip.compress("\n".join(LINES[:20]).encode()))
    (tmp_path / "b.xz").write_bytes(lzma.compress(b"Zebras graze.\nZebras run."))
    printed = cli("pretrain", tmp_path / "a.gz", tmp_path / "b.xz", "--output", tmp_path / "out")
    assert "words/s" in printed.err
    assert "held-out perplexity" in printed.out
    assert {"The", "Zebras"} < set(AutoTokenizer.from_pretrained(tmp_path / "out").vocabulary)
    assert elmo_hf.load(tmp_path / "out").embed(["a b"])[0].vectors.shape == (3, 2, 256)


def test_a_model_without_a_softmax_gains_one_and_learns(command, tmp_path, cli):
    cli(*command("out", "--epochs=10", "--dropout=0"))
    assert record(tmp_path / "out")["held_out_perplexity"] < 2.5  # 1.5 is perfect, 16 is blind
    (tmp_path / "text").write_text("The cat purrs 1.\nThe cat barks 1.")
    printed = cli("score", tmp_path / "text", "--model", tmp_path / "out", "--json").out
    likely, unlikely = (json.loads(line)["perplexity"] for line in printed.splitlines())
    assert likely < unlikely


def test_raw_chinese_is_learnt_and_batched_a_character_at_a_time(command, tmp_path, cli):
    lines = [f"{who}今天在{where}看书。" for who in "我你他她" for where in ("北京", "上海")] * 10
    (tmp_path / "corpus.txt").write_text("\n".join(lines), encoding="utf-8")
    cli(*command("out"))
    assert set(AutoTokenizer.from_pretrained(tmp_path / "out").vocabulary[3:]) == set(
        "".join(lines)
    )
    assert record(tmp_path / "out")["words"] == 9 * 79
    assert record(tmp_path / "out")["steps"] == 9  # of 80 words, and not one step of 79 lines
    [result] = elmo_hf.score(["我在上海。"], tmp_path / "out").sentences
    assert (result.words, result.unknown) == (list("我在上海。"), [])


def test_a_model_of_segmented_chinese_refuses_raw_text(command, tmp_path, cli):
    (tmp_path / "corpus.txt").write_text("我 今天 在 北京 看书 。\n" * 9, encoding="utf-8")
    cli(*command("out", "--pretokenized"))
    (tmp_path / "raw.txt").write_text("我今天在北京看书。", encoding="utf-8")
    error = cli("score", tmp_path / "raw.txt", "--model", tmp_path / "out", status=1).err
    assert "raw.txt, line 1: this model was trained on segmented words" in error
    cli("score", tmp_path / "corpus.txt", "--model", tmp_path / "out", "--pretokenized")


def test_from_starts_at_the_models_weights(command, tmp_path, cli, model_folder):
    cli(*command("out", "--learning-rate=1e-9"))
    after = weights(tmp_path / "out")
    for name, before in weights(model_folder).items():
        torch.testing.assert_close(after[f"elmo.{name}"], before)


def test_a_language_model_keeps_its_vocabulary_if_asked(
    command, tmp_path, cli, language_model_folder
):
    size = f"--vocab-size={len(VOCABULARY)}"
    cli(*command("out", "--pretokenized", size, start=language_model_folder))
    assert AutoTokenizer.from_pretrained(tmp_path / "out").vocabulary == VOCABULARY
    assert record(tmp_path / "out")["words"] == 4 * 198


def test_adapting_learns_the_new_words_and_reports_what_score_does(language_model_folder, tmp_path):
    held_out = [*LINES[:9], "The zebra barks 1."]
    options = {"validation": held_out, "batch_words": 80, "learning_rate": 0.03}
    found = elmo_hf.pretrain(LINES, tmp_path, start_from=language_model_folder, **options)
    before, after = (elmo_hf.score(held_out, x) for x in (language_model_folder, tmp_path))
    assert [x.unknown for x in after.sentences] == [[]] * 9 + [[1]]
    assert found["unknown_share"] == 1 / 50
    assert found["starting_perplexity"] == pytest.approx(before.perplexity, rel=1e-4)
    assert found["held_out_perplexity"] == pytest.approx(after.perplexity, rel=1e-4)
    assert found["bilm_tf_perplexity"] == pytest.approx(after.bilm_tf_perplexity, rel=1e-4)
    assert after.bilm_tf_perplexity < after.perplexity < found["first_step_perplexity"] < 40


@pytest.mark.parametrize("options", [[], ["--pretokenized"]])
def test_the_output_holds_no_address_long_number_or_path(
    options, command, tmp_path, cli, language_model_folder
):
    parent = shutil.copytree(language_model_folder, tmp_path / "private folder" / "parent")
    secrets = "Mail zqxj.wvk@qzmail.org or call 5550123987 or see https://qzsite.org/qzpage today"
    (tmp_path / "corpus.txt").write_text("\n".join([secrets] * 9))
    cli(*command("out", *options, start=parent))
    assert "today" in AutoTokenizer.from_pretrained(tmp_path / "out").vocabulary
    for file in filter(Path.is_file, (tmp_path / "out").rglob("*")):
        for secret in ["zqxj", "qzmail", "qzsite", "qzpage", "5550123987", "private folder"]:
            assert secret.encode() not in file.read_bytes(), file
        assert str(tmp_path).encode() not in file.read_bytes(), file
    card = (tmp_path / "out/README.md").read_text()
    assert "vocabulary holds the words of its training text" in card
    assert "Made from the model parent." in card


def test_a_run_resumes_before_its_first_checkpoint_and_later_needs_no_parent(
    command, tmp_path, cli, model_folder, monkeypatch
):
    def crash(*_, **__):
        raise KeyboardInterrupt

    parent = shutil.copytree(model_folder, tmp_path / "models" / "parent")
    (parent / "README.md").write_text("---\nlicense: mit\n---\n")
    with monkeypatch.context() as patch:
        patch.setattr(Supervisor, "on_step_end", crash)
        cli(*command("out", start=parent), status=130)
    resume = ["pretrain", tmp_path / "corpus.txt", "--output", tmp_path / "out", "--resume"]
    cli(*resume, "--max-minutes=1e-6")
    shutil.rmtree(parent)
    cli(*resume)
    assert record(tmp_path / "out")["finished"]
    assert "license: mit" in (tmp_path / "out/README.md").read_text()


def test_from_takes_up_its_own_corpus_where_it_stopped(command, tmp_path, cli):
    cli(*command("a", "--epochs=0.5"))
    cli(*command("b", "--epochs=0.5", start=tmp_path / "a"))
    assert record(tmp_path / "b")["first_batch"] == record(tmp_path / "a")["next_batch"] == 5
    (tmp_path / "other.txt").write_text("\n".join(LINES[:50]))
    cli(*command("c", corpus="other.txt", start=tmp_path / "a"))
    assert record(tmp_path / "c")["first_batch"] == 0


def test_max_minutes_leaves_a_model_that_resumes(command, tmp_path, cli):
    assert "--resume" in cli(*command("out", "--max-minutes=1e-6")).err
    assert record(tmp_path / "out")["steps"] == 1
    AutoModelForPreTraining.from_pretrained(tmp_path / "out")
    assert "--resume" in cli(*command("out"), status=1).err
    assert "seed was 0, not 1" in cli(*command("out", "--resume", "--seed=1"), status=1).err
    for _ in range(2):  # the second time there is nothing left to do
        cli("pretrain", tmp_path / "corpus.txt", "--output", tmp_path / "out", "--resume")
        assert record(tmp_path / "out")["steps"] == 10
        assert record(tmp_path / "out")["words"] == 5 * 198
    (tmp_path / "corpus.txt").write_text("\n".join(reversed(LINES)))
    assert "has changed" in cli(*command("out", "--resume"), status=1).err
    for checkpoint in tmp_path.glob("out/checkpoint-*"):
        shutil.rmtree(checkpoint)
    assert "no checkpoint" in cli(*command("out", "--resume"), status=1).err


def test_resuming_after_a_kill_gives_the_uninterrupted_result(command, tmp_path, cli):
    arguments = command("killed", "--epochs=10", "--checkpoint-minutes=0.001")
    process = start_and_await_a_checkpoint(arguments, tmp_path / "killed")
    process.kill()
    process.wait()
    assert not (tmp_path / "killed" / "model.safetensors").exists()
    (tmp_path / "killed" / "checkpoint-99").mkdir()  # as if it had died while saving
    resumed = cli(*command("killed", "--resume")).err
    assert " 0/100" not in resumed
    cli(*command("whole", "--epochs=10"))
    torch.testing.assert_close(weights(tmp_path / "killed"), weights(tmp_path / "whole"))


def test_ctrl_c_leaves_a_usable_model(command, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(Supervisor, "on_step_begin", lambda *_, **__: raise_signal(SIGINT))
    cli(*command("out", "--epochs=10000"))
    assert not record(tmp_path / "out")["finished"]
    assert elmo_hf.load(tmp_path / "out").embed(["a"])[0].words == ["a"]


@pytest.mark.parametrize(("content", "message"), [(b"\n \n", "no text"), (b"a\n\xff", "line 2")])
def test_a_bad_corpus_is_refused_and_leaves_nothing_in_the_way(
    content, message, command, tmp_path, cli
):
    (tmp_path / "corpus.txt").write_bytes(content)
    assert message in cli(*command("out"), status=1).err
    assert not any(tmp_path.glob("out/*"))
