"""Measure the time and peak memory of `elmo-hf embed` as a file or a line grows, on Linux."""

import argparse
import tempfile
from itertools import cycle, islice
from pathlib import Path

from workload import cost, seeded_model

from elmo_hf import BUNDLED_MODEL
from elmo_hf.io.text import read_lines


def measure(what: str, text: str, model: Path, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_text(text, encoding="utf-8")
        command = ["embed", "text", "--pretokenized", f"--model={model}", "--output=out.hdf5"]
        seconds, peak = cost([*command, *options], Path(folder))
    weights = (model / "model.safetensors").stat().st_size
    above = (peak - weights) / 1e6
    print(f"{what}: {seconds:.1f} s, the weights + {above:,.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to the command.")
    parser.add_argument("text", help="its lines are repeated as often as needed")
    parser.add_argument("--size", choices=["bundled", "small", "original"], default="bundled")
    parser.add_argument("--lines", type=int, nargs="*", default=[10_000, 100_000])
    parser.add_argument("--words", type=int, nargs="*", default=[1_000, 10_000], help="in one line")
    parser.add_argument("--residues", type=int, nargs="*", default=[], help="in one protein")
    arguments, options = parser.parse_known_args()
    lines = list(islice(read_lines(arguments.text), max([0, *arguments.lines, *arguments.words])))
    with tempfile.TemporaryDirectory() as folder:
        bundled = arguments.size == "bundled"
        model = Path(BUNDLED_MODEL) if bundled else seeded_model(arguments.size, Path(folder))
        measure("one word", "word", model, options)
        for count in arguments.lines:
            measure(f"{count:,} lines", "\n".join(islice(cycle(lines), count)), model, options)
        for count in arguments.words:
            words = islice(cycle(" ".join(lines).split()), count)
            measure(f"a line of {count:,} words", " ".join(words), model, options)
        for count in arguments.residues:
            fasta = ">protein\n" + "".join(islice(cycle("ACDEFGHIKLMNPQRSTVWY"), count))
            measure(f"a protein of {count:,} residues", fasta, model, options)


if __name__ == "__main__":
    main()
