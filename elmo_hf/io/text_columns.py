"""These functions find the column of a text, or the two columns of a pair, and read them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from .cells import is_number
from .records import Record
from .table import Table

_SECOND_ENDINGS = [("1", "2"), ("_1", "_2"), ("_a", "_b"), ("", "_b"), ("", "_pair"), ("", "2")]
PAIRS = [
    ["premise", "hypothesis"],
    *([x + a, x + b] for x in ("sentence", "text", "question") for a, b in _SECOND_ENDINGS),
    *(
        [first, second]
        for first in ("question", "query")
        for second in ("sentence", "passage", "context", "text", "document")
    ),
]
OTHER_TEXTS = ["review", "tweet", "content", "message", "comment", "body", "utterance", "document"]
TEXT_RANKS = [["text"], ["sentence"], ["tokens"], ["words"], OTHER_TEXTS, ["sequence"]]
TEXT_NAMES = {"id", "word", *(name for names in [*TEXT_RANKS, *PAIRS] for name in names)}

Text = str | Sequence[str]  # raw, or its words


class Shape(NamedTuple):
    """A shape says which texts each record must have."""

    counts: Collection[int] = (1,)  # 1 for a single text, and 2 for a pair
    preferred: Sequence[str] = ()  # the columns that a model was trained on
    other_flag: str = ""  # which an error about the columns names beside --text-column


def choose_texts(table: Table, shape: Shape, taken: Collection[str] = ()) -> list[str]:
    """Choose by the option, else by the headings, else the columns that alone are left."""
    flag = "--text-column" + (", twice for a pair" if 2 in shape.counts else "") + shape.other_flag
    if table.reading.text_columns:
        keys = [table.named(name, "--text-column") for name in table.reading.text_columns]
        if len(keys) not in shape.counts:
            times = " or ".join(["once", "twice"][count - 1] for count in shape.counts)
            trained = f"the model reads {' and '.join(shape.preferred)}; " * bool(shape.preferred)
            raise ValueError(f"{table.sample[0].place.source}: {trained}give --text-column {times}")
        return keys

    keys = _headed_as_texts(table, shape, taken, flag) or _left_over(table, shape, taken)
    if not keys:
        raise table.unclear("nothing says which is the text", flag)
    for key in keys:
        if len(table.others(taken)) > len(keys) and _holds_only_numbers(table, key):
            raise table.unclear(f"{key!r} holds numbers, and not text", flag)
    return keys


def with_pairs(table: Table, shape: Shape) -> Table:
    """Give a column to each text of a pair. Two strings are a pair unless other rows are words."""
    texts = [record.values.get("text") for record in table.sample]
    if 2 not in shape.counts or not all(isinstance(x, list) and len(x) == 2 for x in texts):
        return table

    def widened(record: Record) -> Record:
        match record.values.get("text"):
            case [first, second]:
                return Record(record.place, {**record.values, "text": first, "text_pair": second})
        return record

    reading = replace(table.reading, text_columns=())
    return Table(map(widened, table), reading, table.is_typed, len(table.sample))


def text_of(record: Record, key: str, empty: str | None = None) -> Text:
    """Read a text or a list of words. Null is read as `empty`, if that is given."""
    value = record.values.get(key)
    if value is None and key in record.values and empty is not None:
        return empty
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        if 2 * sum(word.count(" ") > 2 for word in value) > len(value):
            raise record.place.error(f"{key!r} is a list of texts: give each a record of its own")
        return value
    if isinstance(value, str | int | float):
        return str(value)
    cause = "is missing" if value is None else f"is neither text nor a list of words: {value!r:.60}"
    raise record.place.error(f"{key!r} {cause}")


def _headed_as_texts(table: Table, shape: Shape, taken: Collection[str], flag: str) -> list[str]:
    preferred = [name.lower() for name in shape.preferred if not name.isdigit()]
    for names in [preferred, *PAIRS]:
        keys = [key for key in table.usual(names) if key not in taken]
        if len(keys) == len(names) and len(keys) in shape.counts:
            return keys
    if 1 not in shape.counts:
        return []
    taken_names = {key.lower() for key in taken}
    ranks = [[name for name in names if name not in taken_names] for names in TEXT_RANKS]
    key = table.choose(ranks, "the text", flag)
    return [key] if key else []


def _left_over(table: Table, shape: Shape, taken: Collection[str]) -> list[str]:
    """Return the remaining columns if there is no choice among them."""
    keys = table.keys if len(table.keys) == 1 and not taken else table.others(taken)
    is_beside_a_label = bool(taken) and table.has_heading
    if len(keys) != min(shape.counts) or (is_beside_a_label and _holds_classes(table, keys[0])):
        return []
    return keys


def _holds_classes(table: Table, key: str) -> bool:
    values = [str(value) for value in table.values(key)]
    return 2 * len(set(values)) <= len(values) and all(x.isascii() and " " not in x for x in values)


def _holds_only_numbers(table: Table, key: str) -> bool:
    values = table.values(key)
    return bool(values) and all(is_number(str(value)) for value in values)
