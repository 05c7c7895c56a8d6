"""The real Hub client against a stand-in server on loopback."""

import base64
import hashlib
import json
import os
import re
import runpy
import socket
import subprocess
import sys
from collections import defaultdict
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import ModelCard, constants
from torch.testing import assert_close

import elmo_hf

from support.docs import ROOT, code_of
from support.models import serving
from support.numpy_elmo import make_options, write_checkpoint

TEXT = "Ada plays in Rome"


class Hub(BaseHTTPRequestHandler):
    """The token "good" may write under me/, and anyone may read."""

    repos = defaultdict(dict)
    commits = defaultdict(int)

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        address = f"http://{self.headers['Host']}"
        if self.path == "/api/validate-yaml":
            return self.reply({})
        if self.headers["Authorization"] != "Bearer good":
            return self.reply({"error": "Invalid credentials"}, 401)
        if self.path == "/api/repos/create":
            request = json.loads(body)
            if request["organization"] not in (None, "me"):
                return self.reply({"error": "Forbidden"}, 403)
            return self.reply({"url": f"{address}/me/{request['name']}"})
        repo, action = re.match(r"/api/models/(me/[^/]+)/(\w+)", self.path).groups()
        if action == "preupload":
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply({"files": [file | mode for file in json.loads(body)["files"]]})
        for file in (x["value"] for x in map(json.loads, body.splitlines()) if x["key"] == "file"):
            self.repos[repo][file["path"]] = base64.b64decode(file["content"])
        self.commits[repo] += 1
        links = {"commitUrl": f"{address}/{repo}/commit/1", "pullRequestUrl": None}
        self.reply({**links, "commitOid": self.commit(repo)})

    def commit(self, repo):
        return f"{self.commits[repo]:040x}"

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if found := re.fullmatch(r"/api/models/(me/[^/]+)(/revision/\w+|/tree/\w+)?", path):
            files = self.repos[found[1]]
            if "/tree/" in path:
                sizes = {name: len(content) for name, content in files.items()}
                return self.reply(
                    [{"type": "file", "path": x, "size": sizes[x], "oid": "0"} for x in files]
                )
            siblings = [{"rfilename": name} for name in files]
            return self.reply({"id": found[1], "sha": self.commit(found[1]), "siblings": siblings})
        found = re.fullmatch(r"/(me/[^/]+)/resolve/\w+/(.+)", path)
        if not found or found[2] not in self.repos[found[1]]:
            return self.reply({}, 404, X_Error_Code="EntryNotFound")
        content = self.repos[found[1]][found[2]]
        tag = hashlib.sha1(content).hexdigest()
        self.reply(content, ETag=f'"{tag}"', X_Repo_Commit=self.commit(found[1]))

    do_HEAD = do_GET


@pytest.fixture(scope="module")
def hub():
    with serving(Hub) as address:
        yield address


