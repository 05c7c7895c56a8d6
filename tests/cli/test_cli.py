import io
import json
import math
import subprocess
import sys
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file
from transformers import AutoModelForPreTraining

import elmo_hf
from elmo_hf.jobs.embedding import parts
from elmo_hf.jobs.scoring.spelling import Spelling
from elmo_hf.runtime import batching

from support.models import TOKENIZER, VOCABULARY

LINES = ["Let's play a/b", "", "Zoë 😀", "Let's play a/b", "  "]


def read_hdf5(path):
    with h5py.File(path) as file:
        return {key: dataset[...] for key, dataset in file.items()}


def read_jsonl(path):
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    return {str(row["line"]): np.float32(row["vectors"]).reshape(3, -1, 12) for row in rows}


READERS = {"hdf5": read_hdf5, "safetensors": load_file, "npz": np.load, "jsonl": read_jsonl}


@pytest.fixture
def text(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(LINES), encoding="utf-8")
    return tmp_path / "text.txt"


@pytest.mark.parametrize("lines", [LINES, []])
@pytest.mark.parametrize("extension", READERS)
def test_embed_keeps_every_line_under_its_number(extension, lines, text, model_folder, cli):
    text.write_text("\n".join(lines), encoding="utf-8")
    output = text.with_suffix(f".{extension}")
    assert " lines" in cli("embed", text, "--model", model_folder, "--output", output).err
    stored = dict(READERS[extension](output))
    assert len(stored) == len(lines)
    for number, expected in enumerate(elmo_hf.load(model_folder).embed(lines)):
        np.testing.assert_array_equal(stored[str(number)], expected.vectors, strict=True)


def test_embed_reads_split_words_from_standard_input(model_folder, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(
        "sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(b"don't go.\n")))
    )
    output = tmp_path / "out.hdf5"
    cli("embed", "-", "--model", model_folder, "--output", output, "--pretokenized", "--layers=top")
    with h5py.File(output) as file:
        assert file["0"].shape == (2, 12)
        assert json.loads(file["0"].attrs["words"]) == ["don't", "go."]


def test_a_failed_embed_keeps_the_earlier_output(text, model_folder, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(batching, "MAX_SENTENCE_WORDS", 3)
    monkeypatch.setattr(batching, "WINDOW_WORDS", 1)
    text.write_text("a\nb\na b c d\n")
    output = tmp_path / "out.hdf5"
    output.write_text("earlier")
    error = cli("embed", text, "--model", model_folder, "--output", output, status=1).err
    assert "text.txt, line 3: 4 words" in error
    assert output.read_text() == "earlier"
    assert set(tmp_path.glob("[!.]*")) == {text, output}


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("absent.txt", "out.hdf5", "absent.txt: No such file"),
        ("text.txt", "out.csv", "extension must be"),
        ("text.txt", "text.txt", "is the input"),
    ],
)
def test_embed_names_a_wrong_path(source, output, message, text, model_folder, cli):
    paths = [text.parent / source, "--output", text.parent / output]
    assert message in cli("embed", *paths, "--model", model_folder, status=1).err


def test_score_gives_the_models_perplexity_for_every_line(text, language_model_folder, cli):
    printed = cli("score", text, "--model", language_model_folder, "--json", "--surprisal").out
    model = AutoModelForPreTraining.from_pretrained(language_model_folder)
    for line, row in zip(LINES, map(json.loads, printed.splitlines()), strict=True):
        output = model(**TOKENIZER(line, return_labels=True, return_tensors="pt"))
        assert row["bilm_tf_perplexity"] == pytest.approx(output.loss.exp().item(), rel=1e-4)
        forward, backward = -output.log_probs[0].detach().T
        for at in row["unknown"]:
            cost = -Spelling(VOCABULARY).log_prob(row["words"][at])
            forward[at] += cost
            backward[at + 1] += cost
        assert row["perplexity"] == pytest.approx(
            math.exp((forward + backward).mean() / 2), rel=1e-4
        )
        assert row["forward_perplexity"] == pytest.approx(forward.mean().exp().item(), rel=1e-4)
        assert row["backward_perplexity"] == pytest.approx(backward.mean().exp().item(), rel=1e-4)
        assert row["forward_surprisal"] == pytest.approx(forward[:-1] / math.log(2), rel=1e-4)
        assert row["backward_surprisal"] == pytest.approx(backward[1:] / math.log(2), rel=1e-4)


def test_score_prints_a_table(text, language_model_folder, cli):
    assert len(cli("score", text, "--model", language_model_folder).out.splitlines()) == 1 + 5
    assert (
        "Zoë (unknown)" in cli("score", text, "--model", language_model_folder, "--surprisal").out
    )


def test_tables_do_not_pass_control_codes_to_the_terminal(text, language_model_folder, cli):
    text.write_text("\x1b[2Jword")
    printed = cli("score", text, "--model", language_model_folder, "--pretokenized").out
    assert "\\x1b[2Jword" in printed


def test_score_needs_a_softmax(text, model_folder, cli):
    assert "has no softmax" in cli("score", text, "--model", model_folder, status=1).err


