"""Downloads and the catalogue, against a server of our own."""

import hashlib
import json
import re
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import ModelCard, constants
from transformers import AutoModel

import elmo_hf
from elmo_hf.conversion import catalogue

from support.numpy_elmo import make_options
from support.original_formats import write_allennlp


def cached(tmp_path):
    return sorted(
        x.name
        for x in tmp_path.glob("cache/**/*")
        if x.is_file() and x.suffix != ".lock" and x.name != ".lock"
    )


def test_a_name_is_downloaded_and_converted_once(server, tmp_path, cli, capsys):
    [first] = elmo_hf.load("portuguese").embed(["a b"])
    assert "weights.hdf5: 100%" in capsys.readouterr().err
    folder = elmo_hf.download("portuguese")
    assert AutoModel.from_pretrained(folder).config.hidden_size == first.vectors.shape[2]
    cli("compare", "a", "a b", "b a", "--model=portuguese")
    rows = [(["a", "b"], ["B-X", "O"])]
    elmo_hf.finetune(rows, rows, "tagger", model="portuguese", epochs=12)
    assert ModelCard.load(tmp_path / "tagger" / "README.md").data.language == "pt"
    assert elmo_hf.verify("portuguese").passed
    assert server.requests == ["options.json", "weights.hdf5"]


def test_a_local_folder_wins_and_an_unknown_name_is_refused(server, model_folder):
    shutil.copytree(model_folder, "portuguese")
    assert elmo_hf.load("portuguese").model.name_or_path == str(elmo_hf.download("portuguese"))
    assert not server.requests
    with pytest.raises(ValueError, match="not a published model: `elmo-hf list`"):
        elmo_hf.download("klingon")


ASK = """
import pathlib, elmo_hf
from elmo_hf.conversion import catalogue
catalogue.CATALOGUE = pathlib.Path("catalogue.yaml")
print("ready", flush=True), input()
elmo_hf.load("portuguese").embed(["a"])
"""


