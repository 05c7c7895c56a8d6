"""Downloads and the catalogue, against a server of our own."""

import json
import shutil
from http.server import BaseHTTPRequestHandler
from zlib import crc32

import pytest
from helpers import serving
from huggingface_hub import ModelCard, constants
from numpy_elmo import make_options, write_checkpoint

from elmo_hf.conversion import catalogue


@pytest.fixture
def server(tmp_path, monkeypatch):
    folder = write_checkpoint(tmp_path / "served", make_options())

    class Handler(BaseHTTPRequestHandler):
        requests, limit = [], None

        def do_GET(self):
            if not (file := folder / self.path[1:]).is_file():
                return self.send_error(404)
            content = file.read_bytes()
            version = f'"{crc32(content)}"'
            start = int(self.headers["Range"][6:-1]) if self.headers["If-Range"] == version else 0
            self.requests.append((file.name, start))
            self.send_response(206 if start else 200)
            self.send_header("ETag", version)
            self.send_header("Content-Length", len(content) - start)
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
            self.end_headers()
            self.wfile.write(content[start : self.limit])

    with serving(Handler) as address:
        text = catalogue.CATALOGUE.read_text(encoding="utf-8")
        text = text.replace("https://s3-us-west-2.amazonaws.com/allennlp/models/elmo", address)
        text = text.replace("contributed/pt/elmo_pt_", "")
        (tmp_path / "catalogue.yaml").write_text(text, encoding="utf-8")
        monkeypatch.setattr(catalogue, "CATALOGUE", tmp_path / "catalogue.yaml")
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        Handler.address, Handler.folder = address, folder
        yield Handler


@pytest.mark.parametrize("changes", [False, True])
def test_a_release_resumes_and_is_then_cached(changes, server, tmp_path, cli):
    server.limit = 5000
    error = cli("convert", "portuguese", status=1).err
    assert f"by hand into a folder, and convert that folder:\n  {server.address}/options" in error
    server.limit = None
    if changes:
        with (server.folder / "weights.hdf5").open("ab") as file:
            file.write(b"\0")
    assert "weights.hdf5: 100%" in cli("convert", "portuguese").err
    cli("convert", "portuguese", "again")
    assert [start for _, start in server.requests] == [0, 0, 5000, 0 if changes else 5000]
    assert list((tmp_path / "cache").rglob("weights.hdf5"))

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
    assert "HTTP 404" in cli("convert", "small", "c", status=1).err


def test_every_release_has_its_origin(cli):
    listed = json.loads(cli("list", "--json").out)
    assert len({tuple(release["urls"]) for release in listed}) == len(listed) > 50
    assert all(x["publisher"] and x["license"] and x["terms"] and x["citation"] for x in listed)
    assert "original-5.5b" in cli("list").out