def test_compare_shows_that_only_layer_0_ignores_the_context(model_folder, cli):
    printed = cli("compare", "play", "Let's play", "a play, play", "--model", model_folder).out
    assert "2: a [play] , play" in printed
    rows = [line.split()[3:] for line in printed.splitlines()[-3:]]
    assert all(row[0] == "1.000" and float(row[1]) < 1 for row in rows)
    error = cli("compare", "play", "a play", "plays", "--model", model_folder, status=1).err
    assert "'play' is not a word of 'plays'" in error


def test_compare_draws_its_table(model_folder, tmp_path, cli):
    uses = ["$a^$ play \uffff \x01", "play <b> --> &"]
    cli("compare", "play", *uses, "--model", model_folder, "--plot", tmp_path / "uses.svg")
    assert "layer 2" in (tmp_path / "uses.svg").read_text(encoding="utf-8")
    ElementTree.parse(tmp_path / "uses.svg")


@pytest.mark.parametrize("command", [["embed", "--output=out.npz"], ["tag", "--lines"], ["score"]])
def test_a_line_far_past_the_limit_is_refused_unsplit(command, text, cli, monkeypatch):
    split, sizes = elmo_hf.ElmoTokenizer._split, []
    monkeypatch.setattr(
        elmo_hf.ElmoTokenizer, "_split", lambda self, x: sizes.append(len(x)) or split(self, x)
    )
    monkeypatch.chdir(text.parent)
    text.write_text("a\n" + "a " * 4_900_000)
    assert "text.txt, line 2: over the limit" in cli(*command, text, status=1).err
    assert sum(sizes) < 300_000


def test_help_does_not_wait_for_torch():
    script = "import sys, elmo_hf_cli; sys.modules['torch'] = None; elmo_hf_cli.main(['--help'])"
    assert b"finetune" in subprocess.run([sys.executable, "-c", script], capture_output=True).stdout


def test_an_encoding_can_be_named(text, language_model_folder, cli):
    text.write_text("ok\nZoë", encoding="cp1252")
    command = ["score", text, "--model", language_model_folder]
    assert "line 2: byte 0xeb" in cli(*command, status=1).err
    assert "Zoë" in cli(*command, "--encoding=cp1252").out


def test_an_absent_device_is_named(text, cli):
    assert "'cuda:99' is not available" in cli("score", text, "--device=cuda:99", status=1).err


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_stopped_embed_leaves_no_output_and_resumes(stop, text, model_folder, cli, monkeypatch):
    monkeypatch.setattr(batching, "WINDOW_WORDS", 1)
    embed, asked, output = parts.embed_window, [], text.with_suffix(".hdf5")

    def stopping_once(model, tokenizer, window, *options):
        asked.append(window)
        if len(asked) == 3:
            raise stop
        return embed(model, tokenizer, window, *options)

    monkeypatch.setattr(parts, "embed_window", stopping_once)
    command = ["embed", text, "--model", model_folder, "--output", output]
    cli(*command, status=1 if isinstance(stop, OSError) else 130)
    assert not output.exists()
    lines = ["Changed", *LINES[1:]]
    text.write_text("\n".join(lines), encoding="utf-8")
    cli(*command)
    assert asked[3:5] == [[["Changed"]], [["Zoë", "😀"]]]
    assert set(text.parent.iterdir()) == {text, output}
    for number, expected in enumerate(elmo_hf.load(model_folder).embed(lines)):
        np.testing.assert_array_equal(read_hdf5(output)[str(number)], expected.vectors)


def test_two_processes_embed_what_one_does(text, model_folder, cli):
    text.write_text("".join(f"line {n} {'word ' * (n % 200)}\n" for n in range(400)))
    command = ["embed", text, "--model", model_folder, "--output"]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    subprocess.run(
        [*launcher, "-m", "elmo_hf_cli", *command, text.with_name("two.hdf5")], check=True
    )
    cli(*command, text.with_name("one.hdf5"))
    np.testing.assert_equal(*(read_hdf5(text.with_name(x)) for x in ("one.hdf5", "two.hdf5")))


def test_a_closed_pipe_ends_a_command_quietly(text, language_model_folder):
    command = [sys.executable, "-m", "elmo_hf", "score", text, "--model", language_model_folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


@pytest.mark.parametrize("command", ["embed", "export", "convert"])
def test_a_failing_disk_gives_a_message_and_no_output(command, text, model_folder, cli):
    resource, out = pytest.importorskip("resource"), text.with_name("out.hdf5")
    cli("export", "bilm-tf", model_folder, source := text.with_name("source"))
    arguments = {
        "embed": [text, "--model", model_folder, "--output"],
        "export": ["bilm-tf", model_folder],
        "convert": [source],
    }
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        error = cli(command, *arguments[command], out, status=1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in error.lower()
    assert not out.exists()


def test_a_flag_may_stand_between_two_arguments(model_folder, tmp_path, cli):
    cli("export", "bilm-tf", model_folder, tmp_path / "theirs")
    cli("convert", tmp_path / "theirs", "--split", "characters", tmp_path / "ours")
    assert (tmp_path / "ours" / "config.json").exists()
