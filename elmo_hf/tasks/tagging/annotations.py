"""Records into sentences: lists of words and labels, or text with spans of characters."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from elmo_hf.io.columns import Columns
from elmo_hf.io.exports import UNLABELLED, accepted
from elmo_hf.io.objects import plain
from elmo_hf.io.records import Record
from elmo_hf_settings.reading import ReadOptions

from .character_spans import SpanReader
from .rows import LABEL_NAMES, SENTENCE_ID, WORD_NAMES, Found, Row, Sentence, items, pair_up

TEXT_NAMES = ["text", "data", "content", "sentence"]
SPAN_NAMES = ["spans", "entities", "label", "labels", "ner", "annotations"]


def read_records(records: Iterable[Record], reading: ReadOptions) -> Found:
    counts: Counter[str] = Counter()
    kept = [_with_parsed_spans(record) for record in accepted(records, reading, counts)]
    if not kept:
        found = Found([])
    elif span_key := _span_key(Columns(kept), reading):
        found = _read_spans(kept, span_key, reading, counts)
    else:
        found = _read_lists(kept, reading)
    found.notes += [f"{what}: {count:,}" for what, count in counts.items() if count]
    return found


def holds_spans(cell: str) -> bool:
    """Whether a table's cell has them, as Label Studio or pandas writes it."""
    return cell.endswith("]") and re.match(r"""\[(\{["']|[\[(]\d+, ?\d)""", cell) is not None


def _with_parsed_spans(record: Record) -> Record:
    values = dict(record.values)
    for key, value in values.items():
        if isinstance(value, str) and (holds_spans(value) or value == "[]"):
            parse = json.loads if '"' in value.partition("'")[0] else ast.literal_eval
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                values[key] = plain(parse(value))
    return Record(record.place, values)


def _span_key(columns: Columns, reading: ReadOptions) -> str | None:
    """The key of the spans, unless the records have a label for each word."""

    def kinds(key: str) -> set[type]:  # of the first items of its lists
        return {type(x[0]) for x in columns.values(key) if isinstance(x, list) and x}

    asked = [columns.named(name, "--label-column") for name in reading.label_columns]
    if not asked and any(kinds(key) & {str, int} for key in columns.usual(LABEL_NAMES)):
        return None
    keys = asked or columns.usual(SPAN_NAMES)
    keys = [key for key in keys if any(isinstance(x, list) for x in columns.values(key))]
    keys = [key for key in keys if kinds(key) <= {list, dict}]
    has_text = any(isinstance(x, str) for x in columns.sample[0].values.values())
    return max(keys, key=lambda key: bool(kinds(key)), default=None) if has_text else None


def _read_spans(
    records: list[Record], key: str, reading: ReadOptions, counts: Counter[str]
) -> Found:
    columns = Columns(records)
    asked = [reading.word_column] if reading.word_column else reading.text_columns
    usual = columns.usual(TEXT_NAMES)
    [text_key] = columns.choose_texts(asked[:1] or usual[:1], counts=[1], taken=[key])
    annotated = [x for x in records if isinstance(x.values.get(key), list)]
    counts[UNLABELLED] += len(records) - len(annotated)
    reader = SpanReader(annotated, text_key, key, reading.pretokenized, counts)
    sentences = [reader.read(record) for record in annotated]
    return Found(sentences, f"text from {text_key!r}, spans of characters from {key!r}")


def _read_lists(records: list[Record], reading: ReadOptions) -> Found:
    columns = Columns(records)
    word_key = _list_key(columns, reading.word_column, WORD_NAMES, "--word-column")
    asked = next(iter(reading.label_columns), None)
    label_key = _list_key(columns, asked, LABEL_NAMES, "--label-column")
    words = columns.values(word_key)
    single = sum(not isinstance(x, list) and len(items(str(x))) == 1 for x in words)
    if single > 0.9 * len(words) and len(records) > 1:
        sentences = _from_words(columns, word_key, label_key)
    else:
        sentences = [_from_lists(record, word_key, label_key) for record in records]
    return Found(sentences, f"words from {word_key!r}, labels from {label_key!r}")


def _from_words(columns: Columns, word_key: str, label_key: str) -> list[Sentence]:
    """A word a row. The id of a sentence stands on each of its rows, or on the first."""
    ids = [key for key in columns.keys if SENTENCE_ID.fullmatch(key.lower()) and key != word_key]
    if not ids:
        cause = "each row has one word, and no column such as sentence_id says where sentences end"
        raise columns.sample[0].place.error(cause)
    sentences: list[Sentence] = []
    current = None
    for place, values in columns.sample:
        word, label, own = (values.get(key) for key in (word_key, label_key, ids[0]))
        if word in (None, "") or not isinstance(label, str | int):
            raise place.error("the word or its label is missing")
        if not sentences or own not in (None, "", current):
            sentences.append(Sentence([]))
            current = own
        sentences[-1].rows.append(Row(place, str(word), label))
    return sentences


def _list_key(columns: Columns, asked: str | None, usual: list[str], flag: str) -> str:
    """Of the usual names, one that has lists goes before one that has a text."""
    if asked:
        return columns.named(asked, flag)
    keys = [key for key in columns.usual(usual) if columns.values(key)]
    if not keys:
        raise columns.unclear("no key has a usual name", flag)
    return max(keys, key=lambda key: isinstance(columns.values(key)[0], list))


def _from_lists(record: Record, word_key: str, label_key: str) -> Sentence:
    words, labels = record.values.get(word_key), record.values.get(label_key)
    if isinstance(words, str):
        words = items(words)
    if isinstance(labels, str):
        labels = items(labels, labels=True)
    elif isinstance(labels, int):
        labels = [labels]
    if not (isinstance(words, list) and all(isinstance(x, str) for x in words)):
        raise record.place.error(f"{word_key!r} must be a list of strings, not {words!r:.60}")
    if not (isinstance(labels, list) and all(isinstance(x, str | int) for x in labels)):
        raise record.place.error(f"{label_key!r} must be a list of strings, not {labels!r:.60}")
    return Sentence(pair_up(record.place, words, labels))
