"""A result says what a model found in one text, in the forms that the output formats need."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from elmo_hf.io.results import Row


class Mark(NamedTuple):
    start: int  # in characters
    end: int
    label: str


class View(NamedTuple):
    """A view is a text with marks, which may lie inside each other."""

    text: str
    marks: Sequence[Mark] = ()


class FileRow(NamedTuple):
    row: Row
    lines_before: int = 0  # in the result's text


class Result(ABC):
    """A task's result needs only `to_dict`. The other methods serve further formats."""

    @abstractmethod
    def to_dict(self) -> dict[str, object]:
        """Return the row that the command writes for a record, without the record's id or place."""

    def file_rows(self, offset: int) -> list[FileRow]:
        """Return the rows for plain text, which begins `offset` characters into its file."""
        return [FileRow(self.to_dict())]

    def table_row(self, row: Row) -> Row:
        """Turn one of its rows into the cells of a table."""
        return row

    def views(self) -> list[View]:
        """Return the marked texts that show the result on a terminal or a page."""
        return []

    def labelled_words(self) -> list[list[tuple[str, str]]]:
        """Return each sentence's words with their labels, for the format "conll"."""
        return []
