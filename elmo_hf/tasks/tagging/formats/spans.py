"""doccano, Prodigy, Label Studio and spaCy have a text in each row, with spans of characters."""

import re
from collections.abc import Iterator

from elmo_hf.io.exports import UNLABELLED, accepted
from elmo_hf.io.literals import parse_literal
from elmo_hf.io.records import Notes, Record
from elmo_hf.io.table import Table
from elmo_hf.tasks.tagging.sentences import Sentence

from .character_spans import SpanReader
from .columns import LABEL_NAMES

TEXT_NAMES = ["text", "data", "content", "sentence"]
SPAN_NAMES = ["spans", "entities", "label", "labels", "ner", "annotations"]
_SPELLS_SPANS = re.compile(r"""\[(\{["']|[\[(]\d+, ?\d|\]$)""")


def recognise(table: Table) -> bool:
    is_prodigys = table.has("answer", "text") or table.has("_input_hash")
    is_label_studios = table.has("data") and bool(table.usual(["annotations", "completions"]))
    has_word_labels = any(_kinds(table, key) & {str, int} for key in table.usual(LABEL_NAMES))
    if has_word_labels and not table.reading.label_columns:
        return False
    return is_prodigys or is_label_studios or _span_column(table) is not None


def read(table: Table, notes: Notes) -> Iterator[Sentence]:
    table = accepted(table, notes)
    if not table.sample:
        return
    span_key = _span_column(table)
    if span_key is None:
        raise table.unclear("no column has a usual name for spans", "--label-column")
    text_key = _text_column(table, span_key)
    notes.choose(f"text from {text_key!r}, spans of characters from {span_key!r}")
    parsed = (Record(place, {**x, span_key: _parsed(x.get(span_key))}) for place, x in table)
    annotated = [record for record in parsed if record.values[span_key] not in (None, "")]
    notes.count(UNLABELLED, len(table.sample) - len(annotated))
    reader = SpanReader(annotated, text_key, span_key, table.reading.pretokenized, notes)
    yield from map(reader.read, annotated)


def _span_column(table: Table) -> str | None:
    """Choose among the columns of lists. A tool may export empty lists under a second name."""
    asked = [table.named(name, "--label-column") for name in table.reading.label_columns]
    keys = [
        key
        for key in asked or table.usual(SPAN_NAMES)
        if any(isinstance(_parsed(x), list) for x in table.values(key))
        and _kinds(table, key) <= {list, dict}
    ]
    has_text = any(isinstance(x, str) for x in table.sample[0].values.values())
    return max(keys, key=lambda key: bool(_kinds(table, key)), default=None) if has_text else None


def _text_column(table: Table, span_key: str) -> str:
    asked = table.reading.word_column or next(iter(table.reading.text_columns), None)
    if asked:
        return table.named(asked, "--text-column")
    usual, others = table.usual(TEXT_NAMES), table.others([span_key])
    if not usual and len(others) != 1:
        raise table.unclear("nothing says which is the text", "--text-column")
    return (usual or others)[0]


def _kinds(table: Table, key: str) -> set[type]:
    """Give the types of the first items of a column's lists."""
    values = map(_parsed, table.values(key))
    return {type(value[0]) for value in values if isinstance(value, list) and value}


def _parsed(value: object) -> object:
    return parse_literal(value) if isinstance(value, str) and _SPELLS_SPANS.match(value) else value
