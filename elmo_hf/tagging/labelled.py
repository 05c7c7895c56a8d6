"""Labelled sentences: from JSON lines, a file with one word a row, a list or a Dataset."""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ..batching import MAX_SENTENCE_WORDS
from ..crf import OUTSIDE, marks_entities
from ..files.sources import Source, rows_of
from ..files.text import read_lines, source_name
from ..settings import warn_of_no_effect
from .columns import LABEL_NAMES, WORD_NAMES, Line, LineError, Row, mostly_entities, read_columns
from .spans import find_spans, to_iob2

UNTYPED = "ENTITY"  # the type of entities that are marked by a bare B and I


@dataclass(frozen=True)
class LabelledFile:
    """Entity labels are in IOB2, whatever scheme the file has."""

    name: str
    words: list[list[str]]
    labels: list[list[str]]
    lines: list[list[int]]
    unit: str = "line"  # what `lines` count

    def label_names(self) -> list[str]:
        """What a model needs to give these labels."""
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
) -> LabelledFile:
    """A column is named by its number from 1, its heading or its JSON key; or else is detected."""
    name, lines = source_name(path), list(enumerate(read_lines(path, encoding), start=1))
    start = "".join(islice((text for _, text in lines if _holds_json(text)), 3))
    is_json = re.match(r'\s*\[?\s*{\s*"[^"]*"\s*:', start)
    read = _read_json if is_json else read_columns
    return _gather(read(lines, word_column, label_column), name, "line")


def as_labelled(
    source: Source | LabelledFile,
    name: str,
    word_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
) -> LabelledFile:
    """From a file; or from rows, each a pair of words and labels or a record as in JSON lines."""
    if isinstance(source, LabelledFile):
        return source
    if isinstance(source, str | os.PathLike):
        return read_labelled(source, word_column, label_column, encoding)
    if encoding:
        warn_of_no_effect("encoding", f"on {name}, which is not a file")
    return _gather(_read_rows(source, name, word_column, label_column), name, "row")


def _gather(found: Iterator[list[Row]], name: str, unit: str) -> LabelledFile:
    try:
        labels = _normalized_labels(sentences := list(found))
    except LineError as error:
        raise ValueError(f"{name}, {unit} {error}") from None
    if not any(sentences):
        raise ValueError(f"{name} holds no labelled words")
    words = [[row.word for row in rows] for rows in sentences]
    lines = [[row.line for row in rows] for rows in sentences]
    return LabelledFile(name, words, labels, lines, unit)


def _normalized_labels(sentences: list[list[Row]]) -> list[list[str]]:
    for rows in sentences:
        if len(rows) > MAX_SENTENCE_WORDS:
            raise LineError(rows[0].line, f"a sentence of over {MAX_SENTENCE_WORDS:,} words begins")
    labels = [[row.label for row in rows] for rows in sentences]
    flat = [label for sentence in labels for label in sentence]
    if {OUTSIDE, "B"} <= set(flat) <= set("BIOESLU"):
        return [to_iob2([x if x == OUTSIDE else f"{x}-{UNTYPED}" for x in row]) for row in labels]
    if not mostly_entities(flat):
        return labels
    for row in (row for rows in sentences for row in rows if not marks_entities([row.label])):
        raise LineError(row.line, f"unknown label {row.label!r} among labels such as O and B-PER")
    return [to_iob2(sentence) for sentence in labels]


def _holds_json(text: str) -> bool:
    return bool(text.strip()) and not text.startswith(("#", "//"))


def _read_json(
    lines: list[Line], word_key: str | None, label_key: str | None
) -> Iterator[list[Row]]:
    for number, text in lines:
        if not _holds_json(text):
            continue
        if text.lstrip().startswith("["):
            raise LineError(number, "a JSON array: put one sentence's object on each line instead")
        try:
            record = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise LineError(number, f"not valid JSON ({getattr(error, 'msg', error)})") from None
        if not isinstance(record, dict):
            raise LineError(number, "not a JSON object: put one sentence's object on each line")
        yield _read_record(number, record, word_key, label_key)


def _read_rows(
    source: Any, name: str, word_key: str | None, label_key: str | None
) -> Iterator[list[Row]]:
    features = getattr(source, "features", None) or {}  # a Dataset's, with its `ClassLabel` names
    tables = {key: getattr(getattr(x, "feature", x), "names", None) for key, x in features.items()}
    for number, row in enumerate(rows_of(source, name), start=1):
        if isinstance(row, tuple | list) and len(row) == 2:
            row = {word_key or "words": row[0], label_key or "labels": row[1]}
        if not isinstance(row, Mapping):
            raise LineError(number, "neither a pair of words and labels, nor a dictionary")
        record = {key: _as_list(values, tables.get(key)) for key, values in row.items()}
        yield _read_record(number, record, word_key, label_key)


def _as_list(values: Any, names: list[str] | None) -> Any:
    """A number that has no name, such as -1 for "not labelled", is left to be refused."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, tuple | list):
        return values
    return [names[x] if names and x in range(len(names)) else x for x in values]


def _read_record(line: int, record: dict, word_key: str | None, label_key: str | None) -> list[Row]:
    words = _strings(line, record, word_key, WORD_NAMES, "--word-column")
    labels = _strings(line, record, label_key, LABEL_NAMES, "--label-column")
    if len(words) != len(labels):
        raise LineError(line, f"{len(words)} words but {len(labels)} labels")
    return [Row(line, word, label) for word, label in zip(words, labels, strict=True)]


def _strings(line: int, record: dict, key: str | None, usual: list[str], flag: str) -> list[str]:
    key = key or next((name for name in usual if isinstance(record.get(name), list)), None)
    if key not in record:
        raise LineError(line, f"the keys are {', '.join(record)}: name the right one with {flag}")
    values = record[key]
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise LineError(line, f"{key!r} must be a list of strings; give labels by name, not number")
    return values
