"""Answers to questions, as spans of their passages."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import tee
from pathlib import Path

from elmo_hf.io.columns import IDS
from elmo_hf.io.documents import FORMAT_NAMES, Document, Text, read_documents
from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoForQuestionAnswering
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import naming, words_of
from elmo_hf.runtime.sentences import find_words
from elmo_hf.tasks.predictor import Form, Predictor
from elmo_hf.tasks.rendering import Mark, Shown, View
from elmo_hf_settings import PRECISION
from elmo_hf_settings.reading import ReadOptions, listed

from .data import QUESTIONS, WANTED, Question, question_keys, question_of, record_groups
from .windows import Asked, find_answers, require_words

CONTEXT_CHARACTERS = 200  # on each side of an answer that is shown in its passage


@dataclass(frozen=True)
class Answer:
    """A span of the passage.

    Attributes:
        text: It is empty if the model finds that the passage has no answer.
        start: Where it starts in the passage, in characters. So is `end`.
        score: The model's probability of that start, times that of that end.
    """

    text: str
    start: int
    end: int
    score: float


class Answerer(Predictor):
    """A question-answering model with its tokenizer. `load_answerer` makes one."""

    task, model_class = "answering", ElmoForQuestionAnswering
    form = Form("Answers", "Passage", "Answer", asks=True)

    def answer(
        self,
        questions: Iterable[object],
        *,
        pretokenized: bool = False,
        text_column: list[str] | None = None,
    ) -> Iterator[Answer]:
        """Yield an `Answer` for each of `questions`.

        Args:
            questions: Pairs of a question and its passage, which may have any length; or the rows
                of a `DataFrame`, a `Dataset` or a list, with a `question` and a `context`.
            pretokenized: Split words at white space alone.
            text_column: The columns of the question and of the passage, if they have other names.
        """
        if isinstance(questions, str):
            raise TypeError("expected a list of pairs, each of a question and its passage")
        reading = ReadOptions(pretokenized=pretokenized, text_columns=listed(text_column))
        return self._answer(_read_pairs(questions, reading), reading)

    def predict(self, source: Source, reading: ReadOptions) -> Iterator[Shown]:
        if reading.question is None:
            documents = _read_pairs(source, reading)
        else:  # a file of plain text is then one passage
            formats = [name for name in FORMAT_NAMES if name != "text"]
            passages = read_documents(source, replace(reading, pretokenized=False), formats)
            documents = (replace(x, texts=(reading.question, _raw(x.text))) for x in passages)
        ahead, behind = tee(documents)
        return map(_shown, behind, self._answer(ahead, reading))

    def _answer(self, documents: Iterable[Document], reading: ReadOptions) -> Iterator[Answer]:
        def asked(document: Document) -> Asked:
            question = Question(*map(str, document.texts))
            with naming(document.place):
                return split(question, self.tokenizer, reading.pretokenized)

        ahead, behind = tee(map(asked, documents))
        for own, (start, end, score) in zip(behind, find_answers(self.runner, ahead), strict=True):
            yield Answer(own.passage[start:end], start, end, score)


def load_answerer(
    model: str | Path, device: str | None = None, precision: str = PRECISION
) -> Answerer:
    """Load a model that finds the answer to a question in a passage.

    Args:
        model: A folder, a Hub repository, or "bidaf", AllenNLP's published model. `device` and
            `precision` are as for `load`.

    >>> passage = "Ada lived in London, and Alan lived in Manchester."
    >>> rows = [("Where did Ada live?", passage, "London"), ("Who else?", passage, "Alan")]
    >>> _ = finetune(rows * 4, rows, "example-answerer", task="answering", epochs=15)
    >>> [answer] = load_answerer("example-answerer").answer([("Where did Ada live?", passage)])
    >>> answer.text, answer.start
    ('London', 13)
    """
    return Answerer.load(model, device, precision)


def split(question: Question, tokenizer: ElmoTokenizer, pretokenized: bool = False) -> Asked:
    text = question.question.split() if pretokenized else question.question
    words = require_words(words_of(text, tokenizer, 0))
    return Asked(words, question.passage, find_words(question.passage, tokenizer, pretokenized))


def _read_pairs(source: Source, reading: ReadOptions) -> Iterator[Document]:
    wanted = WANTED._replace(formats=[*WANTED.formats, "document"])
    for columns, records in record_groups(source, "the questions", reading, _from_pair, wanted):
        if not reading.text_columns and not columns.usual(QUESTIONS):
            flags = "--text-column, for the question and for the passage; or ask with --question"
            raise columns.unclear("no column has the questions", flags)
        keys, id_key = question_keys(columns, reading), next(iter(columns.usual(IDS)), "")
        for record in records:
            id_ = record.values.get(id_key)
            question = question_of(record, keys)
            yield Document(
                tuple(question), record.place, id_ if isinstance(id_, str | int) else None
            )


def _raw(passage: Text) -> str:
    return passage if isinstance(passage, str) else " ".join(passage)


def _from_pair(row: object) -> dict[str, object] | None:
    match row:
        case [question, passage]:
            return {"question": question, "context": passage}
    return None


def _shown(document: Document, answer: Answer) -> Shown:
    question, passage = map(str, document.texts)
    if answer.text:
        first = max(0, answer.start - CONTEXT_CHARACTERS)
        excerpt = passage[first : answer.end + CONTEXT_CHARACTERS].rstrip()
        label = f"characters {answer.start} to {answer.end}, score {answer.score:.2f}"
        found = View(f"{excerpt}\n", [Mark(answer.start - first, answer.end - first, label)])
    else:
        found = View(f"No answer, score {answer.score:.2f}\n")
    row = {"question": question, "answer": answer.text, **asdict(answer)}
    del row["text"]
    return Shown(document, [row], [View(f"{question}\n"), found])
