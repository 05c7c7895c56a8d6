"""These functions read JSON lines, and files that are one JSON value."""

import json
import re
from collections.abc import Iterator

from .files import File
from .records import Place, Record

_OBJECT, _PAIR = r'{\s*"[^"]*"\s*:', r'\[\s*"(?:[^"\\]|\\.)*"\s*,\s*{'  # as spaCy's [text, {...}]


def is_json_lines(file: File) -> bool:
    start = _start(file)
    if start and re.match(rf"\s*({_OBJECT}|{_PAIR}).*}}]?\s*$", start[0]):
        return True
    is_an_array = re.match(r"\s*\[\s*[{[]", "".join(text[:100] for text in start[:2]))
    return bool(file.suffixes & {".jsonl", ".ndjson"}) and not is_an_array


def is_json(file: File) -> bool:
    start = "".join(text[:10_000] for text in _start(file)[:6])
    is_records = re.match(rf"\s*(\[?\s*{_OBJECT}|\[\s*{_PAIR})", start)
    return is_records is not None or (".json" in file.suffixes and bool(start))


def json_lines(file: File) -> Iterator[Record]:
    for number, text in file.lines():
        if _holds_json(text):
            advice = ": give one object a line, or one array of them"
            yield _record(file.place(number), _parse(file, text, number, advice))


def json_array(file: File) -> Iterator[Record]:
    whole = "\n".join(text if _holds_json(text) else "" for _, text in file.lines())
    value = _parse(file, whole, first_line=1)
    if isinstance(value, dict) and _holds_splits(value):
        raise ValueError(
            f"{file.name} holds several splits ({', '.join(value)}), which is a format that we do "
            "not read: save each split as a file of its own"
        )
    for number, item in enumerate(value if isinstance(value, list) else [value], start=1):
        yield _record(file.place(number, "record"), item)


def _holds_splits(value: dict[str, object]) -> bool:
    return len(value) > 1 and isinstance(value.get("train"), list | dict)


def _record(place: Place, value: object) -> Record:
    match value:
        case dict():
            return Record(place, value)
        case [str() as text, dict() as annotations]:
            return Record(place, {"text": text, **annotations})
        case str():
            return Record(place, {"text": value})
    raise place.error("not a JSON object")


def _parse(file: File, text: str, first_line: int, advice: str = "") -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        place = file.place(first_line + getattr(error, "lineno", 1) - 1)
        cause = f"not valid JSON ({getattr(error, 'msg', error)}){advice}"
        raise place.error(cause + file.other_formats) from None


def _start(file: File) -> list[str]:
    return [text for text in file.sample if _holds_json(text)]


def _holds_json(text: str) -> bool:
    return bool(text.strip()) and not text.startswith(("#", "//"))
