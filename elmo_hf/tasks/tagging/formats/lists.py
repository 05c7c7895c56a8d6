"""The plain layout has a sentence in each row, with a list of `words` and one of `labels`.

A cell may have spaces between its items, or spell a list as pandas does.
"""

import re
from collections.abc import Iterator

from elmo_hf.io.literals import parse_literal
from elmo_hf.io.records import Notes, Record
from elmo_hf.io.table import Table
from elmo_hf.runtime.batching import MAX_SENTENCE_WORDS
from elmo_hf.tasks.tagging.sentences import Sentence, pair_up

from .columns import choose_columns, describe

_WITH_COMMAS = re.compile(r"[^\s,]+(?:, ?[^\s,]+)+")


def recognise(table: Table) -> bool:
    return True


def read(table: Table, notes: Notes) -> Iterator[Sentence]:
    word_key, label_key = choose_columns(table)
    notes.choose(describe(table, word_key, label_key) + ", a sentence a row")
    return (_sentence(record, word_key, label_key) for record in table if record.values)


def split_words(cell: str) -> list[str]:
    items = parse_literal(cell) if cell.startswith("[") else cell
    if isinstance(items, list) and all(isinstance(item, str | int) for item in items):
        return [str(item) for item in items]
    return cell.split(maxsplit=MAX_SENTENCE_WORDS)


def split_labels(cell: str) -> list[str]:
    if _WITH_COMMAS.fullmatch(cell) and not cell.startswith("["):
        return cell.replace(",", " ").split()
    return split_words(cell)


def _sentence(record: Record, word_key: str, label_key: str) -> Sentence:
    words, labels = record.values.get(word_key), record.values.get(label_key)
    if isinstance(words, str):
        words = split_words(words)
    if isinstance(labels, str):
        labels = split_labels(labels)
    elif isinstance(labels, int):
        labels = [labels]
    if not (isinstance(words, list) and all(isinstance(x, str) for x in words)):
        raise record.place.error(f"{word_key!r} must be a list of strings, not {words!r:.60}")
    if not (isinstance(labels, list) and all(isinstance(x, str | int) for x in labels)):
        raise record.place.error(f"{label_key!r} must be a list of strings, not {labels!r:.60}")
    return pair_up(record.place, words, labels)
