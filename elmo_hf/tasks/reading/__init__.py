"""Labelled data is read in four steps, and nothing after the format knows the format.

    source -> container (lines, CSV, JSON, Parquet) -> format -> records -> the task's check

Each task has a folder `formats/`, with a file for each format and one table of them.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Protocol, TypeVar

from elmo_hf.io.files import File, Wanted
from elmo_hf.io.foreign import unread_format
from elmo_hf.io.formats import FORMATS, named_format, refusal
from elmo_hf.io.objects import rows_of
from elmo_hf.io.records import Notes
from elmo_hf.io.sources import FromRow, Source, object_records, paths_of
from elmo_hf.io.table import Table
from elmo_hf_settings.reading import ReadOptions

from .folders import labelled_files

TYPED_CONTAINERS = ["parquet", "jsonl", "json"]

Input = TypeVar("Input", contravariant=True)
Plain = TypeVar("Plain", covariant=True)  # a record in a task's plain layout


class Format(Protocol[Input, Plain]):
    """A format is a module with a test and a reader."""

    def recognise(self, source: Input, /) -> bool: ...

    def read(self, source: Input, notes: Notes, /) -> Iterator[Plain]: ...


@dataclass(frozen=True)
class Formats(Generic[Plain]):
    """This is a task's table of formats. They are tested in their order."""

    of_files: Mapping[str, Format[File, Plain]]  # which have a syntax of their own
    of_tables: Sequence[Format[Table, Plain]]  # in any container. The last takes every table
    from_tuple: FromRow
    other_containers: Sequence[str] = ()  # of `io.formats`, beside JSON and Parquet
    headings: Collection[str] = ()  # by which a table's heading is known, in lower case

    @property
    def names(self) -> list[str]:
        """List what `--input-format` may name."""
        return [*TYPED_CONTAINERS, *self.of_files, *self.other_containers]

    def read(
        self, source: Source, name: str, reading: ReadOptions, notes: Notes
    ) -> Iterator[Plain]:
        paths = paths_of(source, texts_possible=False)
        if paths is None:
            yield from self._read_table(self._table_of_rows(source, name, reading), notes)
            return
        wanted = Wanted(self.names, self.headings)
        for path, partner in labelled_files(paths, reading.input_format, notes):
            yield from self._read_file(File(path, wanted, reading, partner), notes)

    def _table_of_rows(self, source: Source, name: str, reading: ReadOptions) -> Table:
        rows = [row for _, row in rows_of(source, name)]
        if not any(isinstance(row, Mapping) for row in rows):  # tuples have no columns to choose
            reading = replace(reading, word_column=None, text_columns=(), label_columns=())
        records = object_records(rows, name, self.from_tuple, "a pair or a triple of this task")
        return Table(records, reading, sample_size=None)

    def _read_file(self, file: File, notes: Notes) -> Iterator[Plain]:
        name = named_format(file) or self._recognise(file)
        if name is None:
            return
        if name in self.of_files:
            yield from self.of_files[name].read(file, notes)
        else:
            container = FORMATS[name]
            table = Table(container.records(file), file.reading, container.is_typed, None)
            yield from self._read_table(table, notes)

    def _recognise(self, file: File) -> str | None:
        """Name the file's format. An empty file has none."""
        for name in TYPED_CONTAINERS:
            if FORMATS[name].recognise(file):
                return name
        if unread_format(file) or self._is_for_another_job(file):
            raise refusal(file)
        for name, file_format in self.of_files.items():
            if file_format.recognise(file):
                return name
        for name in self.other_containers:
            if FORMATS[name].recognise(file):
                return name
        if file.sample:
            raise refusal(file)
        return None

    def _is_for_another_job(self, file: File) -> bool:
        others = [name for name in ("html", "fasta", "fasttext") if name not in self.names]
        return any(FORMATS[name].recognise(file) for name in others)

    def _read_table(self, table: Table, notes: Notes) -> Iterator[Plain]:
        if table.sample:
            layout = next(x for x in self.of_tables if x.recognise(table))
            yield from layout.read(table, notes)
