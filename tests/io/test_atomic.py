"""One run owns its output, and a full disk or a kill loses nothing."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import elmo_hf
from elmo_hf.jobs.embedding import writers
from elmo_hf.runtime import batching

HOLDER = """
import runpy, sys, pathlib
atomic = runpy.run_path(sys.argv[1])
with atomic["owning"](pathlib.Path(sys.argv[2])) as scratch:
    (scratch / "half").write_text("written")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def commands(tmp_path, model_folder, language_model_folder):
    (data := tmp_path / "data.txt").write_text("Ada B-PER\nran O\n\nEve B-PER\nsat O\n\n" * 2)
    return {
        "embed": ["embed", data, "--model", model_folder, "--output"],
        "finetune": ["finetune", data, "--model", model_folder, "--epochs=1", "--output"],
        "pretrain": ["pretrain", data, "--from", language_model_folder, "--output"],
        "export": ["export", "bilm-tf", model_folder],
    }


@pytest.mark.parametrize("name", ["embed", "finetune", "pretrain", "export"])
def test_a_second_run_is_refused_and_a_killed_one_leaves_nothing(name, commands, tmp_path, cli):
    output = tmp_path / "out.npz"
    if name.endswith(("tune", "train")):
        output.mkdir()
    holder = [sys.executable, "-c", HOLDER, elmo_hf.io.atomic.__file__, output]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        assert "another run is writing" in cli(*commands[name], output, status=1).err
        assert list(tmp_path.rglob("half"))
        first.kill()
    cli(*commands[name], output)
    assert not list(tmp_path.rglob(".*"))


def test_an_empty_folder_is_filled_and_not_replaced(model_folder, tmp_path, cli, monkeypatch):
    for name, command in [("a", ["export", "bilm-tf", model_folder]), ("b", ["convert", "../a"])]:
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        inode = Path().stat().st_ino
        cli(*command, ".")
        assert (tmp_path / name).stat().st_ino == inode
        assert list(Path().glob("*.json"))
        assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize(("name", "advice"), [("finetune", "--resume"), ("embed", "again")])
def test_a_full_disk_names_the_output_and_the_way_on(
    name, advice, commands, tmp_path, cli, monkeypatch
):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # or a late import leaves a cut .pyc
    resource, output = pytest.importorskip("resource"), tmp_path / "out.safetensors"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2500, limits[1]))
    try:
        error = cli(*commands[name], output, status=1).err
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert f"{output}: {os.strerror(errno.EFBIG)}" in error
    assert advice in error
    cli(*commands[name], output, *["--resume"] * (name == "finetune"))


def test_a_failed_join_keeps_every_part(commands, tmp_path, cli, monkeypatch):
    def failing(path, embeddings):
        list(embeddings)
        raise OSError(errno.ENOSPC, "translated, in any language")

    monkeypatch.setattr(batching, "WINDOW_WORDS", 4)
    with monkeypatch.context() as patch:
        patch.setitem(writers.WRITERS, ".npz", failing)
        assert "Make room" in cli(*commands["embed"], tmp_path / "out.npz", status=1).err
    monkeypatch.delattr("elmo_hf.jobs.embedding.parts.embed_window")
    cli(*commands["embed"], tmp_path / "out.npz")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.txt", "out.npz"]


def test_the_limit_of_safetensors_is_met_before_the_work(commands, tmp_path, cli, monkeypatch):
    cli(*commands["embed"], output := tmp_path / "out.safetensors")
    size = int.from_bytes(output.read_bytes()[:8], "little")
    monkeypatch.setattr(writers, "SAFETENSORS_HEADER_BYTES", size - 1)
    monkeypatch.delattr("elmo_hf.jobs.embedding.parts.embed_window")
    assert "room for 11 of these: use .hdf5" in cli(*commands["embed"], output, status=1).err
