"""Questions with their passages and answers: from SQuAD's JSON, or a record for each question."""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from elmo_hf.io.columns import Columns
from elmo_hf.io.files import Wanted
from elmo_hf.io.objects import plain
from elmo_hf.io.records import Place, Record, peek
from elmo_hf.io.sources import (
    FromRow,
    Source,
    file_records,
    name_of,
    object_records,
    open_files,
    paths_of,
)
from elmo_hf.io.text import printable
from elmo_hf.tasks.interface import Data, Example
from elmo_hf_settings.reading import ReadOptions

QUESTIONS, PASSAGES = ["question", "query"], ["context", "passage", "paragraph", "text"]
ANSWERS = ["answers", "answer", "answer_text"]
WANTED = Wanted(["parquet", "jsonl", "json", "tsv", "csv"], {*QUESTIONS, *PASSAGES, *ANSWERS, "id"})


class Question(NamedTuple):
    question: str
    passage: str


class Quote(NamedTuple):
    """An answer. A question that its passage does not answer has none."""

    text: str
    start: int  # in characters


def read_questions(source: Source, name: str, reading: ReadOptions) -> Data[Question, list[Quote]]:
    name, examples = name_of(source, name), []
    for columns, records in record_groups(source, name, reading, from_row=_from_triple):
        keys = question_keys(columns, reading)
        asked = [columns.named(key, "--label-column") for key in reading.label_columns]
        usual = asked or columns.usual(ANSWERS)
        if not usual:
            raise columns.unclear("nothing says which has the answers", "--label-column")
        for record in records:
            question = question_of(record, keys)
            quotes = _quotes(record, usual[0], question.passage)
            examples.append(Example(question, quotes, record.place))
    if not examples:
        raise ValueError(f"{name} holds no questions")
    unanswerable = sum(not example.target for example in examples)
    passages = len({example.input.passage for example in examples})
    summary = (
        f"{name}: {len(examples):,} questions on {passages:,} passages; "
        f"{unanswerable:,} are unanswerable"
    )
    options: dict[str, object] = {"null_answer": unanswerable > 0}
    return Data(name, examples, printable(summary), options=options, is_split=False)


def record_groups(
    source: Source, name: str, reading: ReadOptions, from_row: FromRow, wanted: Wanted = WANTED
) -> Iterator[tuple[Columns, Iterator[Record]]]:
    """The records of each file, a question each, and their columns."""
    paths = paths_of(source, texts_possible=False)
    groups: Iterable[Iterator[Record]]
    if paths is None:
        groups = [object_records(source, name, from_row, "a question with its passage")]
    else:
        groups = map(file_records, open_files(paths, wanted, reading))
    for group in groups:
        sample, records = peek(_flattened(group))
        if sample:
            yield Columns(sample), records


def question_keys(columns: Columns, reading: ReadOptions) -> list[str]:
    if len(reading.text_columns) == 2:
        return [columns.named(name, "--text-column") for name in reading.text_columns]
    keys = columns.usual(QUESTIONS)[:1] + columns.usual(PASSAGES)[:1]
    if len(keys) != 2 or reading.text_columns:
        flag = "--text-column, for the question and then for the passage"
        raise columns.unclear("nothing says which is the question and which the passage", flag)
    return keys


def question_of(record: Record, keys: list[str]) -> Question:
    question, passage = (record.values.get(key) for key in keys)
    if not (isinstance(question, str) and isinstance(passage, str)):
        raise record.place.error(f"{keys[0]!r} and {keys[1]!r} must both be text")
    return Question(question, passage)


def _flattened(records: Iterable[Record]) -> Iterator[Record]:
    """SQuAD has articles, in them paragraphs, and in those questions."""
    count = 0
    for place, values in records:
        for own in _questions_in(values, {}):
            count += 1
            yield Record(place if own is values else Place(place.source, count, "question"), own)


def _questions_in(
    values: dict[str, object], outer: dict[str, object]
) -> Iterator[dict[str, object]]:
    key = next((x for x in ("data", "paragraphs", "qas") if isinstance(values.get(x), list)), None)
    inner = values.get(key or "")
    if not isinstance(inner, list):
        yield {**outer, **values} if outer else values
        return
    context = {name: values[name] for name in PASSAGES if name in values}
    for item in inner:
        yield from _questions_in(dict(item) if isinstance(item, dict) else {}, outer | context)


def _from_triple(row: object) -> dict[str, object] | None:
    match row:
        case [question, passage, answers]:
            return {"question": question, "context": passage, "answers": answers}
    return None


def _quotes(record: Record, key: str, passage: str) -> list[Quote]:
    given = record.values.get(key)
    if isinstance(given, str) and given.startswith(("{'", '{"', "[{", "[]")):  # in a table's cell
        with suppress(ValueError, SyntaxError):
            given = ast.literal_eval(given)
    if isinstance(given, dict):  # pandas holds its lists as arrays
        given = {name: plain(value) for name, value in given.items()}
    if record.values.get("is_impossible") in (True, "True", "true") or given == "":
        return []
    match given:
        case {"text": [*texts], "answer_start": [*starts]} if len(starts) == len(texts):
            pairs = list(zip(texts, starts, strict=True))  # the layout of `datasets`
        case {"text": [*texts]}:
            pairs = [(text, None) for text in texts]
        case {"text": text, **rest}:
            pairs = [(text, rest.get("answer_start"))]
        case [*answers]:
            found = (x if isinstance(x, dict) else {"text": x} for x in answers)
            pairs = [(x.get("text"), x.get("answer_start")) for x in found]
        case str() | int():
            pairs = [(str(given), record.values.get("answer_start"))]
        case _:
            raise record.place.error(
                f"{key!r} is missing: an empty list says that there is no answer"
            )
    return [_quote(record.place, text, start, passage) for text, start in pairs]


def _quote(place: Place, text: object, start: object, passage: str) -> Quote:
    """Without a start, it is the first place that has the text."""
    if not isinstance(text, str) or not text.strip():
        raise place.error(f"an answer must be text, not {text!r:.60}")
    at = int(str(start)) if str(start).isdigit() else passage.find(text)
    if at >= 0 and passage.startswith(text, at):
        return Quote(text, at)
    if passage.count(text) == 1:  # so the offset is not needed, as when it counts other units
        return Quote(text, passage.index(text))
    where = f"at character {at} of" if text in passage else "in"
    raise place.error(f"the answer {text!r:.60} is not {where} its passage")
