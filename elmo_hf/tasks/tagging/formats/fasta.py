"""A protein's labels stand on the line below its residues, or under its id in a second FASTA."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from elmo_hf.io.fasta import fasta_records, is_fasta, read_entries
from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import parallel_files
from elmo_hf.tasks.tagging.sentences import Sentence, pair_up

_SPLIT = re.compile(r"\bSET=(\S+)")  # as FLIP's headers have it


def recognise(file: File) -> bool:
    return is_fasta(file)


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    if labels_path := file.partner or parallel_files.labels_of(file.path):
        yield from _from_two_files(file, labels_path, notes)
        return
    notes.choose("residues from each protein's first line, labels from its second")
    for place, values in fasta_records(file):
        if "labels" not in values:
            raise place.error(
                f"{values['id']!r} has no labels. Put them on one line below its one line of "
                "residues, or in a second FASTA file: name the two as train_sequences.fasta and "
                "train_labels.fasta, or give both with --input-format parallel"
            )
        yield pair_up(place, cast(list[str], values["tokens"]), cast(list[str], values["labels"]))


def _from_two_files(file: File, labels_path: Path, notes: Notes) -> Iterator[Sentence]:
    notes.choose(f"residues from {file.path.name}, labels from {labels_path.name}")
    proteins: dict[object, list[str]] = {}
    for place, values in fasta_records(file):
        if values["id"] in proteins:
            raise place.error(f"the id {values['id']!r} is repeated")
        proteins[values["id"]] = cast(list[str], values["tokens"])

    splits = set()
    for entry in read_entries(File(labels_path, file.wanted, file.reading)):
        splits.update(_SPLIT.findall(entry.header))
        if len(splits) > 1:
            names = " and ".join(sorted(splits))
            raise entry.place.error(f"the headers name the splits {names}: give each its own file")
        if entry.id not in proteins:
            raise entry.place.error(f"{entry.id!r} is repeated, or is not in {file.name}")
        labels = list("".join(line.text for line in entry.lines))
        yield pair_up(entry.place, proteins.pop(entry.id), labels)
    notes.count("proteins left out for having no labels", len(proteins))
