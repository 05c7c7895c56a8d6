"""Texts or pairs, with a label each or without: from CSV, TSV, JSON, a list or a Dataset."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ..files.records import Record, json_unit, numbered_lines, read_json, read_rows
from ..files.sources import Source, is_file_name
from ..files.tables import Cells, require_width, split_table, without_title
from ..files.text import Line, LineError, naming_lines, printable, read_lines, source_name
from ..tagging.rows import Row
from ..tagging.schemes import listed_names, with_names

PAIR_ENDINGS = [("1", "2"), ("_1", "_2"), ("_a", "_b"), ("", "_pair")]
TEXT_COLUMNS = [
    *(["premise", "hypothesis"], ["question", "sentence"]),
    *([x + a, x + b] for x in ("sentence", "text", "question") for a, b in PAIR_ENDINGS),
    *([name] for name in ("text", "sentence", "review", "tweet", "content", "message")),
]
LABEL_COLUMNS = ["label", "gold_label", "labels", "class", "category", "sentiment", "target"]


@dataclass(frozen=True)
class LabelledTexts:
    name: str
    texts: list[tuple[str, ...]]  # each has one text, or two
    labels: list[str]
    lines: list[int]
    unit: str  # what `lines` count
    text_columns: list[str]
    label_column: str | None

    def summary(self) -> str:
        counts = ", ".join(f"{name} ({n:,})" for name, n in Counter(self.labels).most_common())
        size = f"{len(self.texts):,} {'texts' if len(self.text_columns) == 1 else 'pairs'}"
        columns = f"text from {' and '.join(self.text_columns)}, labels from {self.label_column}"
        return printable(f"{self.name}: {size}; {columns}; {counts}")

    def label_names(self) -> list[str]:
        return sorted({*self.labels}, key=lambda name: (len(name) * name.isdigit(), name))

    def require_known(self, names: Collection[str], owner: str) -> None:
        for label, line in zip(self.labels, self.lines, strict=True):
            if label not in names:
                raise ValueError(
                    f"{self.name}, {self.unit} {line}: unknown label {label!r}; {owner} has "
                    f"{', '.join(names)}. Choose another --label-column, or go on with "
                    "--allow-unknown-labels"
                )


def read_texts(
    source: Source | LabelledTexts,
    name: str,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    label_names: Sequence[str] | None = None,
    trained_on: Sequence[str] = (),
    labelled: bool = True,
) -> LabelledTexts:
    """The columns that a model was `trained_on` are looked for first."""
    if isinstance(source, LabelledTexts):
        return source
    asked = [text_column] if isinstance(text_column, str) else [*map(str, text_column or [])]
    if len(asked) > 2:
        raise ValueError(f"a classifier reads one text or two, not {len(asked)} text columns")
    usual = [x for x in [[*trained_on], *TEXT_COLUMNS] if x and len(x) == len(trained_on or x)]
    name = source_name(str(source)) if is_file_name(source) else name
    lines = numbered_lines(str(source), encoding) if is_file_name(source) else None
    unit = "row" if lines is None else json_unit(lines) or "line"
    with naming_lines(name, unit):
        if lines is None:
            records = [*read_rows(source, name, _as_record)]
        elif json_unit(lines):
            records = [*read_json(lines)]
        else:
            known = {x.lower() for x in [*asked, label_column or "", *chain(LABEL_COLUMNS, *usual)]}
            records = _table(lines, {x for x in known if x and not x.isdigit()})
        if not records:
            raise ValueError(f"{name} holds no texts")
        label = _label_key(records, label_column, asked) if labelled else None
        keys = [_key(records[0], x) for x in asked] or _text_keys(
            records, usual, label, len(trained_on)
        )
        if trained_on and len(keys) != len(trained_on):
            advice = f"give --text-column {['once', 'twice'][len(trained_on) - 1]}"
            raise ValueError(
                f"{name}: the model was trained on {' and '.join(trained_on)}; {advice}"
            )
        texts = [tuple(_value(record, key, (str,)) for key in keys) for record in records]
        names = listed_names(label_names)
        labels = [_label(record, label, names) for record in records] if label else []
    return LabelledTexts(name, texts, labels, [n for n, _ in records], unit, keys, label)


def read_unlabelled(
    path: str, text_column: Sequence[str] | None, encoding: str | None, trained_on: Sequence[str]
) -> Iterable[tuple[str, ...]]:
    """A text a line; unless the file's name, the options or a model of pairs call for a table."""
    suffixes = {suffix.lower() for suffix in Path(path).suffixes}
    if not (text_column or len(trained_on) > 1 or suffixes & {".csv", ".tsv", ".json", ".jsonl"}):
        return ((line,) for line in read_lines(path, encoding))
    return read_texts(
        path, path, text_column, None, encoding, None, trained_on, labelled=False
    ).texts


