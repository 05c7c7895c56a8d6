"""The documents and sentences of a file in the layout of CoNLL-2012."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from elmo_hf.io.files import File, Wanted
from elmo_hf.io.formats import FORMATS, format_of
from elmo_hf.io.records import Place, Record
from elmo_hf.io.sources import Source, object_records, open_files, paths_of
from elmo_hf_settings.reading import ReadOptions

WANTED = Wanted(["parquet", "jsonl", "json", "tsv", "columns"])
WORD_COLUMN = 4  # from 1

Read = TypeVar("Read")


class Sentence(NamedTuple):
    document: tuple[object, ...]  # the same for all sentences of one
    place: Place  # of its first word
    words: list[str]
    columns: list[tuple[str, ...]]


def read_each(
    source: Source,
    name: str,
    reading: ReadOptions,
    keys: tuple[str, str],
    from_record: Callable[[Record], Read],
    from_sentences: Callable[[Iterator[Sentence]], Iterable[Read]],
) -> Iterator[Read]:
    """From files of columns, or from records. A pair in Python is a record with those `keys`."""

    def from_pair(row: object) -> dict[str, object] | None:
        match row:
            case [first, second]:
                return {keys[0]: first, keys[1]: second}
        return None

    paths = paths_of(source, texts_possible=False)
    if paths is None:
        records = object_records(source, name, from_pair, f"a pair of {' and '.join(keys)}")
        yield from map(from_record, records)
        return
    for file in open_files(paths, WANTED, reading):
        kind = FORMATS[format_of(file)]
        if kind.cells is None:
            yield from map(from_record, kind.records(file))
        else:
            yield from from_sentences(read_sentences(file))


def read_sentences(file: File) -> Iterator[Sentence]:
    asked = file.reading.word_column or str(WORD_COLUMN)
    if not asked.isdigit() or int(asked) < 1:
        raise ValueError(f"{file.name} has no heading: give --word-column as a number from 1")
    for begun, place, rows in _blocks(file):
        for offset, cells in enumerate(rows):
            if len(cells) != len(rows[0]):
                cause = f"{len(cells)} columns, where this sentence has {len(rows[0])}"
                raise file.place(place.number + offset).error(cause)
        if len(rows[0]) <= int(asked):
            raise place.error(
                f"{len(rows[0])} columns: in CoNLL-2012 the word is in column {asked}, and the "
                "labels follow it; --word-column names another"
            )
        columns = list(zip(*rows, strict=True))
        # Without "#begin document", the first two columns tell: the document's name and its part.
        document = (begun,) if begun or int(asked) != WORD_COLUMN else tuple(rows[0][:2])
        yield Sentence(document, place, list(columns[int(asked) - 1]), columns)


def _blocks(file: File) -> Iterator[tuple[int, Place, list[list[str]]]]:
    """Each sentence's rows, with the number of documents that have begun, and its place."""
    document, first = 0, 0
    rows: list[list[str]] = []
    for number, text in file.lines():
        is_remark = text.lower().startswith(("#begin", "#end")) or (text[:1] == "#" and not rows)
        if rows and (is_remark or not text.strip()):
            yield document, file.place(first), rows
            rows = []
        if text.lower().startswith("#begin"):
            document += 1
        elif text.strip() and not is_remark:
            first = first if rows else number
            cells = text.strip(" ").split("\t") if "\t" in text.strip() else text.split()
            rows.append([cell.strip(" ") for cell in cells if cell.strip(" ")])
    if rows:
        yield document, file.place(first), rows
