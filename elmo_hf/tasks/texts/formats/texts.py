"""The plain layout has a `text` and a `label` in each row. Any table with such columns is read."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from elmo_hf.io.exports import accepted
from elmo_hf.io.records import Notes, Place, Record
from elmo_hf.io.table import Table
from elmo_hf.io.text_columns import TEXT_NAMES, Shape, Text, choose_texts, text_of, with_pairs
from elmo_hf.model.word_pattern import UNSPACED

SCORE_NAMES = ["score", "rating", "stars", "similarity"]
OTHER_NAMES = ["class", "category", "sentiment", "target", "intent", "emotion", *SCORE_NAMES]
LABEL_RANKS = [
    ["gold_label"],
    ["label"],
    ["labels"],
    ["cats"],
    ["accept"],
    ["label_id"],
    OTHER_NAMES,
]
HEADINGS = {*TEXT_NAMES, *(name for names in LABEL_RANKS for name in names)}
NO_TEXTS = ["spans", "phrases", "problem_type", "options", "label_text", "label_name"]
BITS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_A_SENTENCE = re.compile(rf"[^\W\d]+\W+[^\W\d]+\W+[^\W\d]|[{UNSPACED}]{{5}}")  # and not a date


class Columns(NamedTuple):
    texts: Sequence[str] = ("text",)
    labels: Sequence[str] = ("label",)  # one; or one for each label, with a 0 or a 1
    is_typed: bool = False  # whether the labels are values, and not the text of cells


class LabelledText(NamedTuple):
    place: Place
    texts: tuple[Text, ...]
    label: object  # as it was written
    columns: Columns = Columns()
    phrases: Sequence[tuple[str, object]] = ()  # labelled too, if the text came as a tree
    problem_type: object = None  # if the record states it


class Texts:
    def __init__(self, shape: Shape, label_set: list[str]) -> None:
        """A model of sets of labels has a `label_set`, and a table may have a column for each."""
        self.shape, self.label_set = shape, label_set

    def recognise(self, table: Table) -> bool:
        return True

    def read(self, table: Table, notes: Notes) -> Iterator[LabelledText]:
        table = with_pairs(accepted(table, notes), self.shape)
        if not table.sample:
            return
        labels = _label_columns(table, self.label_set)
        shape = self.shape if table.has_heading else self._shape_by_place(table, labels)
        texts = choose_texts(table, shape, taken=[*labels, *NO_TEXTS])
        notes.choose(f"text from {' and '.join(texts)}, labels from {', '.join(labels)}")
        if unread := table.others([*texts, *labels, *NO_TEXTS]):
            notes.remark(f"columns not read: {', '.join(unread[:10])}")
        columns = Columns(texts, labels, table.is_typed or len(labels) > 1)
        yield from (_labelled_text(record, columns) for record in table)

    def _shape_by_place(self, table: Table, labels: list[str]) -> Shape:
        """Without a heading, two sentences beside a label are a pair, as in the STS Benchmark."""
        others = table.others(labels)
        is_a_pair = len(others) == 2 and all(_holds_sentences(table, key) for key in others)
        return Shape([2]) if is_a_pair and 2 in self.shape.counts else self.shape


def _label_columns(table: Table, label_set: list[str]) -> list[str]:
    if table.reading.label_columns:
        return [table.named(name, "--label-column") for name in table.reading.label_columns]
    if len(label_set) > 1 and table.has_heading and table.has(*label_set):
        return label_set
    key = _label_by_heading(table) if table.has_heading else _label_by_place(table)
    if key is None:
        others = table.others(table.usual(TEXT_NAMES))
        bits = [x for x in others if all(str(value).lower() in BITS for value in table.values(x))]
        each = ", once for each column of 0 and 1" if len(bits) > 1 else ""
        raise table.unclear("nothing says which is the label", f"--label-column{each}")
    return [key]


def _label_by_heading(table: Table) -> str | None:
    key = table.choose(LABEL_RANKS, "the label", "--label-column")
    if key is None:  # an empty column is still the label's
        return next(iter(table.usual(name for names in LABEL_RANKS for name in names)), None)
    rivals = [x for x in table.keys if "label" in x.lower() and table.values(x)]
    if key.lower() in OTHER_NAMES and rivals:
        raise table.unclear(f"both {key!r} and {rivals[0]!r} may be the label", "--label-column")
    return key


def _label_by_place(table: Table) -> str | None:
    """A text or a pair has its label at one end of the row. That is shorter, and no more varied."""
    asked = [table.named(name, "--text-column") for name in table.reading.text_columns]
    keys = table.others(asked)
    if asked:
        return keys[0] if len(keys) == 1 else None
    if len(keys) not in (2, 3):
        return None
    cells = {key: [str(value) for value in table.values(key)] or [""] for key in keys}
    label, *texts = sorted(keys, key=lambda key: fmean(map(len, cells[key])))
    is_least_varied = all(len(set(cells[label])) <= len(set(cells[key])) for key in texts)
    is_a_label = label in (keys[0], keys[-1]) and not _holds_sentences(table, label, unique=True)
    rows = len(cells[label])
    counts_rows = rows > 2 and any(cells[label] == [*map(str, range(n, n + rows))] for n in (0, 1))
    return label if is_a_label and is_least_varied and not counts_rows else None


def _holds_sentences(table: Table, key: str, unique: bool = False) -> bool:
    cells = [str(value) for value in table.values(key)]
    sentences = [cell for cell in cells if _A_SENTENCE.search(cell)]
    return 2 * len(set(sentences) if unique else sentences) > len(cells)


def _labelled_text(record: Record, columns: Columns) -> LabelledText:
    place, values = record
    texts = tuple(text_of(record, key) for key in columns.texts)
    label = values.get(columns.labels[0]) if len(columns.labels) == 1 else _set(record, columns)
    if label == [] and "id" in values and columns.labels == ["label"]:
        label = None  # doccano writes this for a text that nobody has labelled
    if label == "-" and columns.labels == ["gold_label"]:
        label = None  # SNLI writes this where its annotators disagreed
    given = values.get("phrases")
    phrases = [(x[0], x[1]) for x in given if _is_a_phrase(x)] if isinstance(given, list) else []
    return LabelledText(place, texts, label, columns, phrases, values.get("problem_type"))


def _is_a_phrase(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str)


def _set(record: Record, columns: Columns) -> list[str] | None:
    """List the labels whose columns have a 1."""
    bits = {key: str(record.values.get(key)).lower() for key in columns.labels}
    if any(bit in ("", "none", "-1") for bit in bits.values()):
        return None
    for key, bit in bits.items():
        if bit not in BITS:
            cause = f"{key!r} is {bit!r:.40}: of several label columns, each has 0 or 1"
            raise record.place.error(cause)
    return [key for key, bit in bits.items() if BITS[bit]]
