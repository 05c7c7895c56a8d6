"""MRQA has a header and then a passage a line. `detected_answers` marks where each answer is."""

from collections.abc import Iterator

from elmo_hf.io.records import Notes, Record
from elmo_hf.io.table import Table
from elmo_hf.tasks.reading.values import as_integers, as_list

from . import squad
from .questions import AnsweredQuestion, GivenAnswer, texts_of

KEY = "detected_answers"


def recognise(table: Table) -> bool:
    first = next(squad.flattened(table.replace(table.sample[:2])), None)
    return first is not None and KEY in first.values and not table.reading.label_columns


def read(table: Table, notes: Notes) -> Iterator[AnsweredQuestion]:
    notes.choose(f"questions from 'question', passages from 'context', answers from {KEY!r}")
    for record in squad.flattened(table):
        question, passage = texts_of(record, ["question", "context"])
        answers = [_answer(x, passage, record) for x in _detected(record)]
        if not answers:  # no question of MRQA is unanswerable, so its text is looked for
            texts = as_list(record.values.get("answers"), record.place, "'answers' must be a list")
            answers = [GivenAnswer(str(text), None) for text in texts]
        yield AnsweredQuestion(record.place, question, passage, list(dict.fromkeys(answers)))


def _detected(record: Record) -> list[dict[str, object]]:
    detected = record.values.get(KEY)
    if isinstance(detected, dict):  # `datasets` has a list for each key
        pairs = zip(detected.get("text", []), detected.get("char_spans", []), strict=False)
        return [
            {"text": text, "char_spans": [[spans["start"][0], spans["end"][0]]]}
            for text, spans in pairs
        ]
    answers = as_list(detected, record.place, f"{KEY!r} must be a list")
    return [answer for answer in answers if isinstance(answer, dict)]


def _answer(detected: dict[str, object], passage: str, record: Record) -> GivenAnswer:
    """Take the first of an answer's places. Its end is its last character."""
    wanted = "'char_spans' must have a first and a last character for each place"
    text, spans = (
        str(detected.get("text")),
        as_list(detected.get("char_spans"), record.place, wanted),
    )
    if not spans:
        return GivenAnswer(text, None)
    first, last = as_integers(spans[0], 2, record.place, wanted)
    marked = passage[first : last + 1]
    # The text of TriviaQA's answers is in another letter case. Any other misfit is mended later.
    is_the_text = marked.casefold().split() == text.casefold().split()
    return GivenAnswer(marked if is_the_text else text, first)
