"""The plain layout has a `question`, a `context` and `answers` in each row.

Tables from pandas, `datasets` and Haystack spell the answers in a cell, or give them columns.
"""

from collections.abc import Iterator
from typing import NamedTuple

from elmo_hf.io.cells import is_number
from elmo_hf.io.literals import parse_literal
from elmo_hf.io.records import Notes, Place, Record
from elmo_hf.io.table import Table

QUESTIONS = ["question", "query"]
PASSAGES = ["context", "passage", "paragraph", "text"]
ANSWERS = ["answers", "answer", "answer_text", "answers.text"]
STARTS = ["answer_start", "answers.answer_start", "answer_starts"]
HEADINGS = {*QUESTIONS, *PASSAGES, *ANSWERS, *STARTS, "id"}
NO_ANSWER = {"ANSWERNOTFOUND", "CANNOTANSWER"}  # SubjQA and QuAC add these to each passage


class GivenAnswer(NamedTuple):
    text: str
    start: int | None


class AnsweredQuestion(NamedTuple):
    place: Place
    question: str
    passage: str
    answers: list[GivenAnswer]  # none if the passage does not answer it


def recognise(table: Table) -> bool:
    return True


def read(table: Table, notes: Notes) -> Iterator[AnsweredQuestion]:
    keys = question_columns(table)
    answer_key, start_keys = _answer_column(table, keys), table.usual(STARTS)
    notes.choose(
        f"questions from {keys[0]!r}, passages from {keys[1]!r}, answers from {answer_key!r}"
    )
    for record in table:
        question, passage = texts_of(record, keys)
        starts = record.values.get(start_keys[0]) if start_keys else None
        answers = _answers(record, answer_key, starts)
        yield AnsweredQuestion(record.place, question, passage, answers)


def question_columns(table: Table) -> list[str]:
    """Choose the columns of the question and of the passage."""
    asked = table.reading.text_columns
    if len(asked) == 2:
        return [table.named(name, "--text-column") for name in asked]
    keys = table.usual(QUESTIONS)[:1] + table.usual(PASSAGES)[:1]
    if len(keys) != 2 or asked:
        flag = "--text-column, for the question and then for the passage"
        raise table.unclear("nothing says which is the question and which the passage", flag)
    return keys


def texts_of(record: Record, keys: list[str]) -> tuple[str, str]:
    """Read a question and its passage. Null is an empty text."""
    question, passage = (
        "" if record.values.get(x, 0) is None else record.values.get(x) for x in keys
    )
    if not (isinstance(question, str) and isinstance(passage, str)):
        raise record.place.error(f"{keys[0]!r} and {keys[1]!r} must both be text")
    return question, passage


def _answer_column(table: Table, taken: list[str]) -> str:
    if table.reading.label_columns:
        return table.named(table.reading.label_columns[0], "--label-column")
    keys = table.usual(ANSWERS)
    if not keys and table.has("text", "answer_start") and "text" not in taken:
        return "text"  # as in Haystack's table
    if not keys:
        raise table.unclear("nothing says which has the answers", "--label-column")
    return keys[0]


def _answers(record: Record, key: str, starts: object) -> list[GivenAnswer]:
    place, values = record
    given = values.get(key)
    if str(values.get("is_impossible")).lower() == "true" or given == "":
        return []
    if given is None and key in values and key.lower() != "answers":  # an empty cell, to pandas
        return []
    if given is None:
        raise place.error(f"{key!r} is missing: an empty list says that there is no answer")
    pairs = _texts_and_starts(_parsed(given), parse_literal(starts))
    if len(pairs) > 3 and {str(text) for text, _ in pairs} <= {"B", "I", "O"}:
        raise place.error(f"{key!r} labels each word, which is a format that we do not read")
    answers = [GivenAnswer(_text(text, place), _start(start)) for text, start in pairs]
    return [answer for answer in answers if answer.text.strip() not in {"", *NO_ANSWER}]


def _parsed(given: object) -> object:
    """Parse a cell that spells a list or a dictionary. An answer such as "(1, 2)" stays text."""
    spells_answers = isinstance(given, str) and given.startswith(("{", "['", '["', "[{", "[]"))
    return parse_literal(given) if spells_answers else given


def _texts_and_starts(given: object, starts: object) -> list[tuple[object, object]]:
    if isinstance(given, dict):  # the layout of `datasets`
        return _texts_and_starts(given.get("text"), given.get("answer_start"))
    texts = given if isinstance(given, list) else [given]
    starts = starts if isinstance(starts, list) else [starts]
    if len(starts) != len(texts):
        starts = [None] * len(texts)
    return [
        (text.get("text"), text.get("answer_start")) if isinstance(text, dict) else (text, start)
        for text, start in zip(texts, starts, strict=True)
    ]


def _text(text: object, place: Place) -> str:
    if isinstance(text, bool) or not isinstance(text, str | int | float):
        raise place.error(f"an answer must be text, not {text!r:.60}")
    return str(text).removesuffix(".0") if isinstance(text, float) else str(text)


def _start(start: object) -> int | None:
    """Read an offset. pandas writes 22.0 once a column has an empty cell."""
    number = float(str(start).replace(",", ".")) if is_number(str(start)) else -1.0
    return int(number) if number >= 0 and number.is_integer() else None
