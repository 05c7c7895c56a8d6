"""Texts or pairs with their labels: from a file, a folder of classes, or rows in Python."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from elmo_hf.io.columns import TEXT_NAMES, TEXTS, Columns
from elmo_hf.io.documents import Text, text_of
from elmo_hf.io.exports import accepted
from elmo_hf.io.files import File, Wanted, files_in
from elmo_hf.io.line_records import whole_text
from elmo_hf.io.records import SAMPLE, Place, Record
from elmo_hf.io.sources import Source, file_records, name_of, object_records, open_files, paths_of
from elmo_hf.io.text import printable
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf_settings.options import given, takes
from elmo_hf_settings.reading import LABELLED_OPTIONS, ReadOptions

from .labels import MULTIPLE, PROBLEM_TYPES, REGRESSION, Label, read_labels

FORMATS = ["parquet", "jsonl", "json", "fasttext", "label-first", "trees", "tsv", "csv"]
LABEL_COLUMNS = ["label", "gold_label", "labels", "cats", "accept"]  # the first of these wins
OTHER_LABEL_COLUMNS = ["class", "category", "sentiment", "target", "score", "rating"]
NO_LABEL = "rows left out for having no label"
BITS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}


@dataclass(frozen=True)
class LabelledTexts:
    """Texts with their labels, as `finetune` and `evaluate` take them.

    Attributes:
        texts: Each is a string, or the two strings of a pair as a tuple.
        labels: For each text the name of its class, a list of names, or a number.
        problem_type: "single_label_classification", "multi_label_classification" or "regression".
    """

    name: str
    texts: list[Text | tuple[Text, ...]]
    labels: list[Label]
    problem_type: str
    label_names: list[str]
    places: list[Place]
    text_columns: list[str]
    label_columns: list[str]
    phrases: list[list[tuple[str, Label]]]  # of each text, if it came as a tree
    notes: Sequence[str] = ()

    def __iter__(self) -> Iterator[tuple[object, Label]]:
        return zip(self.texts, self.labels, strict=True)

    def summary(self) -> str:
        """One line that says how the data were understood."""
        size = f"{len(self.texts):,} {'texts' if len(self.text_columns) == 1 else 'pairs'}"
        columns = (
            f"text from {' and '.join(self.text_columns)}, "
            f"labels from {', '.join(self.label_columns)}"
        )
        return printable(f"{self.name}: {'; '.join([size, columns, self._counts(), *self.notes])}")

    def _counts(self) -> str:
        if self.problem_type == REGRESSION:
            numbers = [x for x in self.labels if isinstance(x, float)]
            return f"scores from {min(numbers):g} to {max(numbers):g}"
        counts = Counter(name for label in self.labels for name in names_in(label))
        listing = ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(30))
        more = f" and {len(counts) - 30:,} more" if len(counts) > 30 else ""
        return f"{'sets of ' if self.problem_type == MULTIPLE else ''}{listing}{more}"


class Row(NamedTuple):
    place: Place
    texts: tuple[Text, ...]
    label: object  # as it was written
    phrases: list[tuple[str, str]]


class Chosen(NamedTuple):
    texts: list[str]
    labels: list[str]  # one; or one for each label, which has a 0 or a 1
    notes: Sequence[str] = ()


@takes(*LABELLED_OPTIONS)
def read_texts(
    source: Source,
    **options: object,
) -> LabelledTexts:
    """Read texts or pairs with their labels, in any layout that docs/files.md lists.

    Args:
        source: A file, several, a folder with a subfolder for each class, a `DataFrame`, a
            `Dataset`, or a list of dictionaries or of tuples: (text, label) or (text, text, label).

    >>> data = read_texts([("A fine film", 4.5), ("A dull film", 1), ("A film", None)])
    >>> data.problem_type, data.texts, data.labels
    ('regression', ['A fine film', 'A dull film'], [4.5, 1.0])
    """
    reading = ReadOptions(**given(options, LABELLED_OPTIONS))
    return read_labelled_texts(source, "the data", reading, like=None)


def read_labelled_texts(
    source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
) -> LabelledTexts:
    """The columns, labels and kind of problem of a model that they are `like` come first."""
    if reading.problem_type not in (None, *PROBLEM_TYPES):
        raise ValueError(f"problem_type must be one of {', '.join(PROBLEM_TYPES)}")
    if len(reading.text_columns) > 2:
        raise ValueError(f"a classifier reads one text or two, not {len(reading.text_columns)}")
    name = source.name if isinstance(source, LabelledTexts) else name_of(source, name)
    trained_on = list(like.text_columns) if like else []
    left_out: Counter[str] = Counter()
    rows: list[Row] = []
    chosen = Chosen([], [])
    for records in _record_groups(source, name, reading, trained_on):
        if kept := list(accepted(map(_without_blank, records), reading, left_out)):
            counts = [len(chosen.texts)] if rows else [len(trained_on)] if trained_on else [1, 2]
            chosen = _choose(Columns(kept[:SAMPLE]), reading, counts, trained_on)
            rows += [_row(record, chosen) for record in kept]
    if not rows:
        raise ValueError(f"{name} holds no texts")

    stated = source.problem_type if isinstance(source, LabelledTexts) else reading.problem_type
    values = [row.label for row in rows] + [label for row in rows for _, label in row.phrases]
    places = [row.place for row in rows] + [row.place for row in rows for _ in row.phrases]
    found = read_labels(
        values,
        places,
        names=reading.label_names,
        problem_type=problem_type_of(like) if like else stated,
        known=like.label_names if like and problem_type_of(like) != REGRESSION else None,
    )
    of_phrases = iter(found.labels[len(rows) :])
    phrases = [[(text, next(of_phrases)) for text, _ in row.phrases] for row in rows]
    kept_rows = [x for x in zip(rows, found.labels, phrases, strict=False) if x[1] is not None]
    left_out[NO_LABEL] += len(rows) - len(kept_rows)
    if not kept_rows:
        raise ValueError(f"{name}: no row has a label in {', '.join(chosen.labels)}")
    has_a_column_each = len(chosen.labels) > 1 and {*found.names} <= {*chosen.labels}
    return LabelledTexts(
        name,
        texts=[row.texts[0] if len(row.texts) == 1 else row.texts for row, _, _ in kept_rows],
        labels=[label for _, label, _ in kept_rows if label is not None],
        problem_type=found.problem_type,
        label_names=chosen.labels if has_a_column_each else found.names,
        places=[row.place for row, _, _ in kept_rows],
        text_columns=source.text_columns if isinstance(source, LabelledTexts) else chosen.texts,
        label_columns=chosen.labels,
        phrases=[[(x, y) for x, y in own if y is not None] for _, _, own in kept_rows],
        notes=[*chosen.notes, *(f"{what}: {count:,}" for what, count in left_out.items() if count)],
    )


def problem_type_of(config: ElmoConfig) -> str:
    """A config that has none leaves it to the number of labels, as Transformers does."""
    return config.problem_type or (REGRESSION if config.num_labels == 1 else PROBLEM_TYPES[0])


def names_in(label: Label) -> list[str]:
    return label if isinstance(label, list) else [str(label)]


def _record_groups(
    source: Source, name: str, reading: ReadOptions, trained_on: list[str]
) -> Iterator[Iterator[Record]]:
    """The records of each file, which has its own columns."""
    paths = paths_of(source, texts_possible=False)
    if paths is None:
        yield _with_pairs(list(object_records(source, name, _from_tuple, "a text with its label")))
        return
    usual = {*TEXT_NAMES, *LABEL_COLUMNS, *OTHER_LABEL_COLUMNS, *map(str.lower, trained_on)}
    wanted = Wanted(FORMATS, {name for name in usual if not name.isdigit()})
    for path in paths:
        if classes := _class_folders(Path(path)):
            yield _class_records(classes, wanted, reading)
        else:
            yield from map(file_records, open_files([path], wanted, reading))


def _class_folders(path: Path) -> list[Path]:
    """Subfolders of texts, and not of tables."""
    folders = sorted(x for x in path.glob("[!.]*") if x.is_dir()) if path.is_dir() else []
    tables = {".csv", ".tsv", ".json", ".jsonl", ".parquet"}
    has_tables = any(tables & {*file.suffixes} for x in folders for file in files_in(x))
    return [] if has_tables else folders


def _class_records(folders: list[Path], wanted: Wanted, reading: ReadOptions) -> Iterator[Record]:
    for folder in folders:
        for path in files_in(folder):
            if path.parent != folder:
                raise ValueError(
                    f"{path.parent} is a folder inside the class {folder.name!r}: give the folder "
                    "whose subfolders are the classes, with a file for each text"
                )
            [(place, values)] = whole_text(File(path, wanted, reading))
            yield Record(place, {"text": str(values["text"]).strip(), "label": folder.name})


def _without_blank(record: Record) -> Record:
    """doccano writes an id and an empty list for a text that nobody has labelled."""
    if "id" in record.values and record.values.get("label") == []:
        return Record(record.place, {**record.values, "label": None})
    return record


def _with_pairs(records: list[Record]) -> Iterator[Record]:
    """Two strings are the two texts of a pair, unless another row shows them to be words."""
    texts = [record.values.get("text") for record in records]
    pairs = [text for text in texts if isinstance(text, list) and len(text) == 2]
    if len(pairs) < len(records):
        return iter(records)
    named = (dict(zip(["text", "text_pair"], pair, strict=True)) for pair in pairs)
    return (Record(x.place, x.values | own) for x, own in zip(records, named, strict=True))


def _from_tuple(row: object) -> dict[str, object] | None:
    match row:
        case [str() as text, {"cats": cats}]:  # spaCy's
            return {"text": text, "label": cats}
        case [first, second, label]:
            return {"text": first, "text_pair": second, "label": label}
        case [text, label]:
            return {"text": text, "label": label}
    return None


def _choose(
    columns: Columns, reading: ReadOptions, counts: list[int], trained_on: list[str]
) -> Chosen:
    labels = [columns.named(name, "--label-column") for name in reading.label_columns]
    if not labels:
        first, others = columns.usual(LABEL_COLUMNS), columns.usual(OTHER_LABEL_COLUMNS)
        labels = ([key for key in first if columns.values(key)] or first)[:1]
        labels = labels or (others if len(others) == 1 else [])
    taken = columns.usual(["spans", "phrases"])
    labels = labels or _only_label(columns, [*taken, *columns.usual(TEXTS)], reading)
    taken += [*labels, *_echoes(columns, labels)]
    texts = columns.choose_texts(reading.text_columns, counts, taken, trained_on)
    if len(texts) not in counts:
        advice = "once" if counts == [1] else "twice"
        raise ValueError(
            f"{columns.sample[0].place.source}: the model reads "
            f"{' and '.join(trained_on) or 'another number of texts'}; give --text-column {advice}"
        )
    if not labels:
        labels = [key for key in columns.candidates([*taken, *texts]) if not _is_text(columns, key)]
        are_bits = all(str(x).lower() in BITS for key in labels for x in columns.values(key))
        if not labels or (len(labels) > 1 and (not are_bits or labels[0].isdigit())):
            raise columns.unclear("nothing says which is the label", "--label-column")
    unread = [
        key for key in columns.candidates([*taken, *texts, *labels]) if _is_text(columns, key)
    ]
    return Chosen(texts, labels, [f"other texts, not read: {', '.join(unread)}"] if unread else [])


def _only_label(columns: Columns, taken: list[str], reading: ReadOptions) -> list[str]:
    """Beside a column of texts: the only one that is no prose, or the only one that repeats."""
    asked = [columns.named(name, "--text-column") for name in reading.text_columns]
    keys = columns.candidates([*taken, *asked])
    repeating = [key for key in keys if not _is_text(columns, key)]
    found = [key for key in keys if not columns.is_prose(key)] or repeating
    return found if len(found) == 1 and len(keys) > 1 else []


def _is_text(columns: Columns, key: str) -> bool:
    values = [str(value) for value in columns.values(key)]
    return columns.is_prose(key) and 2 * len(set(values)) > len(values)


def _echoes(columns: Columns, labels: list[str]) -> list[str]:
    """Columns that only repeat the label in other words, as `label_text` does."""
    if len(labels) != 1:
        return []

    def echoes(key: str) -> bool:
        pairs = {(str(x.values.get(key)), str(x.values.get(labels[0]))) for x in columns.sample}
        one_for_one = len(pairs) == len({x for x, _ in pairs}) == len({y for _, y in pairs})
        return one_for_one and 2 * len(pairs) <= len(columns.sample)

    return [key for key in columns.keys if key.lower() not in TEXT_NAMES and echoes(key)]


def _row(record: Record, chosen: Chosen) -> Row:
    texts = tuple(text_of(record, key) for key in chosen.texts)
    if len(chosen.labels) == 1:
        phrases = record.values.get("phrases") if chosen.labels == ["label"] else None
        nodes = [x for x in phrases if isinstance(x, tuple)] if isinstance(phrases, list) else []
        return Row(record.place, texts, record.values.get(chosen.labels[0]), nodes)
    bits = {key: str(record.values.get(key)).lower() for key in chosen.labels}
    if any(bit in ("", "none", "-1") for bit in bits.values()):
        return Row(record.place, texts, None, [])
    for key, bit in bits.items():
        if bit not in BITS:
            raise record.place.error(
                f"{key!r} is {bit!r:.40}: of several label columns, each has 0 or 1"
            )
    return Row(record.place, texts, [key for key, bit in bits.items() if BITS[bit]], [])
