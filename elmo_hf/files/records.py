"""Dictionaries with their numbers: from JSON lines, a JSON array, a list or a Dataset."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from .sources import rows_of
from .text import MAX_LINE_CHARACTERS, Line, LineError, read_lines, source_name, too_long

Record = tuple[int, dict[str, Any]]

MAX_ARRAY_CHARACTERS = 500_000_000  # annotation tools export a whole project on one line


def numbered_lines(path: str | Path, encoding: str | None) -> list[Line]:
    """Those of a table or of JSON."""
    lines = list(enumerate(read_lines(path, encoding, longest=MAX_ARRAY_CHARACTERS), start=1))
    for number, text in lines if json_unit(lines) != "record" else []:
        if len(text) > MAX_LINE_CHARACTERS:
            raise ValueError(f"{source_name(path)}, line {number}: {too_long(MAX_LINE_CHARACTERS)}")
    return lines


def json_unit(lines: Sequence[Line]) -> str | None:
    """What the numbers of `read_json` count: "line", or "record" in an array. None if not JSON."""
    start = "".join(islice((text[:1000] for _, text in lines if _holds_json(text)), 3))
    found = re.match(r'\s*(\[?)\s*{\s*"[^"]*"\s*:', start)
    return found and ("record" if found[1] else "line")


def read_json(lines: Sequence[Line]) -> Iterator[Record]:
    values: Any = ((n, _parse(n, text)) for n, text in lines if _holds_json(text))
    if json_unit(lines) == "record":
        whole = "\n".join(text if _holds_json(text) else "" for _, text in lines)
        values = enumerate(_parse(None, whole), start=1)
    for number, value in values:
        if not isinstance(value, dict):
            raise LineError(number, "not a JSON object")
        yield number, value


def read_rows(source: Any, name: str, from_tuple: Callable[[Any], Any]) -> Iterator[Record]:
    """A row may be a tuple. A Dataset's `ClassLabel` numbers become their names."""
    features = getattr(source, "features", None) or {}
    tables = {key: getattr(getattr(x, "feature", x), "names", None) for key, x in features.items()}
    for number, row in enumerate(rows_of(source, name), start=1):
        row = from_tuple(row) if isinstance(row, tuple | list) else row
        if not isinstance(row, Mapping):
            raise LineError(
                number,
                "neither a pair of words and labels, a text with its label, nor a dictionary",
            )
        yield number, {key: _named(value, tables.get(key)) for key, value in row.items()}


def key_among(record: Record, key: str | None, usual: Sequence[str], flag: str) -> str:
    """The key that was asked for, or else the first of the usual ones that has a value."""
    number, values = record
    keys = {name.lower(): name for name, value in values.items() if value is not None}
    key = key or next((keys[name] for name in usual if name in keys), None)
    if key not in values:
        raise LineError(number, f"the keys are {', '.join(values)}: name the right one with {flag}")
    return str(key)


def _holds_json(text: str) -> bool:
    return bool(text.strip()) and not text.startswith(("#", "//"))


def _parse(number: int | None, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"not valid JSON ({getattr(error, 'msg', error)})"
        if number is None:
            raise LineError(getattr(error, "lineno", 1), cause, "line") from None
        raise LineError(number, f"{cause}: give one object a line, or one array of them") from None


def _named(value: Any, names: list[str] | None) -> Any:
    """A number that has no name, such as -1 for "not labelled", is left to be refused."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, tuple | list):
        return [_named(item, names) for item in value]
    return names[value] if names and value in range(len(names)) else value
