"""Pretrain on real proteins, and learn their secondary structure, with FLIP's split of them."""

import argparse
import math
from collections import Counter, defaultdict
from pathlib import Path

import elmo_hf

Protein = tuple[str, str]  # its residues, and a label for each


def read_splits(folder: Path) -> dict[str, list[Protein]]:
    """Read FLIP's two files, in which each header has one line below it."""
    residues = (folder / "sequences.fasta").read_text().splitlines()
    by_header = dict(zip(residues[::2], residues[1::2], strict=True))
    lines = (folder / "sampled.fasta").read_text().splitlines()
    splits = defaultdict(list)
    for header, labels in zip(lines[::2], lines[1::2], strict=True):
        name, split, validation = header.split()
        key = "dev" if validation == "VALIDATION=True" else split.removeprefix("SET=")
        splits[key].append((by_header[name], labels))
    return splits


def write_fasta(proteins: list[Protein], path: Path) -> Path:
    path.write_text("".join(f">{n}\n{x}\n{y}\n" for n, (x, y) in enumerate(proteins)))
    return path


def unigram_perplexity(train: list[Protein], test: list[Protein]) -> float:
    """Predict each residue, and a protein's end, by how common it is."""
    counts = Counter("".join(f"{residues}$" for residues, _ in train))
    symbols = "".join(f"{residues}$" for residues, _ in test)
    total = counts.total() + len(counts)
    return math.exp(-sum(math.log((counts[x] + 1) / total) for x in symbols) / len(symbols))


def accuracy_without_context(train: list[Protein], test: list[Protein]) -> float:
    """Give each residue the label that its amino acid has most often."""
    counts = Counter(pair for protein in train for pair in zip(*protein, strict=True))
    best = {residue: label for (residue, label), _ in reversed(counts.most_common())}
    right = [best.get(x) == y for protein in test for x, y in zip(*protein, strict=True)]
    return sum(right) / len(right)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", type=Path, help="splits/secondary_structure/splits.zip, unpacked")
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--pretraining", type=int, default=2000, help="proteins")
    parser.add_argument("--labelled", type=int, default=300, help="proteins")
    arguments = parser.parse_args()
    splits, output = read_splits(arguments.splits), arguments.output
    output.mkdir()
    unlabelled, labelled = (
        splits["train"][:n] for n in (arguments.pretraining, arguments.labelled)
    )
    corpus, train = (
        write_fasta(unlabelled, output / "corpus.fa"),
        write_fasta(labelled, output / "train.fa"),
    )
    dev = write_fasta(splits["dev"][:50], output / "dev.fa")
    test = write_fasta(splits["test"], output / "test.fa")

    record = elmo_hf.pretrain(corpus, output / "elmo")
    perplexity = elmo_hf.score(test, output / "elmo").perplexity
    print(f"pretrained on {record['words']:,} residues: test perplexity {perplexity:.2f}")
    print(f"by the frequencies of residues: {unigram_perplexity(unlabelled, splits['test']):.2f}")
    elmo_hf.finetune(train, dev, output / "tagger", model=output / "elmo", epochs=5)
    accuracy = elmo_hf.evaluate(test, output / "tagger")["f1"]  # of plain labels, F1 is accuracy
    print(f"{len(splits['test'])} test proteins: accuracy {accuracy:.1%}")
    print(f"without context: {accuracy_without_context(labelled, splits['test']):.1%}")


if __name__ == "__main__":
    main()
