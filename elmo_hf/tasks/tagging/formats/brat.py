"""brat keeps its entities in an .ann file, and their text in the .txt file beside it."""

import re
from collections.abc import Iterator

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes, Record
from elmo_hf.tasks.tagging.sentences import Sentence

from .character_spans import SpanReader

_ENTITY = re.compile(r"T\S*\t(?P<type>\S+) (?P<start>\d+)(?P<gaps> \d+;\d+)* (?P<end>\d+)\t(.*)")


def recognise(file: File) -> bool:
    return file.path.suffix.lower() == ".ann"


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    source = file.path.with_suffix(".txt")
    if not source.is_file():
        raise ValueError(f"{file.name} has brat's annotations, and their text {source} is missing")
    notes.choose("text from the .txt files, spans of characters from the .ann files")
    spans = [_span(file, number, line) for number, line in file.lines() if line.startswith("T")]
    text = "".join(File(source, file.wanted, file.reading).whole_lines())
    record = Record(file.place(1), {"text": text, "spans": spans})
    yield SpanReader([record], "text", "spans", file.reading.pretokenized, notes).read(record)


def _span(file: File, number: int, line: str) -> dict[str, object]:
    """An entity with a gap becomes all that it covers."""
    entity = _ENTITY.fullmatch(line)
    if not entity:
        raise file.place(number).error("not an entity of brat's, such as T1\tPER 0 3\tAda")
    return {
        "label": entity["type"],
        "start": int(entity["start"]),
        "end": int(entity["end"]),
        "text": None if entity["gaps"] else entity[5],
    }