def _as_record(row: Sequence[Any]) -> dict[str, Any] | None:
    """From (text, label), (first, second, label) or ((first, second), label)."""
    texts = row[0] if len(row) == 2 and isinstance(row[0], tuple | list) else row[:-1]
    named = dict(zip(["text", "text_pair"], texts, strict=False))
    return {**named, "label": row[-1]} if len(texts) in (1, 2) else None


def _table(lines: Sequence[Line], known: set[str]) -> list[Record]:
    """Without a heading, the columns are known by their numbers from 1."""
    lines = without_title(lines, lambda cells: len(known & {*map(str.lower, cells)}) > 1)
    rows = [row for row in split_table(lines, lambda cells: len(cells) > 1, words=False) if row[1]]
    if not rows:
        return []
    first, width = rows[0][1], len(rows[0][1])
    for row in rows:
        require_width(row, width)
    is_heading = known & {x.lower() for x in first} or _heads_labels(first, rows[1:])
    headings = [x if is_heading and x else str(index + 1) for index, x in enumerate(first)]
    rows = [row for row in rows if not is_heading or row[1] != first]
    return [(number, dict(zip(headings, cells, strict=False))) for number, cells in rows]


def _heads_labels(first: list[str], below: list[Cells]) -> bool:
    """Whether a row of short names has one over a column of few values, and is none of them."""
    columns = zip(first, zip(*(cells for _, cells in below), strict=True), strict=False)
    are_names = all(len(name.split()) <= 2 and not name.isdigit() for name in first)
    return are_names and any(name not in x and 2 * len({*x}) <= len(x) for name, x in columns)


def _key(record: Record, name: str) -> str:
    keys = {str(index + 1): key for index, key in enumerate(record[1])}
    keys |= {key.lower(): key for key in record[1]}
    if name.lower() not in keys:
        raise LineError(record[0], f"no column {name!r}: choose from {', '.join(record[1])}")
    return keys[name.lower()]


def _label_key(records: list[Record], asked: str | None, texts: list[str]) -> str:
    """By its name; or else the one column that has no text."""
    first = records[0]
    usual = [name for name in LABEL_COLUMNS if name in map(str.lower, first[1])]
    if name := asked or next(iter(usual), None):
        return _key(first, str(name))
    others = [*{*first[1]} - {*(_key(first, x) for x in texts), *_prose(records)}]
    if len(others) != 1:
        raise _unclear(first, "--label-column")
    return others[0]


def _text_keys(
    records: list[Record], usual: list[list[str]], label: str | None, count: int
) -> list[str]:
    """By their names; or else the columns of prose, if there are just one or two."""
    first = records[0]
    present = {key.lower() for key in first[1] if key != label}
    for names in (x for x in usual if all(y.lower() in present and not y.isdigit() for y in x)):
        return [_key(first, name) for name in names]
    others = [key for key in first[1] if key != label]
    keys = (
        others if len(others) == (count or 1) else [key for key in _prose(records) if key != label]
    )
    if len(keys) not in (1, 2):
        raise _unclear(first, "--text-column")
    return keys


def _prose(records: Iterable[Record]) -> list[str]:
    """The columns that mostly have spaces, and are not far shorter than the longest."""
    rows = [values for _, values in records]
    columns = {key: [str(row.get(key)) for row in rows] for key in rows[0]}
    spaced = {key: x for key, x in columns.items() if 2 * sum(" " in y for y in x) > len(rows)}
    sizes = {key: sum(map(len, texts)) for key, texts in spaced.items()}
    return [key for key, size in sizes.items() if 3 * size > max(sizes.values())]


def _unclear(record: Record, flag: str) -> LineError:
    return LineError(record[0], f"the columns are {', '.join(record[1])}: choose with {flag}")


def _value(record: Record, key: str, kinds: tuple[type, ...]) -> Any:
    if not isinstance(value := record[1].get(key), kinds):
        cause = "is missing" if value is None else f"cannot be {value!r:.60}"
        raise LineError(record[0], f"{key!r} {cause}")
    return value


def _label(record: Record, key: str, names: Sequence[str] | None) -> str:
    if not (label := str(_value(record, key, (str, int))).strip()):
        raise LineError(record[0], f"{key!r} is missing")
    return str(with_names(Row(record[0], "", label), names).label)
