"""Questions with their passages and answers are checked here, whatever their format."""

from collections.abc import Iterator
from typing import NamedTuple

from elmo_hf.io.documents import Document, id_of
from elmo_hf.io.files import Wanted
from elmo_hf.io.formats import FORMATS as CONTAINERS
from elmo_hf.io.formats import format_of
from elmo_hf.io.records import Notes
from elmo_hf.io.sources import Source, object_records, open_files, paths_of
from elmo_hf.io.table import Table
from elmo_hf.tasks.interface import Data, Example, summarise
from elmo_hf_settings.reading import ReadOptions

from .formats import FORMATS, questions, squad
from .formats.questions import AnsweredQuestion
from .locating import Quote, locate

EMPTY = "questions left out for being empty, or having an empty passage"
NOT_FOUND = "questions left out since their passage has none of their answers"
OTHERS_NOT_FOUND = "further answers left out since their passage does not have them"


class Question(NamedTuple):
    question: str
    passage: str


Answered = Example[Question, list[Quote]]  # a question that its passage does not answer has none


def read_questions(source: Source, name: str, reading: ReadOptions) -> Data[Question, list[Quote]]:
    notes = Notes()
    examples = _checked(list(FORMATS.read(source, name, reading, notes)), notes)
    if not examples:
        raise ValueError(summarise(f"{name} holds no questions", notes))
    passages = len({example.input.passage for example in examples})
    unanswerable = sum(not example.target for example in examples)
    size = (
        f"{name}: {len(examples):,} questions on {passages:,} passages; "
        f"{unanswerable:,} are unanswerable"
    )
    options: dict[str, object] = {"null_answer": unanswerable > 0}
    return Data(name, examples, summarise(size, notes), options=options, is_split=False)


def as_record(example: Answered) -> dict[str, object]:
    answers = {
        "text": [quote.text for quote in example.target],
        "answer_start": [quote.start for quote in example.target],
    }
    question, passage = example.input
    return {"question": question, "context": passage, "answers": answers}


def read_pairs(source: Source, reading: ReadOptions) -> Iterator[Document]:
    """Read questions with their passages as a stream, for a model to answer."""
    paths = paths_of(source, texts_possible=False)
    if paths is None:
        groups = iter([object_records(source, "the questions", _from_pair, "a pair of texts")])
    else:
        wanted = Wanted([*FORMATS.names, "document"], FORMATS.headings)
        groups = (CONTAINERS[format_of(x)].records(x) for x in open_files(paths, wanted, reading))
    for records in groups:
        table = Table(squad.flattened(Table(records, reading)), reading)
        if not table.sample:
            continue
        if not reading.text_columns and not table.usual(questions.QUESTIONS):
            flags = "--text-column, for the question and for the passage; or ask with --question"
            raise table.unclear("no column has the questions", flags)
        keys = questions.question_columns(table)
        for record in table:
            yield Document(questions.texts_of(record, keys), record.place, id_of(record, table))


def _checked(given: list[AnsweredQuestion], notes: Notes) -> list[Answered]:
    examples, lost = [], []
    for record in given:
        if not (record.question.strip() and record.passage.strip()):
            notes.count(EMPTY)
            continue
        located = (locate(answer, record.passage, notes) for answer in record.answers)
        quotes = [quote for quote in located if quote is not None]
        if record.answers and not quotes:
            lost.append(record)
            continue
        notes.count(OTHERS_NOT_FOUND, len(record.answers) - len(quotes))
        examples.append(Example(Question(record.question, record.passage), quotes, record.place))

    if len(lost) > sum(bool(example.target) for example in examples):
        raise lost[0].place.error(
            f"the answer {lost[0].answers[0].text!r:.60} is not in its passage, and nor are most: "
            "an answer must be a part of the passage. --label-column names another column"
        )
    if lost:
        notes.remark(f"{NOT_FOUND}: {len(lost):,}, the first at {lost[0].place}")
    return examples


def _from_pair(row: object) -> dict[str, object] | None:
    match row:
        case [question, passage]:
            return {"question": question, "context": passage}
    return None
