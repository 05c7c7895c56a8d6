"""Compare the speed of `embed` and `pretrain` in the working tree with that of an earlier commit.

A shared machine's speed drifts, so the two take turns, and each ratio is the median over rounds.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from environments import HERE, serving
from workload import sample_sentences, seeded_model

SENTENCES = {"tiny": 1000, "small": 500, "original": 250}
SINGLE_WORDS, SINGLE_SENTENCES = 20, 5


def install(commit: str | None, folder: Path) -> dict[str, str]:
    """Build a commit with its kernels, and return an environment in which Python finds it first."""
    source = HERE.parent
    if commit:
        source = folder / "source"
        subprocess.run(["git", "clone", "--quiet", HERE.parent, source], check=True)
        subprocess.run(["git", "checkout", "--quiet", commit], cwd=source, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
    subprocess.run([*pip, folder / "site", source], check=True)
    return {**os.environ, "PYTHONPATH": str(folder / "site")}


def race(what: str, words: int, timers: list[Callable[[], float]], rounds: int) -> None:
    """Time the earlier commit and the working tree, each going first in turn, and print both."""
    times: list[list[float]] = [[], []]
    for number in range(rounds):
        for side in number % 2, 1 - number % 2:
            time.sleep(0.1)  # the other's threads spin for a while
            times[side].append(timers[side]())
    before, now = (words / median(side) for side in times)
    low, ratio, high = quantiles([x / y for x, y in zip(*times, strict=True)], method="inclusive")
    ratios = f"{ratio:.2f}x (quartiles {low:.2f} and {high:.2f})"
    print(f"{what:<36}{before:>8,.0f} then, {now:>7,.0f} words/s now: {ratios}", flush=True)


def race_embed(arguments: argparse.Namespace, sides: list[dict[str, str]], folder: Path) -> None:
    sentences = sample_sentences(arguments.text, max(SENTENCES.values()))
    single = [[words] for words in sentences if len(words) == SINGLE_WORDS][:SINGLE_SENTENCES]
    command = [sys.executable, HERE / "peers" / "elmo_hf_timing.py"]
    with ExitStack() as running:
        asks = [running.enter_context(serving(command, side)) for side in sides]
        for size in arguments.sizes:
            # The earlier commit saves it, since a later one opens its files and not the reverse.
            model = str(seeded_model(size, folder / size, env=sides[0]))
            works = {"bulk": [sentences[: SENTENCES[size]]], "one sentence": single}
            for precision in "fp32", "int8":
                for ask in asks:
                    ask([model, precision, [sentences[:20]]])
                for name, calls in works.items():
                    timers = [partial(ask, [model, precision, calls]) for ask in asks]
                    words = sum(len(words) for call in calls for words in call)
                    race(f"{size}, {precision}, {name}", words, timers, arguments.rounds)


def seconds_per_word(text: str, side: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "elmo_hf_cli", "pretrain", Path(text).resolve()]
        command += ["--from=bundled", "--output=run", "--max-minutes=0.4"]
        subprocess.run(command, cwd=folder, env=side, check=True, capture_output=True)
        return 1 / json.loads(Path(folder, "run/pretraining.json").read_text())["words_per_second"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("text", help="one raw sentence a line")
    parser.add_argument("--sizes", nargs="*", choices=SENTENCES, default=list(SENTENCES))
    parser.add_argument("--rounds", type=int, default=12, help="of embed")
    parser.add_argument("--training-rounds", type=int, default=6)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        sides = [install(arguments.commit, folder / "then"), install(None, folder / "now")]
        race_embed(arguments, sides, folder)
        if arguments.training_rounds:  # from a trained model, whose saturated gates can cost time
            timers = [partial(seconds_per_word, arguments.text, side) for side in sides]
            race("pretrain", 1, timers, arguments.training_rounds)


if __name__ == "__main__":
    main()
