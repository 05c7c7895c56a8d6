"""A result says what a model found in one text, in the forms that the output formats need."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from elmo_hf.io.results import Row

CONTEXT_CHARACTERS = 200  # on each side of the marks in an excerpt


class Mark(NamedTuple):
    start: int  # in characters
    end: int
    label: str
    group: str | None = None  # for labels that vary, but share a colour and a meaning

    @property
    def key(self) -> str:
        """A legend lists the mark under this name."""
        return self.group or self.label


class View(NamedTuple):
    """A view is a text with marks, which may lie inside each other."""

    text: str
    marks: Sequence[Mark] = ()

    def excerpt(self) -> "View":
        """Keep the marks and the whole words near them. An ellipsis shows each cut."""
        start, end = min(x.start for x in self.marks), max(x.end for x in self.marks)
        before = self.text[max(0, start - CONTEXT_CHARACTERS) : start]
        if len(before) < start:
            before = "… " + _whole_words(before[::-1])[::-1]
        after = self.text[end : end + CONTEXT_CHARACTERS]
        if end + len(after) < len(self.text):
            after = _whole_words(after) + " …"
        shift = len(before) - start
        marks = [x._replace(start=x.start + shift, end=x.end + shift) for x in self.marks]
        return View(before + self.text[start:end] + after, marks)

    def as_line(self) -> "View":
        return View(f"{self.text.rstrip()}\n", self.marks)


class FileRow(NamedTuple):
    row: Row
    lines_before: int = 0  # in the result's text


class Result(ABC):
    """A task's result needs only `to_dict`. The other methods serve further formats."""

    nothing_found: ClassVar[str] = "Nothing was found."  # a page says so if it has no marks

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

    def sections(self) -> "dict[str, Result]":
        """Return the results that show this one in parts, by their titles, if it has no views."""
        return {}

    def rewritten(self) -> str:
        """Return the text as the model would rewrite it, for the format "resolved"."""
        raise NotImplementedError

    def explain(self, key: str) -> str:
        """Say what the marks with this key mean, for the legend of a page."""
        return "as in the model's training data"

    def labelled_words(self) -> list[list[tuple[str, str]]]:
        """Return each sentence's words with their labels, for the format "conll"."""
        return []


def _whole_words(text: str) -> str:
    """Drop the last word, which may be cut. In a script without spaces, punctuation ends one."""
    found = re.match(r"(?s)(.*)\s", text) or re.match(r"(?s)(.*)\W", text)
    return found[1].rstrip() if found else ""
