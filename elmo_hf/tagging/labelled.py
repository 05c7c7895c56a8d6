"""Files of labelled sentences: JSON lines, or one word a row."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..batching import MAX_SENTENCE_WORDS
from ..crf import OUTSIDE, marks_entities
from ..files.text import read_lines, source_name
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
                        f"{self.name}, line {lines[span.start]}: unknown label {span.type!r}; "
                        f"{owner} has {', '.join(sorted(known))}. Choose another --label-column, "
                        "or go on with --allow-unknown-labels"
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
    try:
        sentences = list(
            (_read_json if is_json else read_columns)(lines, word_column, label_column)
        )
        labels = _normalized_labels(sentences)
    except LineError as error:
        raise ValueError(f"{name}, {error}") from None
    if not any(sentences):
        raise ValueError(f"{name} holds no labelled words")
    words = [[row.word for row in rows] for rows in sentences]
    return LabelledFile(name, words, labels, [[row.line for row in rows] for rows in sentences])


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
        words = _strings(number, record, word_key, WORD_NAMES, "--word-column")
        labels = _strings(number, record, label_key, LABEL_NAMES, "--label-column")
        if len(words) != len(labels):
            raise LineError(number, f"{len(words)} words but {len(labels)} labels")
        yield [Row(number, word, label) for word, label in zip(words, labels, strict=True)]


def _strings(line: int, record: dict, key: str | None, usual: list[str], flag: str) -> list[str]:
    key = key or next((name for name in usual if isinstance(record.get(name), list)), None)
    if key not in record:
        raise LineError(line, f"the keys are {', '.join(record)}: name the right one with {flag}")
    values = record[key]
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise LineError(line, f"{key!r} must be a list of strings; give labels by name, not number")
    return values
