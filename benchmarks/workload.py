"""The benchmarks share these seeded models, readers of real text and measure of a command."""

import gzip
import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from environments import HERE

from elmo_hf import ElmoTokenizer
from elmo_hf.io.text import read_lines
from elmo_hf.jobs.pretraining.corpus import as_lines
from elmo_hf.jobs.pretraining.sizes import SIZES

# A child's peak starts at its parent's, so a small process stands between this one and the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def cost(arguments: Sequence[str], folder: Path) -> tuple[float, int]:
    """Return the seconds and the peak bytes of one `elmo-hf` command, with its imports."""
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "elmo_hf_cli", *arguments]
    began = time.perf_counter()
    kibibytes = int(subprocess.check_output(command, cwd=folder).split()[-1])
    return time.perf_counter() - began, 1024 * kibibytes


def read_sentences(paths: list[str]) -> Iterator[str]:
    """Read the sentences of some files as `pretrain` does."""
    return as_lines(line for path in paths for line in read_lines(path))


def seeded_model(size: str, folder: Path, env: dict[str, str] | None = None) -> Path:
    """Save an untrained model, by the elmo-hf that `env` finds. Training does not change speed."""
    config = json.dumps(SIZES[size].architecture)
    command = [sys.executable, HERE / "peers" / "save_seeded.py", config, folder]
    subprocess.run(command, env=env, check=True, capture_output=True)
    return folder


def sample_sentences(path: str, count: int) -> list[list[str]]:
    """Take sentences from all through a file, since neighbours would share unusually many words."""
    lines = list(read_sentences([path]))
    return list(map(ElmoTokenizer().tokenize, lines[:: max(1, len(lines) // count)][:count]))


def squad_rows(path: Path) -> Iterator[dict[str, object]]:
    for article in json.loads(gzip.decompress(path.read_bytes()))["data"]:
        for paragraph in article["paragraphs"]:
            for asked in paragraph["qas"]:
                answers = {x: [y[x] for y in asked["answers"]] for x in ("text", "answer_start")}
                row = {"id": asked["id"], "question": asked["question"], "answers": answers}
                yield {**row, "context": paragraph["context"]}
