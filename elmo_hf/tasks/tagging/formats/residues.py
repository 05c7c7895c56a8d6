"""A table has a protein in each row, without spaces, and a label for each of its letters."""

import re
from collections.abc import Iterator

from elmo_hf.io.records import Notes, Record
from elmo_hf.io.table import Table
from elmo_hf.tasks.tagging.sentences import Sentence, pair_up

from .columns import choose_columns, describe
from .lists import split_labels

_PROTEIN = re.compile(r"[A-Z*]{5,}|[A-Za-z*]{20,}")


def recognise(table: Table) -> bool:
    """Most rows must show it, since a word and its label may have one length by chance."""
    word_key, label_key = choose_columns(table)
    rows = [record for record in table.sample if record.values]
    proteins = [x for x in rows if _PROTEIN.fullmatch(str(x.values.get(word_key)))]
    fitting = sum(len(str(x.values[word_key])) == len(_labels(x, label_key)) for x in proteins)
    return 2 * fitting > len(rows)


def read(table: Table, notes: Notes) -> Iterator[Sentence]:
    word_key, label_key = choose_columns(table)
    notes.choose(describe(table, word_key, label_key) + ", a protein a row")
    for record in table:
        if not record.values:
            continue
        residues = record.values.get(word_key)
        if not isinstance(residues, str):
            raise record.place.error(f"{word_key!r} must be a string, not {residues!r:.60}")
        yield pair_up(record.place, list(residues.upper()), _labels(record, label_key))


def _labels(record: Record, key: str) -> list[str | int]:
    """Read a list of labels, labels between spaces or commas, or a character for each."""
    value = record.values.get(key)
    if isinstance(value, list):
        return value
    text = "" if value is None else str(value)
    labels = split_labels(text)
    return [*labels] if len(labels) > 1 else [*text]
