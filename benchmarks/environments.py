"""Run the original tools, each in an environment of its own that is built on first use."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
INSTALLS = {
    "bilm-tf": [["tensorflow==1.15.5", "protobuf<3.21", "h5py<3"], ["--no-deps", "bilm"]],
    "allennlp": [
        [
            "--prefer-binary",
            "allennlp==2.10.1",
            "numpy<1.24",
            "pydantic<1.9",
            "typing_extensions<4.6",
        ]
    ],
}


def add_interpreters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--python37", default="python3.7", help="builds bilm-tf's environment")
    parser.add_argument("--python38", default="python3.8", help="builds AllenNLP's environment")


def run_peer(tool: str, arguments: argparse.Namespace, script: str, *options: object) -> str:
    """Run a script in `peers/`, and return the last line that it prints."""
    done = subprocess.run(
        _command(tool, arguments, script, options), capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{script} failed:\n{done.stderr[-3000:]}")
    return done.stdout.rstrip().rpartition("\n")[2]


def serving_peer(
    tool: str, arguments: argparse.Namespace, script: str, *options: object
) -> AbstractContextManager[Callable[[Any], Any]]:
    return serving(_command(tool, arguments, script, options))


@contextmanager
def serving(command: list, env: dict[str, str] | None = None) -> Iterator[Callable[[Any], Any]]:
    """Start a script in `peers/` that answers each line of JSON with another."""
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=errors, text=True, env=env
        ) as peer,
    ):

        def ask(question: Any) -> Any:
            print(json.dumps(question), file=peer.stdin, flush=True)
            if answer := peer.stdout.readline():
                return json.loads(answer)
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read()[-3000:]}")

        yield ask


def _command(tool: str, arguments: argparse.Namespace, script: str, options: tuple) -> list:
    folder = HERE / ".work" / tool
    python = folder / "bin" / "python"
    if not (folder / "ready").exists():
        base = arguments.python37 if tool == "bilm-tf" else arguments.python38
        subprocess.run([base, "-m", "venv", folder], check=True)
        for packages in [["--upgrade", "pip"], *INSTALLS[tool]]:
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        (folder / "ready").touch()
    return [python, "-X", "utf8", HERE / "peers" / script, *map(str, options)]