def run(hub, home, script, *arguments):
    """In a fresh process with an empty cache. Gives the last line, as JSON."""
    kept = {name: x for name, x in os.environ.items() if not name.startswith("HF_")}
    settings = {"HF_ENDPOINT": hub, "HF_HOME": str(home), "HF_TOKEN": "good"}
    settings |= {"HF_HUB_DISABLE_XET": "1", "DISABLE_SAFETENSORS_CONVERSION": "1"}
    home.mkdir()
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(
        command, env=kept | settings, cwd=home, text=True, input="", capture_output=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Do you wish" not in done.stdout
    return json.loads(done.stdout.splitlines()[-1])


DESCRIBE = f"""
import json, sys
from transformers import AutoModel, AutoModelForTokenClassification, AutoTokenizer, pipeline

def describe(name, **trust):
    inputs = AutoTokenizer.from_pretrained(name, **trust)({TEXT!r}, return_tensors="pt")
    return AutoModel.from_pretrained(name, **trust)(**inputs).last_hidden_state.tolist()

def entities(name, **trust):
    found = pipeline("token-classification", name, ignore_labels=[], **trust)({TEXT!r})
    return [float(word.pop("score")) for word in found], repr(found)
"""
PUSH = """
from transformers import Trainer, TrainingArguments
from elmo_hf_cli import main
import elmo_hf

tagger, source, model = sys.argv[1:]
open("text", "w").write("Ada B-PER\\nplays O\\n\\nit O\\n")
for command in (
    ["convert", source, "convert"],
    ["pretrain", "text", "--from", model, "--output=pretrain"],
    ["finetune", "text", "--dev=text", "--model", model, "--epochs=1", "--output=finetune"],
):
    assert main([*command, "--push-to-hub", f"me/{command[0]}"]) == 0
loaded = elmo_hf.load_tagger(tagger)
loaded.tokenizer.push_to_hub("me/tagger")
loaded.model.push_to_hub("me/tagger")
settings = TrainingArguments("trainer", hub_model_id="me/trainer", use_cpu=True)
Trainer(loaded.model, settings, processing_class=loaded.tokenizer).push_to_hub()
loaded.model.save_pretrained("saved", push_to_hub=True, repo_id="me/saved")
loaded.model.push_to_hub("me/proposed", create_pr=True, tags=["own"])
folders = ["convert", "pretrain", "finetune", tagger, tagger]
print(json.dumps([*map(describe, folders), *entities(tagger)]))
"""
NAMES = [f"me/{name}" for name in ("convert", "pretrain", "finetune", "tagger", "trainer")]
LOAD = f"""
print(json.dumps([*(describe(name, **trust) for name in {NAMES}), *entities("me/tagger", **trust)]))
"""


def test_what_is_pushed_loads_alike_with_the_package_or_without(
    hub, tagger_folder, model_folder, tmp_path
):
    source = write_checkpoint(tmp_path / "source", make_options())
    pushed = run(hub, tmp_path / "push", DESCRIBE + PUSH, tagger_folder, source, model_folder)
    for name in {*NAMES, "me/saved", "me/proposed"} - {"me/trainer"}:  # Trainer writes its own
        text = ModelCard(Hub.repos[name]["README.md"].decode()).text
        assert all(part in text for part in (f'name = "{name}"', "## Origin", "Zettlemoyer"))
        assert not any("/" in path for path in Hub.repos[name])

    absent = "sys.modules['elmo_hf'] = None; trust = {'trust_remote_code': True}"
    *numbers, entities = run(hub, tmp_path / "absent", DESCRIBE + absent + LOAD)
    assert entities == pushed[-1]
    assert_close(numbers, pushed[:-1], atol=1e-6, rtol=0)  # the C kernels round in their own way
    for files in Hub.repos.values():  # with the package, the repository's code must not run
        files.update({name: b"raise SystemExit(1)" for name in files if name.endswith(".py")})
    assert run(hub, tmp_path / "present", DESCRIBE + "import elmo_hf; trust = {}" + LOAD) == pushed


TRAIN = """
import re, sys, elmo_hf
from huggingface_hub import ModelCard
from transformers import DataCollatorForTokenClassification, Trainer, TrainingArguments

tagger = elmo_hf.load_tagger()
model, tokenizer = tagger.model, tagger.tokenizer
rows = [{**tokenizer("Ada left"), "labels": [5, 0]}]
settings = TrainingArguments("out", max_steps=1, push_to_hub=True, hub_model_id="me/trained")
collator = DataCollatorForTokenClassification(tokenizer)
trainer = Trainer(model, settings, collator, rows, rows, tokenizer)
trainer.train()
trainer.evaluate()
trainer.push_to_hub(tags=["own"], dataset_tags="me/data")
model.push_to_hub("me/with-our-card")
tokenizer.push_to_hub("me/with-our-card")
exec(re.search("```python(.*?)```", ModelCard.load("me/with-our-card").text, re.DOTALL)[1])
print("null")
"""


def test_trainer_pushes_its_own_card_and_the_model_a_full_one_whose_snippet_runs(hub, tmp_path):
    run(hub, tmp_path / "home", TRAIN)
    theirs, ours = (
        ModelCard(Hub.repos[name]["README.md"].decode())
        for name in ("me/trained", "me/with-our-card")
    )
    assert ("own" in theirs.data.tags, theirs.data.datasets) == (True, ["me/data"])
    assert "learning_rate" in theirs.text
    assert (ours.data.license, ours.data.language) == ("apache-2.0", "en")
    assert "elmo" in ours.data.tags
    assert all(part in ours.text for part in ("Made from the model english-ner", "Zettlemoyer"))
    assert elmo_hf.BUNDLED_TAGGER not in ours.content


def test_the_tutorial_ends_with_a_shared_tagger(hub, tmp_path):
    run(hub, tmp_path / "home", code_of(ROOT / "docs" / "tutorial.md") + "\nprint('null')")
    assert "model.safetensors" in Hub.repos["me/elmo-drugs"]


def test_the_catalogue_script_publishes_what_it_can(hub, server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "good")
    monkeypatch.setattr(constants, "ENDPOINT", hub)
    monkeypatch.setattr(sys, "argv", ["script", "me", "small", "portuguese"])
    with pytest.raises(SystemExit, match=r"Not published: small$"):
        runpy.run_path(str(ROOT / "scripts" / "publish_catalogue.py"))
    assert "model.safetensors" in Hub.repos["me/elmo-portuguese"]


@pytest.mark.parametrize(
    ("token", "repo", "message"),
    [
        (None, "me/x", "no Hub token"),
        ("bad", "me/x", "token is not valid"),
        ("good", "other/x", "no permission"),
        ("good", "a/b/c", "not a repository name"),
        ("good", "me/offline", "could not reach the Hub"),
    ],
)
def test_a_failed_push_says_why_and_keeps_the_model(
    token, repo, message, hub, tmp_path, cli, monkeypatch
):
    source = write_checkpoint(tmp_path / "source", make_options())
    monkeypatch.setenv("HF_TOKEN", token or "")
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        closed = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setattr(constants, "ENDPOINT", closed if "offline" in repo else hub)
        assert (
            message in cli("convert", source, tmp_path / "out", "--push-to-hub", repo, status=1).err
        )
    assert (tmp_path / "out" / "model.safetensors").exists()
