"""Texts without labels are read as a stream: the lines of files, or the records of tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from elmo_hf_settings.reading import ReadOptions, listed

from .files import Wanted
from .formats import FORMATS, format_of
from .objects import plain, rows_of
from .records import Place, Record, peek
from .sources import Source, object_records, open_files, paths_of
from .table import IDS, Table
from .text_columns import TEXT_NAMES, Shape, Text, choose_texts, text_of, with_pairs

__all__ = ["FORMAT_NAMES", "Document", "Shape", "Text", "read_documents", "read_tables", "texts_in"]

FORMAT_NAMES = list(FORMATS)
TABLE_FORMATS = ["parquet", "jsonl", "json", "csv", "tsv"]


@dataclass(frozen=True)
class Document:
    texts: tuple[Text, ...]  # one, or the two of a pair
    place: Place
    id: str | int | None = None
    ending: str | None = None  # of a line of plain text. A record has none
    columns: Mapping[str, object] = field(default_factory=dict)  # all of its row in a table
    is_protein: bool = False

    @property
    def text(self) -> Text:
        return self.texts[0]

    @property
    def is_record(self) -> bool:
        return self.ending is None

    @property
    def origin(self) -> dict[str, object]:
        """Give the keys by which a result is matched with its record."""
        if self.id is not None:
            return {"id": self.id}
        return {"file": self.place.source, "line": self.place.number}


def read_documents(
    source: Source,
    reading: ReadOptions,
    formats: Sequence[str] = FORMAT_NAMES,
    shape: Shape | None = None,
    name: str = "the text",
) -> Iterator[Document]:
    """Yield a document for every line or record, even if its text is empty."""
    shape, paths = shape or Shape(), paths_of(source)
    if paths is None:
        records = object_records(source, name, _from_text, "text, a list of words")
        yield from _documents(Table(records, reading), shape)
        return
    wanted = Wanted(formats, {*TEXT_NAMES, *map(str.lower, shape.preferred)})
    for file in open_files(paths, wanted, reading):
        kind = format_of(file)
        records = FORMATS[kind].records(file)
        if FORMATS[kind].is_prose and not reading.text_columns:
            for place, values in records:
                text = _split(str(values["text"]), reading)
                yield Document((text,), place, ending=str(values.get("ending", "")))
            continue
        documents = _documents(Table(records, reading), shape)
        if kind in ("fasta", "conllu"):  # whose keys are ours, and not the user's columns
            documents = (replace(x, columns={}, is_protein=kind == "fasta") for x in documents)
        yield from documents


def read_tables(source: Source, reading: ReadOptions) -> Iterator[Table]:
    """Yield each file, or the rows in Python, as a table whose columns the job chooses."""
    paths = paths_of(source)
    if paths is None:
        sources = iter([object_records(source, "the table", lambda _: None, "a row of a table")])
    else:
        files = open_files(paths, Wanted(TABLE_FORMATS, TEXT_NAMES), reading)
        sources = (FORMATS[format_of(file)].records(file) for file in files)
    tables = (Table(records, reading) for records in sources)
    return (table for table in tables if table.sample)


def texts_in(
    source: Iterable[object], text_column: str | Sequence[str] | None, shape: Shape | None = None
) -> Iterator[object]:
    """Yield each item that a method was given, or the text or pair in each row of a table."""
    if isinstance(source, str):
        raise TypeError("expected several texts, not one string: put it in a list")
    first, rows = peek(rows_of(source, "the texts"), 1)
    if not any(isinstance(row, Mapping) for _, row in first):
        return (row if isinstance(row, tuple) else plain(row) for _, row in rows)
    records = (Record(place, x if isinstance(x, dict) else {"text": x}) for place, x in rows)
    table = Table(records, ReadOptions(text_columns=listed(text_column)))
    return (x.text if len(x.texts) == 1 else x.texts for x in _documents(table, shape or Shape()))


def id_of(record: Record, table: Table) -> str | int | None:
    keys = table.usual(IDS)
    value = record.values.get(keys[0]) if keys else None
    if value is None or value == "":
        return None
    return value if isinstance(value, str | int) else str(value)


def _documents(table: Table, shape: Shape) -> Iterator[Document]:
    if not table.sample:
        return
    table = with_pairs(table, shape)
    keys = choose_texts(table, shape)
    for record in table:
        texts = tuple(_split(text_of(record, key, empty=""), table.reading) for key in keys)
        yield Document(texts, record.place, id_of(record, table), columns=record.values)


def _from_text(row: object) -> dict[str, object] | None:
    return {"text": row} if isinstance(row, str | list) else None


def _split(text: Text, reading: ReadOptions) -> Text:
    return text.split() if reading.pretokenized and isinstance(text, str) else text
