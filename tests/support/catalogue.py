"""The catalogue of published models, with every address turned to a server on loopback."""

import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from huggingface_hub import constants

from elmo_hf.conversion import catalogue

from support.models import serving
from support.numpy_elmo import make_options, write_checkpoint


@contextmanager
def serving_the_catalogue(tmp_path, monkeypatch):
    folder = write_checkpoint(tmp_path / "served", make_options())

    class Handler(BaseHTTPRequestHandler):
        requests, limit, says_length = [], None, True

        def do_GET(self):
            if not (file := folder / self.path[1:]).is_file():
                return self.send_error(404)
            self.requests.append(file.name)
            self.send_response(200)
            if self.says_length:
                self.send_header("Content-Length", file.stat().st_size)
            self.end_headers()
            self.wfile.write(file.read_bytes()[: self.limit])

    with serving(Handler) as address:
        text = catalogue.CATALOGUE.read_text(encoding="utf-8")
        text = text.replace("https://s3-us-west-2.amazonaws.com/allennlp/models/elmo", address)
        text = re.sub(
            r"https?://(?!127)\S*?([\w~]+)/$", rf"{address}/\1/", text, flags=re.MULTILINE
        )
        text = re.sub("contributed/pt/wikipedia/(elmo_pt_)?", "", text)
        assert not re.search(r"https?://(?!127)", text)
        (tmp_path / "catalogue.yaml").write_text(text, encoding="utf-8")
        monkeypatch.setattr(catalogue, "CATALOGUE", tmp_path / "catalogue.yaml")
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        Handler.address, Handler.folder = address, folder
        yield Handler
