"""Peak memory of `elmo-hf embed` as the input grows, for each output format. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from elmo_hf import BUNDLED_MODEL
from elmo_hf.files.text import read_lines


def peak_megabytes(command: list[str]) -> float:
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="its lines are repeated as often as needed")
    parser.add_argument("--model", default=BUNDLED_MODEL)
    parser.add_argument("--lines", type=int, nargs="+", default=[5_000, 50_000])
    parser.add_argument("--formats", nargs="+", default=["hdf5", "safetensors", "npz", "jsonl"])
    arguments = parser.parse_args()
    for count in arguments.lines:
        for extension in arguments.formats:
            with tempfile.TemporaryDirectory() as folder:
                lines = islice(cycle(read_lines(arguments.text)), count)
                Path(folder, "text").write_text("\n".join(lines), encoding="utf-8")
                command = [sys.executable, "-m", "elmo_hf_cli", "embed", f"{folder}/text"]
                command += [f"--model={arguments.model}", f"--output={folder}/out.{extension}"]
                peak = peak_megabytes([*command, "--layers=top"])
            print(f"{count:>9,} lines to .{extension}: {peak:,.0f} MiB")


if __name__ == "__main__":
    main()
