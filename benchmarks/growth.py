"""Measure time and peak memory as a collection or one text grows tenfold, on Linux."""

import argparse
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

from workload import cost

from elmo_hf import finetune
from elmo_hf.io.text import read_lines

RECORDS, WORDS = 3000, 2000  # of the smaller collection, and of the shorter text
COMMANDS = {
    "tag": ["--output=out.jsonl"],
    "classify": ["--model=classifier", "--output=out.jsonl"],
    "embed": ["--pooling=mean", "--layers=top", "--output=out.hdf5"],
    "score": ["--output=out.jsonl"],
}


def write_records(path: Path, texts: list[str]) -> None:
    rows = ({"id": f"text-{n}", "text": x, "label": "ab"[n % 2]} for n, x in enumerate(texts))
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def report(what: str, folder: Path, *command: str) -> None:
    seconds, peak = cost(command, folder)
    print(f"{command[0]}, {what}: {seconds:.1f} s, {peak / 1e6:,.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="one raw sentence a line")
    lines = list(islice(read_lines(parser.parse_args().text), 10 * RECORDS))
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_records(data := folder / "data.jsonl", lines[:50])
        finetune(data, None, folder / "classifier", task="classification", epochs=1)
        for count in RECORDS, 10 * RECORDS:
            write_records(data, list(islice(cycle(lines), count)))
            for name, options in COMMANDS.items():
                report(f"{count:,} records", folder, name, data.name, *options)
        for count in WORDS, 10 * WORDS:
            long = " ".join(islice(cycle(" ".join(lines).split()), count))
            write_records(data, [long, *lines[:99]])
            what, task = f"a text of {count:,} words among 99 short ones", "--task=classification"
            report(what, folder, "finetune", data.name, task, "--epochs=1", f"--output={count}")
            report(what, folder, "classify", data.name, *COMMANDS["classify"])
            report(what, folder, "usages", "the", data.name, f"--output=uses-{count}")


if __name__ == "__main__":
    main()
