"""Texts or pairs with their labels are checked here, whatever their format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from transformers import PreTrainedConfig

from elmo_hf.io.records import Notes
from elmo_hf.io.sources import Source, name_of, paths_of
from elmo_hf.io.text_columns import Text
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import words_at
from elmo_hf.tasks.interface import Data, Example, Target, summarise
from elmo_hf_settings.options import given, options_of, takes
from elmo_hf_settings.reading import PROBLEM_TYPES, ReadOptions

from .formats import class_folders, formats_for
from .formats.texts import SCORE_NAMES, LabelledText
from .label_cells import values_of_cells
from .labels import MULTIPLE, REGRESSION, SINGLE, UNLABELLED, Label, Labels, read_labels

NO_LABEL = "rows left out for having no label"
SHOWN_LABELS = 30
OPTIONS = options_of(
    ReadOptions,
    "text_column",
    "label_column",
    "label_names",
    "problem_type",
    "input_format",
    "encoding",
)

Texts = tuple[Text, ...]
Labelled = Example[Texts, Label]


@dataclass(frozen=True)
class LabelledTexts:
    """`read_texts` gives these texts, which `finetune` and `evaluate` take as they are.

    Attributes:
        texts: Each is a string, or the two strings of a pair as a tuple.
        labels: Each is the name of a class, a list of names, or a number.
        problem_type: This is one of Transformers' three, such as "regression".
    """

    name: str
    texts: list[Text | Texts]
    labels: list[Label]
    problem_type: str
    label_names: list[str]
    text_columns: list[str]
    phrases: list[list[tuple[Text, Label]]]  # of each text, if it came as a tree
    _summary: str = field(repr=False)

    def __iter__(self) -> Iterator[tuple[object, Label]]:
        return zip(self.texts, self.labels, strict=True)

    def summary(self) -> str:
        """Say in one line how the data were understood."""
        return self._summary


@takes(*OPTIONS)
def read_texts(source: Source, **options: object) -> LabelledTexts:
    """Read texts or pairs and their labels as two lists. `read` gives the same as records.

    Args:
        source: A file, several, a folder with a subfolder for each class, a `DataFrame`, a
            `Dataset`, or a list of dictionaries or of tuples: (text, label) or (text, text, label).

    >>> data = read_texts([("A fine film", 4.5), ("A dull film", 1), ("A film", None)])
    >>> data.problem_type, data.texts, data.labels
    ('regression', ['A fine film', 'A dull film'], [4.5, 1.0])
    """
    reading = ReadOptions(**given(options, OPTIONS))
    data = read_labelled_texts(source, name_of(source, "the data"), reading, like=None)
    return LabelledTexts(
        data.name,
        texts=[x.input[0] if len(x.input) == 1 else x.input for x in data.examples],
        labels=[x.target for x in data.examples],
        problem_type=str(data.options["problem_type"]),
        label_names=data.labels,
        text_columns=cast(list[str], data.options["text_columns"]),
        phrases=[[(part.input[0], part.target) for part in x.parts] for x in data.examples],
        _summary=data.summary,
    )


def read_labelled_texts(
    source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
) -> Data[Texts, Label]:
    """The columns, labels and kind of problem of the model that they are `like` come first."""
    notes = Notes()
    rows = list(_rows(source, name, reading, like, notes))
    if not rows:
        raise ValueError(summarise(f"{name} holds no texts", notes))
    for row in rows:
        if len(row.texts) != len(rows[0].texts):
            raise row.place.error("single texts and pairs are mixed: give --text-column")

    stated = source.problem_type if isinstance(source, LabelledTexts) else reading.problem_type
    found = _labels(rows, reading, problem_type_of(like) if like else stated, like, notes)
    examples = _examples(rows, found.labels, reading.pretokenized)
    notes.count(NO_LABEL, len(rows) - len(examples))
    columns = rows[-1].columns
    if not examples:
        raise ValueError(f"{name}: no row has a label in {', '.join(columns.labels)}")
    if like and found.problem_type != REGRESSION and not reading.allow_unknown_labels:
        _require_known(examples, like.label_names)

    has_a_column_each = len(columns.labels) > 1 and {*found.names} <= {*columns.labels}
    text_columns = source.text_columns if isinstance(source, LabelledTexts) else columns.texts
    size = f"{name}: {len(examples):,} {'texts' if len(columns.texts) == 1 else 'pairs'}"
    return Data(
        name,
        examples,
        summarise(size, notes, _counts(examples, found.problem_type)),
        labels=list(columns.labels) if has_a_column_each else found.names,
        options={"problem_type": found.problem_type, "text_columns": list(text_columns)},
        is_split=not isinstance(examples[0].input[0], str),
    )


def as_records(data: Data[Texts, Label]) -> list[dict[str, object]]:
    """Make plain records. They state their kind of problem if their labels do not show it."""
    shown = None
    with suppress(ValueError):
        labels, places = [x.target for x in data.examples], [x.place for x in data.examples]
        shown = read_labels(labels, places).problem_type
    records = []
    for example in data.examples:
        text = example.input[0] if len(example.input) == 1 else list(example.input)
        record: dict[str, object] = {"text": text, "label": example.target}
        if example.parts:
            record["phrases"] = [[part.input[0], part.target] for part in example.parts]
        if shown != data.options["problem_type"]:
            record["problem_type"] = data.options["problem_type"]
        records.append(record)
    return records


def problem_type_of(config: PreTrainedConfig) -> str:
    """A config that has none leaves it to the number of labels, as Transformers does."""
    return config.problem_type or (REGRESSION if config.num_labels == 1 else SINGLE)


def words_of(example: Example[Texts, Target], tokenizer: ElmoTokenizer) -> list[list[str]]:
    return [words_at(example.place, text, tokenizer) for text in example.input]


def names_in(label: Label) -> list[str]:
    return label if isinstance(label, list) else [str(label)]


def _rows(
    source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None, notes: Notes
) -> Iterator[LabelledText]:
    paths = paths_of(source, texts_possible=False)
    if paths is None:
        yield from formats_for(like).read(source, name, reading, notes)
        return
    others = []
    for path in map(Path, paths):
        if class_folders.recognise(path):
            yield from class_folders.read(path, reading, notes)
        else:
            others.append(path)
    yield from formats_for(like).read(others, name, reading, notes)


def _labels(
    rows: Sequence[LabelledText],
    reading: ReadOptions,
    problem_type: str | None,
    like: ElmoConfig | None,
    notes: Notes,
) -> Labels:
    """Read the label of each row, followed by those of its phrases."""
    if problem_type is None and rows[0].problem_type in PROBLEM_TYPES:
        problem_type = str(rows[0].problem_type)
    known = like.label_names if like and problem_type != REGRESSION else []
    owners = [row for row in rows for _ in range(1 + len(row.phrases))]
    values = [x for row in rows for x in (row.label, *(label for _, label in row.phrases))]

    if cells := [index for index, row in enumerate(owners) if not row.columns.is_typed]:
        first = owners[cells[0]]
        are_scores = len(first.texts) == 2 or first.columns.labels[0].lower() in SCORE_NAMES
        column, names = [str(values[i] or "") for i in cells], [*known, *reading.label_names]
        typed = values_of_cells(column, first.place, problem_type, names, not are_scores, notes)
        for index, value in zip(cells, typed, strict=True):
            values[index] = value
    places = [row.place for row in owners]
    found = read_labels(values, places, reading.label_names, problem_type, known)
    if {UNLABELLED, "0", "1", "2"} <= set(found.names):
        notes.remark("-1 is a class here; with --label-names, it means that a row has no label")
    return found


def _examples(
    rows: Sequence[LabelledText], labels: Sequence[Label | None], pretokenized: bool
) -> list[Labelled]:
    def split(texts: Texts) -> Texts:
        return tuple(x.split() if pretokenized and isinstance(x, str) else x for x in texts)

    remaining, examples = iter(labels), []
    for row in rows:
        label = next(remaining)
        phrases = [(text, next(remaining)) for text, _ in row.phrases]
        parts = [Example(split((x,)), y, row.place) for x, y in phrases if y is not None]
        if label is not None:
            examples.append(Example(split(row.texts), label, row.place, parts=parts))
    return examples


def _counts(examples: Sequence[Labelled], problem_type: str) -> str:
    if problem_type == REGRESSION:
        scores = [x.target for x in examples if isinstance(x.target, float)]
        return f"scores from {min(scores):g} to {max(scores):g}"
    counts = Counter(name for example in examples for name in names_in(example.target))
    listing = ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(SHOWN_LABELS))
    more = f" and {len(counts) - SHOWN_LABELS:,} more" if len(counts) > SHOWN_LABELS else ""
    return f"{'sets of ' if problem_type == MULTIPLE else ''}{listing}{more}"


def _require_known(examples: Sequence[Labelled], names: list[str]) -> None:
    for example in examples:
        unknown = [label for label in names_in(example.target) if label not in names]
        if unknown:
            raise example.place.error(
                f"unknown label {unknown[0]!r}; the model has {', '.join(names)}. Choose another "
                "--label-column, or go on with --allow-unknown-labels"
            )
