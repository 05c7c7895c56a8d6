"""SQuAD has articles, in them paragraphs, and in those questions. Haystack exports the same."""

from collections.abc import Iterator

from elmo_hf.io.records import Notes, Place, Record
from elmo_hf.io.table import Table

from . import questions

LEVELS = ("data", "paragraphs", "qas")

Values = dict[str, object]


def recognise(table: Table) -> bool:
    return any(_level(record.values) for record in table.sample)


def read(table: Table, notes: Notes) -> Iterator[questions.AnsweredQuestion]:
    flat = table.replace(flattened(table))
    if flat.sample:
        yield from questions.read(flat, notes)


def flattened(table: Table) -> Iterator[Record]:
    """Yield a record for each question, with its passage. MRQA's header has none."""
    count = 0
    for record in table:
        if _level(record.values):
            for values in _questions_in(record.values, {}):
                count += 1
                yield Record(Place(record.place.source, count, "question"), values)
        elif list(record.values) != ["header"]:
            yield record


def _questions_in(values: Values, outer: Values) -> Iterator[Values]:
    inner = values.get(_level(values) or "")
    if not isinstance(inner, list):
        yield {**outer, **values}
        return
    passage = {name: values[name] for name in questions.PASSAGES if name in values}
    for item in inner:
        yield from _questions_in(item if isinstance(item, dict) else {}, outer | passage)


def _level(values: Values) -> str | None:
    return next((key for key in LEVELS if isinstance(values.get(key), list)), None)
