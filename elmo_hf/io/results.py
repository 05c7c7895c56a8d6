"""Results go to the terminal or a file, as JSON lines or as a table that stays text."""

import csv
import io
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from .atomic import IS_READ, is_among, staged
from .cells import is_number
from .records import peek
from .text import printable, to_json

SEPARATORS = {"tsv": "\t", "csv": ","}
SUFFIXES = {".jsonl": "jsonl", ".json": "jsonl", ".tsv": "tsv", ".csv": "csv", ".html": "html"}
SUFFIXES |= {".conll": "conll", ".txt": "text"}
_SIGNED_WORDS = re.compile(r"[-+@][^=(|!\d]*")  # without a call, a link or a reference to a cell

Row = Mapping[str, object]


def write_text(parts: Iterable[str], output: Path | None, reads: Sequence[str | Path]) -> None:
    """Write to a file, or else to standard output.

    The file may not be one that the run `reads`, unless it is an earlier result in a folder.
    """
    if output is not None and output.is_dir():
        raise IsADirectoryError(f"{output} is a folder: choose a file as the output")
    if output is None:
        sys.stdout.writelines(parts)
        sys.stdout.flush()
        return
    folders = [Path(source) for source in reads if Path(source).is_dir()]
    files = [source for source in reads if Path(source) not in folders]
    with staged(output, reads=files) as path, path.open("w", encoding="utf-8", newline="") as file:
        if output.is_file() and is_among(output, folders):
            first, parts = peek(filter(None, parts), 1)
            if not _is_an_earlier_result(output, "".join(first)):
                raise ValueError(f"{output} {IS_READ}")
        file.writelines(parts)


def _is_an_earlier_result(file: Path, start: str) -> bool:
    """Tell a result from the user's own data, by how this run's result starts.

    It has the same heading or the same keys, or it begins with the name of a file and a line.
    """
    with file.open(encoding="utf-8", errors="replace") as stream:
        earlier = stream.read(len(start)) + stream.readline()
    if not earlier or (start.strip() and earlier.startswith(start)):
        return True
    first_line = earlier.partition("\n")[0]
    origin = re.match(r"(?:# id = )?(.+?):\d+\b", first_line)
    if origin and os.path.isfile(origin[1]):  # noqa: PTH113 (`Path` raises on a very long name)
        return True
    return _keys(first_line) == _keys(start) != set()


def _keys(line: str) -> set[str]:
    with suppress(ValueError, AttributeError):
        return json.loads(line).keys() - {"id", "file", "line"}
    return set()


def format_for(output: Path | None, formats: Sequence[str]) -> str | None:
    """Return the one of these formats that the output's extension names."""
    found = SUFFIXES.get(output.suffix.lower()) if output else None
    return found if found in formats else None


def as_rows(rows: Iterable[Row], kind: str, keeps_signs: bool = False) -> Iterator[str]:
    """Write rows as "jsonl", "tsv" or "csv". A table's heading is the keys of its first row.

    With `keeps_signs`, a cell such as "--" or "+animate", which can run nothing, is left as it is.
    """
    if kind == "jsonl":
        yield from (to_json(row) + "\n" for row in rows)
        return
    heading: list[str] = []
    for row in rows:
        if not heading:
            heading = list(row)
            yield table_line(heading, kind, keeps_signs)
        # Where only some records have an id, the others' place stands in that column.
        place = f"{row.get('file')}:{row.get('line')}"
        fallback = {"id": place, "file": row.get("id")}
        yield table_line([row.get(key, fallback.get(key)) for key in heading], kind, keeps_signs)


def with_all_keys(rows: Iterable[Row]) -> Iterator[Row]:
    """Give each row the keys of all, so that a table loses none. The rows wait on disk."""
    blank: dict[str, object] = {}
    with tempfile.TemporaryFile("w+", encoding="utf-8") as file:
        for row in rows:
            blank |= dict.fromkeys(row)
            file.write(to_json(row) + "\n")
        file.seek(0)
        yield from (blank | json.loads(line) for line in file)


def table_line(values: Iterable[object], kind: str, keeps_signs: bool = False) -> str:
    line = io.StringIO()
    writer = csv.writer(line, delimiter=SEPARATORS[kind], lineterminator="\n")
    writer.writerow(_cell(value, keeps_signs) for value in values)
    return line.getvalue()


def _cell(value: object, keeps_signs: bool) -> str:
    """A spreadsheet would run a text that begins with one of these signs, so an ' goes first."""
    if isinstance(value, list | dict):
        return to_json(value)
    text = printable("" if value is None else str(value).replace("\r\n", "\n"), keep="\n\t")
    if keeps_signs and _SIGNED_WORDS.fullmatch(text):
        return text
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and len(text) > 1
    return f"'{text}" if is_formula and not is_number(text) else text
