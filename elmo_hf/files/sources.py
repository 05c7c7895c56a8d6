"""What a job is given in place of a file: a list, or a `datasets.Dataset`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from .text import read_lines

TEXT_COLUMNS = ["text", "sentence", "tokens", "words"]

Source = str | Path | Iterable[Any]


def is_file_name(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def rows_of(source: Any, name: str) -> Iterator[Any]:
    if isinstance(source, Mapping) or hasattr(source, "iloc") or not isinstance(source, Iterable):
        raise TypeError(
            f"{name} must be a file's name, a list or a Dataset, not a {type(source).__name__}; "
            "of several splits, choose one"
        )
    return iter(source)


def read_texts(
    source: Source, name: str, column: str | None = None, encoding: str | None = None
) -> Iterator[str | Sequence[str]]:
    """The sentences, raw or split, of a file, of several, of a list or of a Dataset's column.

    A list is of files if it begins with a `Path`, or with the name of a file that exists.
    """
    rows: Iterator[Any] = iter([source]) if is_file_name(source) else rows_of(source, name)
    first = list(islice(rows, 1))
    rows = chain(first, rows)
    if is_file_name(source) or any(map(_names_a_file, first)):
        return (line for path in rows for line in read_lines(path, encoding))
    return (_text(row, column, f"{name}, row {n}") for n, row in enumerate(rows, start=1))


def _names_a_file(item: object) -> bool:
    # Unlike `Path.is_file`, this takes a sentence that is too long for a name.
    return isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item))  # noqa: PTH113


def _text(row: Any, column: str | None, place: str) -> str | Sequence[str]:
    if isinstance(row, Mapping):
        column = column or next((name for name in TEXT_COLUMNS if name in row), None)
        if column not in row:
            raise ValueError(f"{place}: the columns are {', '.join(row)}: name one as text_column")
        row = row[column]
    if not (
        isinstance(row, Iterable) and (isinstance(row, str) or all(isinstance(x, str) for x in row))
    ):
        raise ValueError(f"{place}: {row!r:.60} is neither text nor a list of words")
    return row if isinstance(row, str) else list(row)
