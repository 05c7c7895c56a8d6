"""Each line has a label, a space and a text. The label is a number, or one like TREC's LOC:city."""

import re
from collections.abc import Iterator

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes

from .texts import LabelledText

_LINE = re.compile(r"([-+]?\d{1,2}|[A-Z]+:[a-z]+) +\S.*")


def recognise(file: File) -> bool:
    lines = file.data_sample
    if not lines or file.suffixes & {".csv", ".tsv"} or any("\t" in line for line in file.sample):
        return False
    is_a_table = all(re.search(r"\S[,;|]\S", line) for line in lines)  # as in 1 May,Fine,good
    return not is_a_table and all(map(_LINE.fullmatch, lines))


def read(file: File, notes: Notes) -> Iterator[LabelledText]:
    notes.choose("labels from the first word of each line, text from the rest")
    for number, line in file.lines():
        if line.strip() and not line.startswith("# "):
            label, _, text = line.strip().partition(" ")
            yield LabelledText(file.place(number), (text.strip(),), label)
