"""Two parallel files have a text on each line of one, and its labels on that line of the other.

Their names differ in one part, as in `train_text.txt` and `train_labels.txt`, or `seq.in` and
`seq.out`. With `--input-format parallel`, any two files may be given in that order.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from pathlib import Path

from elmo_hf.io.files import File
from elmo_hf.io.records import SAMPLE, Notes, Place

TEXT_PARTS = ["text", "texts", "sentences", "sents", "words", "tokens", "sequences", "in", "src"]
LABEL_PARTS = ["labels", "label", "tags", "out", "tgt"]
CLASSES_OF_SEQ_IN = "label"  # ATIS and SNIPS keep each sentence's class in a third file
_NOT_LINES = {".csv", ".tsv", ".json", ".jsonl", ".parquet", ".conll", ".conllu", ".iob", ".bio"}


def labels_of(texts: Path) -> Path | None:
    return _partner(texts, TEXT_PARTS, LABEL_PARTS)


def texts_of(labels: Path) -> Path | None:
    if labels.name == CLASSES_OF_SEQ_IN and labels.with_name("seq.in").is_file():
        return labels.with_name("seq.in")
    return _partner(labels, LABEL_PARTS, TEXT_PARTS)


def is_one_of_a_pair(file: Path) -> bool:
    return bool(labels_of(file) or texts_of(file))


def read_lines(
    texts: File, labels_path: Path | None, notes: Notes
) -> Iterator[tuple[Place, str, str]]:
    """Yield the text and the labels of each line that is not blank in both files."""
    labels_path = texts.partner or labels_path
    if labels_path is None:
        raise ValueError(
            f"{texts.name} has no file of labels beside it: give that after it, or name the two as "
            "train_text.txt and train_labels.txt"
        )
    labels = File(labels_path, texts.wanted, texts.reading)
    notes.choose(f"texts from {texts.path.name}, labels from {labels_path.name}")
    pairs = zip_longest(texts.whole_lines(), labels.whole_lines())
    for number, (text, label) in enumerate(pairs, start=1):
        if not f"{text or ''}{label or ''}".strip():
            continue
        if text is None or label is None:
            longer, shorter = (texts, labels) if text else (labels, texts)
            cause = f"{shorter.name} has no such line, and the two must match line for line"
            raise longer.place(number).error(cause)
        yield texts.place(number), text.strip(), label.strip()


def _partner(file: Path, parts: Sequence[str], replacements: Sequence[str]) -> Path | None:
    if _NOT_LINES & {*file.suffixes}:
        return None
    for part in re.finditer(r"[a-z]+", file.name):
        for replacement in replacements if part[0] in parts else ():
            name = file.name[: part.start()] + replacement + file.name[part.end() :]
            other = file.with_name(name)
            if other.is_file() and not _is_a_namesake(file, other):
                return other
    return None


def _is_a_namesake(file: Path, other: Path) -> bool:
    """Say whether one is a CoNLL file, with columns and with blank lines that the other lacks."""
    if not file.is_file():  # a pipe can be read only once
        return False
    first, second = _cells_in_each_line(file), _cells_in_each_line(other)
    return _blanks(first) != _blanks(second) and (_has_columns(first) or _has_columns(second))


def _cells_in_each_line(path: Path) -> list[int]:
    with path.open("rb") as file:
        start = b"".join(islice(file, SAMPLE))
    return [len(line.split()) for line in start.strip().splitlines()]


def _blanks(cells: list[int]) -> list[int]:
    return [line for line, count in enumerate(cells) if not count]


def _has_columns(cells: list[int]) -> bool:
    return 0 in cells and len({*cells}) == 2 and max(cells) > 1
