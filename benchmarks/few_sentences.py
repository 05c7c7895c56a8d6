"""Compare the learning curves of `finetune` and `spacy train` on English-EWT, with every default.

Both get the same two files: nine tenths of the drawn sentences, and a tenth for development. With
all sentences, the development file is the treebank's own. Scores are kept in the work folder.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import spacy
from environments import HERE
from spacy.tokens import Doc, DocBin

from elmo_hf import evaluate, finetune, read_labelled
from elmo_hf.tasks.spans import agreement

SIZES = ["50", "100", "300", "1000", "all"]

Sentences = list[tuple[list[str], list[str]]]  # words and labels


def draw(data: Path, size: str, seed: int) -> tuple[Sentences, Sentences]:
    train = list(read_labelled(data / "train.iob2"))
    if size == "all":
        return train, list(read_labelled(data / "dev.iob2"))
    drawn, cut = random.Random(seed).sample(train, int(size)), int(size) // 10
    return drawn[cut:], drawn[:cut]


def ours(train: Sentences, dev: Sentences, test: Sentences, seed: int, folder: Path) -> float:
    finetune(train, dev, folder, seed=seed, allow_unknown_labels=True)
    return evaluate(test, folder, allow_unknown_labels=True)["f1"]


def theirs(train: Sentences, dev: Sentences, test: Sentences, seed: int, folder: Path) -> float:
    """Score the better of spaCy's two saved models, so that a small dev file costs it nothing."""
    vocabulary = spacy.blank("en").vocab
    for name, sentences in ("train", train), ("dev", dev):
        docs = (Doc(vocabulary, words, ents=labels) for words, labels in sentences)
        DocBin(docs=docs).to_disk(folder / f"{name}.spacy")
    paths = ["--paths.train=train.spacy", "--paths.dev=dev.spacy", f"--system.seed={seed}"]
    for command in (
        ["init", "config", "config.cfg", "--lang=en", "--pipeline=ner"],
        ["train", "config.cfg", "--output=.", *paths],
    ):
        program = [sys.executable, "-m", "spacy", *command]
        subprocess.run(program, cwd=folder, check=True, stdout=sys.stderr)
    return max(spacy_f1(folder / name, test) for name in ("model-best", "model-last"))


def spacy_f1(model: Path, test: Sentences) -> float:
    nlp = spacy.load(model)
    docs = nlp.pipe(Doc(nlp.vocab, words) for words, _ in test)
    found = [[f"{x.ent_iob_}-{x.ent_type_}" if x.ent_type else "O" for x in doc] for doc in docs]
    return agreement([labels for _, labels in test], found)["f1"]


TOOLS = {"elmo-hf": ours, "spacy": theirs}


def run(data: Path, tool: str, size: str, seed: int, work: Path) -> float:
    result = work / f"{tool}-{size}-{seed}"
    if not result.exists():
        test = list(read_labelled(data / "test.iob2"))
        with tempfile.TemporaryDirectory() as folder:
            result.write_text(str(TOOLS[tool](*draw(data, size, seed), test, seed, Path(folder))))
    return float(result.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of train.iob2, dev.iob2 and test.iob2")
    parser.add_argument("--sizes", nargs="+", default=SIZES)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=TOOLS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--work", type=Path, default=HERE / ".work" / "few-sentences")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for size in arguments.sizes:
        for tool in arguments.tools:
            runs = [
                100 * run(arguments.data, tool, size, x, arguments.work) for x in arguments.seeds
            ]
            each = ", ".join(f"{score:.1f}" for score in runs)
            print(f"{size} sentences, {tool}: test F1 {mean(runs):.1f} ({each})", flush=True)


if __name__ == "__main__":
    main()