def test_two_processes_may_ask_at_once(server, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "cache"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with (
        subprocess.Popen([sys.executable, "-c", ASK], **pipes) as a,
        subprocess.Popen([sys.executable, "-c", ASK], **pipes) as b,
    ):
        assert a.stdout.readline() == b.stdout.readline()
        a.stdin.write(b"\n"), b.stdin.write(b"\n")
    assert (a.returncode, b.returncode) == (0, 0)
    assert server.requests == ["options.json", "weights.hdf5"]


@pytest.mark.parametrize("offline", [False, True])
def test_out_of_reach_it_says_what_to_fetch_and_that_works(offline, server, monkeypatch, cli):
    shutil.move(server.folder, "fetched")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    with pytest.raises(OSError, match="`elmo-hf convert FOLDER portuguese`") as error:
        elmo_hf.load("portuguese")
    assert str(error.value).endswith(f"/options.json\n  {server.address}/weights.hdf5")
    cli("convert", "fetched", "portuguese")
    assert elmo_hf.load("portuguese").embed(["a"])


@pytest.mark.parametrize("fault", ["cut", "cut without a length", "a web page", "noise"])
def test_a_cut_or_wrong_download_is_not_kept(fault, server, tmp_path):
    right = (file := server.folder / "weights.hdf5").read_bytes()
    file.write_bytes(
        {"a web page": b"<html>Sign in</html>", "noise": right[::-1]}.get(fault, right)
    )
    server.limit, server.says_length = 5000 if "cut" in fault else None, "without" not in fault
    with pytest.raises((OSError, ValueError), match=r"weights\.hdf5"):
        elmo_hf.download("portuguese")
    assert set(cached(tmp_path)) <= {"options.json"}
    server.limit = None
    file.write_bytes(right)
    assert elmo_hf.load("portuguese").embed(["a"])


def test_a_whole_download_that_fails_to_convert_is_kept(server, tmp_path):
    (server.folder / "options.json").write_text(json.dumps(make_options({"use_peepholes": True})))
    for _ in range(2):
        with pytest.raises(ValueError, match=r"use_peepholes.*The download is kept in .*cache"):
            elmo_hf.download("portuguese")
    assert server.requests == cached(tmp_path) == ["options.json", "weights.hdf5"]


def test_a_whole_archive_that_fails_to_convert_is_kept(server, tmp_path, cli):
    source, _ = write_allennlp(tmp_path / "tagger", encoder={"type": "gru"})
    shutil.make_archive(server.folder / "model", "gztar", source)
    command = ["convert", f"{server.address}/model.tar.gz", "out"]
    assert "The download is kept" in cli(*command, status=1).err
    cli(*command, "--bilm-only")
    assert server.requests == ["model.tar.gz"]


def test_copies_are_tried_until_one_has_the_checksums(server, tmp_path):
    shutil.make_archive(tmp_path / "right", "zip", server.folder)
    text = catalogue.CATALOGUE.read_text(encoding="utf-8")
    for name in "weights.hdf5", "options.json":
        digest = hashlib.md5((server.folder / name).read_bytes()).hexdigest()
        text = re.sub(f"{name}: md5:.*", f"{name}: md5:{digest}", text)
    catalogue.CATALOGUE.write_text(
        text.replace(f"address: {server.address}/~", "address: " + f"{server.address}/dead"),
        encoding="utf-8",
    )
    with (server.folder / "options.json").open("a") as file:
        file.write(" ")
    shutil.make_archive(
        server.folder / "files" / "seqvec", "zip", shutil.copytree(server.folder, "x")
    )
    with pytest.raises(OSError, match=r"404.*no options\.json with the checksum.*404"):
        elmo_hf.download("seqvec")
    assert not cached(tmp_path)
    (server.folder / "~deepppi").mkdir()
    shutil.move("right.zip", server.folder / "~deepppi" / "seqvec.zip")
    assert elmo_hf.load("seqvec").embed(["MKV"])[0].words == ["M", "K", "V"]


def test_converting_a_release_equals_converting_its_files(server, tmp_path, cli):
    cli("convert", "portuguese")
    cli("convert", "portuguese", "again")
    assert server.requests == cached(tmp_path) == ["options.json", "weights.hdf5"]
    cli("convert", server.folder, "local")
    folders = ["local", "again", "elmo-portuguese"]
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in folders}) == 1
    card = ModelCard.load(tmp_path / "again" / "README.md")
    assert card.data.language == "pt"
    assert "Allen Institute" in card.text


def test_an_archive_or_a_pair_of_files_converts_from_its_address(server, tmp_path, cli):
    shutil.move(shutil.make_archive("nlpl", "zip", server.folder), server.folder)
    cli("convert", f"{server.address}/nlpl.zip", "a")
    cli(
        "convert",
        f"{server.address}/weights.hdf5",
        "b",
        "--options",
        f"{server.address}/options.json",
    )
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in "ab"}) == 1
    assert "404" in cli("convert", "small", "c", status=1).err


def test_every_release_has_its_origin(cli):
    listed = json.loads(cli("list", "--json").out)
    assert len({tuple(release["urls"]) for release in listed}) == len(listed) > 50
    assert all(x["publisher"] and x["license"] and x["terms"] and x["citation"] for x in listed)
    assert "original-5.5b" in cli("list").out


def test_a_copy_may_be_an_unpacked_archive(server, tmp_path):
    source, _ = write_allennlp(server.folder / "main", type="another model")
    elmo_hf.load("bidaf")
    assert server.requests == ["config.json", "weights.th", "tokens.txt"]
    [vocabulary] = tmp_path.glob("cache/**/vocabulary/tokens.txt")
    assert vocabulary.read_text() == (source / "vocabulary" / "tokens.txt").read_text()
    assert "a copy, at" in ModelCard.load(elmo_hf.download("bidaf") / "README.md").text
