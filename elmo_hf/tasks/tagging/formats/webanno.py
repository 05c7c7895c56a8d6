"""WebAnno's and INCEpTION's TSV 3 has a word a row, and a column for each feature of each layer.

The words of one span share a number, as in `PER[3]`, and `|` divides spans that overlap.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from elmo_hf.io.cells import Cells
from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.spans import Span, as_labels
from elmo_hf.tasks.tagging.schemes import UNTYPED
from elmo_hf.tasks.tagging.sentences import LabelledWord, Sentence

from .character_spans import OVERLAPS, without_overlaps

WORD_COLUMN = 2  # from 0, after the word's id and its offsets
ENTITIES = "NamedEntity.value"
SUBWORDS = "spans within a word, which are given the whole word"
_ANNOTATION = re.compile(r"(?P<value>(?:\\.|[^\\|\[])+)(?:\[(?P<number>\d+)\])?")


class Feature(NamedTuple):
    name: str  # after its layer's, as in NamedEntity.value
    column: int  # from 0


def recognise(file: File) -> bool:
    return bool(file.sample) and file.sample[0].startswith("#FORMAT=WebAnno TSV 3")


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    features = _features(file)
    if not features:  # the export has no layer that this document does not use
        notes.count("documents left out for having no layer of spans")
        return
    feature = _choose(file, features)
    notes.choose(f"words from column 3, labels from {feature.name}")
    rows = (
        Cells(n, [cell.strip(" ") for cell in line.split("\t")])
        for n, line in file.lines()
        if line.strip() and line[0] != "#"
    )
    for _, sentence in groupby(rows, key=lambda row: row.cells[0].partition("-")[0]):
        yield _sentence(file, list(sentence), feature, notes)


def _features(file: File) -> list[Feature]:
    """List the features of the span layers, whose columns come before those of other layers."""
    names = []
    for line in (line for line in file.sample if line.startswith("#T_SP=")):
        layer, *features = line.strip().split("|")
        short = layer.rpartition(".")[2].removeprefix("#T_SP=")
        names += [f"{short}.{x}" for x in features if x] or [short]
    return [Feature(name, column) for column, name in enumerate(names, start=WORD_COLUMN + 1)]


def _choose(file: File, features: list[Feature]) -> Feature:
    """Take the feature that is asked for, or else the type of entity, or else the only one."""
    asked = next(iter(file.reading.label_columns), "").lower()
    if asked:
        found = [x for x in features if asked in (x.name.lower(), str(x.column + 1))]
        found = found or [x for x in features if asked in x.name.lower().split(".")]
    else:
        found = [x for x in features if x.name == ENTITIES] or features
    if len(found) != 1:
        names = ", ".join(feature.name for feature in features)
        raise ValueError(f"{file.name}: choose the labels with --label-column, from {names}")
    return found[0]


def _sentence(file: File, rows: list[Cells], feature: Feature, notes: Notes) -> Sentence:
    words: list[Cells] = []
    positions: dict[tuple[str, object], list[int]] = defaultdict(list)
    for row in rows:
        if not re.fullmatch(r"\d+-\d+(\.\d+)?", row.cells[0]):
            raise file.place(row.line).error(
                f"{row.cells[0]!r:.40} is not a word's id, such as 1-2"
            )
        if len(row.cells) <= feature.column:
            cause = f"{len(row.cells)} columns, where {feature.name} is in {feature.column + 1}"
            raise file.place(row.line).error(cause)
        if "." in row.cells[0] and words:  # such as 1-2.1, a part of the word 1-2
            notes.count(SUBWORDS, row.cells[feature.column] != "_")
        else:
            words.append(row)
        for found in _ANNOTATION.finditer(row.cells[feature.column]):
            if found["value"] != "_":
                type_ = UNTYPED if found["value"] == "*" else _unescaped(found["value"])
                positions[type_, found["number"] or len(words)].append(len(words) - 1)

    spans = [Span(min(at), max(at) + 1, type_) for (type_, _), at in positions.items()]
    kept = without_overlaps(spans, len(words))
    notes.count(OVERLAPS, len(spans) - len(kept))
    pairs = zip(words, as_labels(kept, len(words)), strict=True)
    return Sentence(
        [LabelledWord(file.place(n), _unescaped(x[WORD_COLUMN]), label) for (n, x), label in pairs]
    )


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\\[\]|_;*]|->)", r"\1", text)
