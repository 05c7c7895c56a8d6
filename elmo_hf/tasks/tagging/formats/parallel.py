"""One file has the words of a sentence on each line, and the other has their labels."""

from collections.abc import Iterator

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import parallel_files
from elmo_hf.tasks.tagging.sentences import Sentence, pair_up

from . import fasta


def recognise(file: File) -> bool:
    return parallel_files.labels_of(file.path) is not None


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    if fasta.recognise(file):
        return fasta.read(file, notes)
    lines = parallel_files.read_lines(file, parallel_files.labels_of(file.path), notes)
    return (pair_up(place, text.split(), labels.split()) for place, text, labels in lines)
