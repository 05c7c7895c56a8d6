"""Labelled sentences. A source is read into rows, those into sentences, and labels into IOB2."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..crf import OUTSIDE, marks_entities
from ..files.records import json_unit, numbered_lines, read_json, read_rows
from ..files.sources import Source, is_file_name
from ..files.text import naming_lines, printable, source_name
from ..settings import SCHEMES, warn_of_no_effect
from .annotations import read_records
from .columns import read_columns
from .rows import Reading, require_length
from .schemes import listed_names, normalize, with_names
from .spans import find_spans

LONG_SENTENCE = 1000  # words, which the summary remarks on
_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):")  # as WikiANN's words begin


@dataclass(frozen=True)
class LabelledFile:
    """Sentences with their labels, as `finetune` and `evaluate` take them.

    Attributes:
        words: A list of words for each sentence.
        labels: A label for each of those. Entities are in IOB2, whatever scheme the file has.
    """

    name: str
    words: list[list[str]]
    labels: list[list[str]]
    lines: list[list[int]]
    unit: str = "line"  # what `lines` count
    layout: str = ""  # the columns and the scheme
    notes: Sequence[str] = ()

    def summary(self) -> str:
        """One line that says how the file was understood."""
        types = Counter(span.type for labels in self.labels for span in find_spans(labels))
        counts = ", ".join(f"{name} {count:,}" for name, count in types.most_common())
        sizes = f"{len(self.words):,} sentences, {sum(map(len, self.words)):,} words"
        parts = [sizes, self.layout, counts or "no entities", *self.notes]
        return printable(f"{self.name}: {'; '.join(parts)}")

    def label_names(self) -> list[str]:
        # What a model needs to give these labels.
        names = {label for labels in self.labels for label in labels}
        if not marks_entities([*names]):
            return sorted(names)
        types = sorted({span.type for span in find_spans([*names])})
        return [OUTSIDE, *(f"{position}-{name}" for name in types for position in "BI")]

    def require_known(self, names: Collection[str], owner: str) -> None:
        known = {span.type for span in find_spans([*names])}
        for labels, lines in zip(self.labels, self.lines, strict=True):
            for span in find_spans(labels):
                if span.type not in known:
                    raise ValueError(
                        f"{self.name}, {self.unit} {lines[span.start]}: unknown label "
                        f"{span.type!r}; {owner} has {', '.join(sorted(known))}. Choose another "
                        "--label-column, or go on with --allow-unknown-labels"
                    )


def read_labelled(
    path: str | Path,
    word_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    *,
    scheme: str | None = None,
    label_names: Sequence[str] | None = None,
) -> LabelledFile:
    """Read a file of labelled sentences, in any layout that docs/labelled.md lists.

    Args:
        word_column: A number from 1, a heading or a JSON key. By default it is detected.
        label_column: The same for the labels; or a key in CoNLL-U's last column, such as "name".
        encoding: That of the file, if it is not UTF-8.
        scheme: "io" reads bare types as entities: each run of one type is one.
        label_names: The labels that the numbers from 0 stand for.

    >>> _ = open("small.csv", "w").write("word,tag\\nAda,PER\\nKing,PER\\nleft,O")
    >>> data = read_labelled("small.csv", scheme="io")
    >>> data.words, data.labels
    ([['Ada', 'King', 'left']], [['B-PER', 'I-PER', 'O']])
    """
    columns = [None if x is None else str(x) for x in (word_column, label_column)]
    name, lines = source_name(path), numbered_lines(path, encoding)
    unit = json_unit(lines)
    with naming_lines(name, unit or "line"):
        found = read_records(read_json(lines), *columns) if unit else read_columns(lines, *columns)
        return _labelled(found, name, unit or "line", scheme, label_names)


def as_labelled(source: Source | LabelledFile, name: str, **how: Any) -> LabelledFile:
    """From a file; or from rows, each a pair of words and labels or a record as in JSON lines."""
    if isinstance(source, LabelledFile):
        return source
    if is_file_name(source):
        return read_labelled(str(source), **how)
    if how["encoding"]:
        warn_of_no_effect("encoding", f"on {name}, which is not a file")
    words, labels = how["word_column"], how["label_column"]
    with naming_lines(name, "row"):
        records = read_rows(source, name, partial(_as_record, words or "words", labels or "labels"))
        found = read_records(records, words, labels)
        return _labelled(found, name, "row", how["scheme"], how["label_names"])


def _as_record(word_key: str, label_key: str, row: Sequence[Any]) -> dict[str, Any] | None:
    return {word_key: row[0], label_key: row[1]} if len(row) == 2 else None


def _labelled(
    found: Reading, name: str, unit: str, scheme: str | None, names: Sequence[str] | None
) -> LabelledFile:
    if scheme not in (None, *SCHEMES):
        raise ValueError(f"scheme must be 'io' or None, which detects the others, not {scheme!r}")
    if not any(found.sentences):
        raise ValueError("; ".join([f"{name} holds no labelled words", *found.notes]))
    for rows in filter(None, found.sentences):
        require_length(rows[0].line, len(rows))
    names = listed_names(names)
    sentences = [[with_names(row, names) for row in rows] for rows in found.sentences]
    labels, scheme, notes = normalize(sentences, io=scheme == "io")
    words = [[row.word for row in rows] for rows in sentences]
    if all(_LANGUAGE.match(word) for sentence in words for word in sentence):
        words = [[word.partition(":")[2] or word for word in sentence] for sentence in words]
        notes.append("the language is dropped from the front of each word")
    if (longest := max(map(len, words))) > LONG_SENTENCE:
        notes.append(f"a sentence has {longest:,} words; a blank row would end one")
    lines = [[row.line for row in rows] for rows in sentences]
    layout = f"{found.columns}; {scheme}"
    return LabelledFile(name, words, labels, lines, unit, layout, [*found.notes, *notes])
