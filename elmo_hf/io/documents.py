"""Texts without labels, as a stream: the lines of files, or the records of a table or of JSON."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from elmo_hf_settings.reading import ReadOptions, listed

from .columns import IDS, TEXT_NAMES, Columns
from .files import Wanted
from .formats import FORMATS, format_of
from .objects import plain, rows_of
from .records import Place, Record, peek
from .sources import Source, object_records, open_files, paths_of

FORMAT_NAMES = ["parquet", "jsonl", "json", "conllu", "fasttext", "tsv", "csv", "text", "document"]

Text = str | Sequence[str]  # raw, or its words


@dataclass(frozen=True)
class Document:
    texts: tuple[Text, ...]  # one, or the two of a pair
    place: Place
    id: str | int | None = None
    ending: str | None = None  # of a line of plain text. A record has none

    @property
    def text(self) -> Text:
        return self.texts[0]

    @property
    def is_record(self) -> bool:
        return self.ending is None

    @property
    def origin(self) -> dict[str, object]:
        """What a result carries, by which it is matched with its record."""
        if self.id is not None:
            return {"id": self.id}
        return {"file": self.place.source, "line": self.place.number}


class Shape(NamedTuple):
    """The texts that each record must have."""

    counts: Collection[int] = (1,)
    preferred: Sequence[str] = ()  # the columns that a model was trained on


def read_documents(
    source: Source,
    reading: ReadOptions,
    formats: Sequence[str] = FORMAT_NAMES,
    shape: Shape | None = None,
    name: str = "the text",
) -> Iterator[Document]:
    """Every record gives one, an empty text too."""
    shape, paths = shape or Shape(), paths_of(source)
    if paths is None:
        records = object_records(source, name, _from_text, "text, a list of words")
        yield from documents_of(records, reading, shape)
        return
    wanted = Wanted(formats, {*TEXT_NAMES, *map(str.lower, shape.preferred)})
    for file in open_files(paths, wanted, reading):
        kind = format_of(file)
        records = FORMATS[kind].records(file)
        if kind in ("text", "document") and not reading.text_columns:
            for place, values in records:
                text = _split(str(values["text"]), reading)
                yield Document((text,), place, ending=str(values.get("ending", "")))
        else:
            yield from documents_of(records, reading, shape)


def documents_of(
    records: Iterable[Record], reading: ReadOptions, shape: Shape
) -> Iterator[Document]:
    sample, records = peek(records)
    if not sample:
        return
    columns = Columns(sample)
    keys = columns.choose_texts(reading.text_columns, shape.counts, preferred=shape.preferred)
    if len(keys) not in shape.counts:
        wanted = " or ".join(["once", "twice"][count - 1] for count in shape.counts)
        raise ValueError(f"{sample[0].place.source}: give --text-column {wanted}")
    id_key = next(iter(columns.usual(IDS)), "")
    for record in records:
        id_ = record.values.get(id_key)
        texts = tuple(_split(text_of(record, key, empty=""), reading) for key in keys)
        if not isinstance(id_, str | int):
            id_ = None if id_ is None else str(id_)
        yield Document(texts, record.place, None if id_ == "" else id_)


def text_of(record: Record, key: str, empty: str | None = None) -> Text:
    """A text that is null is `empty`, if that is given. A number is taken as it is written."""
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


def texts_in(
    source: Iterable[object], text_column: str | Sequence[str] | None, shape: Shape | None = None
) -> Iterator[object]:
    """For a method that takes texts: each item itself, or the text or pair in a table's row."""
    if isinstance(source, str):
        raise TypeError("expected several texts, not one string: put it in a list")
    first, rows = peek(rows_of(source, "the texts"), 1)
    if not any(isinstance(row, Mapping) for _, row in first):
        return (row if isinstance(row, tuple) else plain(row) for _, row in rows)
    records = (Record(place, x if isinstance(x, dict) else {"text": x}) for place, x in rows)
    found = documents_of(records, ReadOptions(text_columns=listed(text_column)), shape or Shape())
    return (x.text if len(x.texts) == 1 else x.texts for x in found)


def _from_text(row: object) -> dict[str, object] | None:
    return {"text": row} if isinstance(row, str | list) else None


def _split(text: Text, reading: ReadOptions) -> Text:
    return text.split() if reading.pretokenized and isinstance(text, str) else text
