"""One file has a text on each line, and the other has its label."""

from collections.abc import Iterator
from pathlib import Path

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import parallel_files

from .texts import LabelledText


def recognise(file: File) -> bool:
    return _labels_of(file.path) is not None


def read(file: File, notes: Notes) -> Iterator[LabelledText]:
    lines = parallel_files.read_lines(file, _labels_of(file.path), notes)
    return (LabelledText(place, (text,), label) for place, text, label in lines)


def _labels_of(texts: Path) -> Path | None:
    if texts.name == "seq.in":  # whose seq.out has a label for each word
        classes = texts.with_name(parallel_files.CLASSES_OF_SEQ_IN)
        return classes if classes.is_file() else None
    return parallel_files.labels_of(texts)
