"""This script installs a standalone folder without torch, and measures it beside the package.

It prints the installed size, the time to the first result, the speed, and how many lines differ.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import venv
from itertools import islice
from pathlib import Path
from statistics import median

import elmo_hf
from elmo_hf.io.text import read_lines
from elmo_hf.runtime.loading import load_config
from elmo_hf_settings.tasks import TASKS

STARTS, TOLERANCE = 5, 1e-3


def install(folder: Path, environment: Path) -> Path:
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
    subprocess.run([*pip, "--no-deps", "-r", folder / "requirements.txt"], check=True)
    return python


def megabytes(folder: Path) -> float:
    return sum(x.stat().st_size for x in folder.rglob("*") if x.is_file()) / 1e6


def run(command: list[Path], lines: list[str]) -> tuple[float, list[dict]]:
    """Return the seconds from the start of the process to its end, and its rows."""
    started = time.perf_counter()
    printed = subprocess.check_output(command, input="\n".join([*lines, ""]).encode())
    return time.perf_counter() - started, [json.loads(row) for row in printed.splitlines()]


def agree(found: object, expected: object) -> bool:
    if isinstance(found, dict) and isinstance(expected, dict):
        return all(agree(value, expected[key]) for key, value in found.items())
    if isinstance(found, list) and isinstance(expected, list):
        return len(found) == len(expected) and all(map(agree, found, expected))
    if isinstance(found, float) and isinstance(expected, float):
        return abs(found - expected) < TOLERANCE
    return found == expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a text a line")
    parser.add_argument("models", nargs="*", default=[elmo_hf.BUNDLED_TAGGER], help="folders")
    parser.add_argument("--lines", type=int, default=1000)
    arguments = parser.parse_args()
    lines = list(islice(read_lines(arguments.text), arguments.lines))

    print("| Model | Folder, MB | Packages, MB | First result, s | ms a line | Lines that differ |")
    for model in arguments.models:
        with tempfile.TemporaryDirectory() as scratch:
            folder, environment = Path(scratch, "model"), Path(scratch, "environment")
            elmo_hf.export(model, folder, "standalone")
            command = [install(folder, environment), folder / "run.py"]
            first = median(run(command, lines[:1])[0] for _ in range(STARTS))
            seconds, rows = run(command, lines)
            sizes = f"{megabytes(folder):.0f} | {megabytes(environment / 'lib'):.0f}"
        task = TASKS[load_config(model).task]
        expected = [x.to_dict() for x in getattr(elmo_hf, task.loader)(model).predict(lines)]
        differing = sum(not agree(*pair) for pair in zip(rows, expected, strict=True))
        times = f"{first:.2f} | {1000 * (seconds - first) / (len(lines) - 1):.1f}"
        print(f"| {task.noun} | {sizes} | {times} | {differing} of {len(lines):,} |")


if __name__ == "__main__":
    main()
