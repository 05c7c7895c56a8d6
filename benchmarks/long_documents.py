"""Measure the time and peak memory of coreference and roles as a text grows tenfold, on Linux."""

import argparse
import json
import re
import tempfile
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from workload import cost

import elmo_hf

Record = dict[str, list]

PREDICTED_WORDS = [9_900, 99_000]  # near the limit for a document
TRAINED_WORDS = [9_900, 99_000]
LABELLED_WORDS = [2_000, 20_000]
ROLE_SENTENCES = 400  # enough for a labeller to find about as many predicates as a good one


def one_document(documents: list[Record], words: int) -> Record:
    """Join documents, up to the last sentence that fits in so many words."""
    sentences, clusters, length = [], [], 0
    for document in documents:
        start = length
        clusters += [[[start + a, start + b] for a, b in x] for x in document["clusters"]]
        for sentence in document["sentences"]:
            if length + len(sentence) > words:
                kept = [[span for span in x if span[1] < length] for x in clusters]
                return {"sentences": sentences, "clusters": list(filter(None, kept))}
            sentences.append(sentence)
            length += len(sentence)
    raise ValueError(f"the documents have fewer than {words:,} words")


def report(what: str, folder: Path, *command: str) -> None:
    seconds, peak = cost(command, folder)
    print(f"{command[0]}, {what}: {seconds:.1f} s, {peak / 1e6:,.0f} MB", flush=True)


def resolving(data: Path, folder: Path) -> None:
    documents = litbank(data)
    short = [one_document(documents, 300)]
    elmo_hf.finetune(short, short, folder / "resolver", task="coreference", epochs=1)
    for words in PREDICTED_WORDS:
        lines = map(" ".join, one_document(documents, words)["sentences"])
        (folder / "novel.txt").write_text("\n".join(lines), encoding="utf-8")
        options = ["--pretokenized", "--model=resolver", "--output=out.jsonl"]
        report(f"{words:,} words", folder, "coreference", "novel.txt", *options)


def training(data: Path, folder: Path) -> None:
    documents = litbank(data)
    (folder / "dev.jsonl").write_text(json.dumps(documents[-1]) + "\n")
    for words in TRAINED_WORDS:
        (folder / "train.jsonl").write_text(json.dumps(one_document(documents, words)) + "\n")
        options = ["--dev=dev.jsonl", "--task=coreference", "--epochs=1", f"--output={words}"]
        report(f"one document of {words:,} words", folder, "finetune", "train.jsonl", *options)


def labelling(data: Path, folder: Path) -> None:
    records = elmo_hf.read(data / "roles" / "dev.conll.xz", task="roles").records
    train = records[:ROLE_SENTENCES]
    elmo_hf.finetune(train, train[:20], folder / "labeller", task="roles", epochs=4)
    for count in LABELLED_WORDS:
        for what, text, options in texts_for_roles(records, count):
            (folder / "text.txt").write_text(text, encoding="utf-8")
            command = ["roles", "text.txt", "--model=labeller", "--output=out.txt", *options]
            report(f"{count:,} words {what}", folder, *command)


def texts_for_roles(records: list[Record], count: int) -> Iterator[tuple[str, str, list[str]]]:
    words = [word for record in records for word in record["words"]]
    yield "of prose", " ".join(islice(cycle(words), count)), []
    bare = " ".join(islice(cycle(x for x in words if re.fullmatch(r"\w+", x)), count))
    yield "without punctuation", bare, []
    yield "as one sentence", bare, ["--lines"]


def litbank(data: Path) -> list[Record]:
    path = data / "coreference" / "litbank" / "train.conll.gz"
    return elmo_hf.read(path, task="coreference").records


def main() -> None:
    parts = {"resolving": resolving, "training": training, "labelling": labelling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with coreference/litbank/ and roles/")
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            parts[name](arguments.data, Path(folder))


if __name__ == "__main__":
    main()
