"""A table with a word a row ends a sentence at a blank row, a new id, or a mark in another cell."""

import re
from collections.abc import Iterator
from itertools import pairwise

from elmo_hf.io.records import Notes, Record
from elmo_hf.io.table import Table
from elmo_hf.tasks.spans import are_brackets, from_brackets
from elmo_hf.tasks.tagging.schemes import are_labels
from elmo_hf.tasks.tagging.sentences import LabelledWord, Sentence

from .columns import choose_columns, describe
from .lists import split_labels, split_words

END_MARKS = {"EndOfSentence", "EOS"}
_SENTENCE_ID = re.compile(r"sent(ence)?s?[ _.-]?(#|id|idx|index|no|nr|num|number)?")
_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):")  # as WikiANN's words begin


def recognise(table: Table) -> bool:
    """Tell words and types with a space in them, such as New York, from whole sentences."""
    word_key, label_key = choose_columns(table)
    rows = [(x.values.get(word_key), x.values.get(label_key)) for x in table.sample if x.values]
    if any(isinstance(word, list) for word, _ in rows):
        return False
    texts = [(str(word), str(label)) for word, label in rows]
    split = [(split_words(x), split_labels(y)) for x, y in texts if " " in x or x.startswith("[")]
    several = [labels for words, labels in split if len(words) > 1 and len(labels) > 1]
    if any(are_labels(labels) or "".join(labels).isdigit() for labels in several):
        return False
    long = sum(len(words) > 3 for words, _ in split)
    lists = sum(x.startswith(("['", '["')) and y.startswith("[") for x, y in texts)
    return 2 * max(len(several), long, lists) <= len(rows)


def read(table: Table, notes: Notes) -> Iterator[Sentence]:
    word_key, label_key = choose_columns(table)
    notes.choose(describe(table, word_key, label_key))
    starts = _sentence_starts(
        table, [key for key in table.keys if key not in (word_key, label_key)]
    )
    sentences: list[list[LabelledWord]] = []
    for index, record in enumerate(record for record in table.sample if record.values):
        if not sentences or index in starts:
            sentences.append([])
        sentences[-1].append(_word(record, word_key, label_key))

    if are_brackets(map(str, table.values(label_key))):
        sentences = [_from_brackets(words) for words in sentences]
    if all(_LANGUAGE.match(x.word) for words in sentences for x in words):
        notes.remark("the language is dropped from the front of each word")
        sentences = [[_without_language(x) for x in words] for words in sentences]
    return map(Sentence, sentences)


def _sentence_starts(table: Table, others: list[str]) -> set[int]:
    """Find the rows that begin a sentence. Blank rows are not counted."""
    rows: list[dict[str, object]] = []
    after_blanks = set()
    for _, values in table.sample:
        if values:
            rows.append(values)
        else:
            after_blanks.add(len(rows))
    after_blanks -= {0, len(rows)}

    ids = [key for key in others if _SENTENCE_ID.fullmatch(key.lower())]
    if not ids and not after_blanks:
        ids = [key for key in others[:1] if key == "1" or key.lower().endswith("id")]
        restarts = _new_counts([row.get(ids[0]) for row in rows]) if ids else None
        if restarts:
            return set(restarts)
        if restarts is not None:  # the rows are numbered, and the sentences are not
            ids = []
    if table.is_typed and not ids and len(rows) > 1:
        cause = "each row has one word, and no column such as sentence_id says where sentences end"
        raise table.sample[0].place.error(cause)
    by_ids = {index for key in ids for index in _new_ids([row.get(key) for row in rows])}
    by_marks = {index for key in others for index in _after_end_marks(rows, key)}
    are_blanks_strays = bool(by_ids - after_blanks)
    return by_ids | by_marks | (set() if are_blanks_strays else after_blanks)


def _after_end_marks(rows: list[dict[str, object]], key: str) -> list[int]:
    cells = [str(row.get(key)) for row in rows]
    marked = {cell for cell in set(cells) if END_MARKS & {*cell.split("|")}}
    return [index + 1 for index, cell in enumerate(cells) if cell in marked]


def _new_ids(column: list[object]) -> Iterator[int]:
    """Find where an id changes. It stands on each row of its sentence, or on the first alone."""
    current = column[0]
    for index, cell in enumerate(column):
        if cell not in (None, "", current):
            current = cell
            yield index


def _new_counts(column: list[object]) -> list[int] | None:
    """Find where a column that counts words starts again. Return None if it counts none."""
    if not all(str(cell).isdecimal() for cell in column):
        return None
    numbers = [int(str(cell)) for cell in column]
    counts = all(b in (a + 1, numbers[0]) for a, b in pairwise(numbers))
    if not counts or (len(set(numbers)) < 3 and numbers[1:2] == numbers[:1]):
        return None
    return [index for index, number in enumerate(numbers) if index and number == numbers[0]]


def _word(record: Record, word_key: str, label_key: str) -> LabelledWord:
    word, label = record.values.get(word_key), record.values.get(label_key)
    if word in (None, "") or label == "" or not isinstance(label, str | int):
        raise record.place.error("the word or its label is missing")
    if "\n" in f"{str(word).strip()}{label}":
        raise record.place.error('a quoted cell runs past its line: write the word " as """"')
    return LabelledWord(record.place, str(word), label)


def _from_brackets(words: list[LabelledWord]) -> list[LabelledWord]:
    labels = from_brackets([str(x.label) for x in words])
    return [x._replace(label=label) for x, label in zip(words, labels, strict=True)]


def _without_language(word: LabelledWord) -> LabelledWord:
    return word._replace(word=word.word.partition(":")[2] or word.word)
