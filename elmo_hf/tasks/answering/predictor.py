"""An answerer finds the span of a passage that answers a question."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from elmo_hf.io.documents import FORMAT_NAMES, Document, read_documents
from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoForQuestionAnswering
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import naming, words_of
from elmo_hf.runtime.sentences import find_words
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.result import Mark, Result, View
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.options import options_of, takes
from elmo_hf_settings.reading import ReadOptions

from .data import Question, read_pairs
from .windows import Asked, answer_all

MAX_QUESTION_WORDS = 1000


@dataclass(frozen=True)
class Answer(Result):
    """An answer is a span of its passage.

    Attributes:
        text: It is empty if the model finds that the passage has no answer.
        start: Where it starts in the passage, in characters. So is `end`.
        score: The model's probability of that start, times that of that end. It is 0 if the
            question or the passage is empty.
        question: What was asked, and `passage` is what it was asked of.
    """

    nothing_found = "No answer was found."

    text: str
    start: int
    end: int
    score: float
    question: str = field(default="", repr=False, compare=False)
    passage: str = field(default="", repr=False, compare=False)

    def to_dict(self) -> dict[str, object]:
        """Return the `question`, and the `answer` with its `start`, `end` and `score`."""
        return {
            "question": self.question,
            "answer": self.text,
            "start": self.start,
            "end": self.end,
            "score": self.score,
        }

    def views(self) -> list[View]:
        question = View(f"{self.question}\n")
        if not self.text:
            return [question, View(f"No answer, score {self.score:.2f}\n")]
        label = f"characters {self.start} to {self.end}, score {self.score:.2f}"
        passage = View(self.passage.rstrip(), [Mark(self.start, self.end, label, group="answer")])
        return [question, passage.excerpt().as_line()]

    def explain(self, key: str) -> str:
        return "with its place in the passage, and the model's probability that it is right"


class Answerer(Predictor[Asked, Answer]):
    """This is a question-answering model with its tokenizer. `load_answerer` makes one."""

    task, model_class = "answering", ElmoForQuestionAnswering

    @takes(*options_of(ReadOptions, "pretokenized", "text_column"))
    def answer(self, questions: Iterable[object], **options: object) -> Iterator[Answer]:
        """Yield an `Answer` for each of `questions`.

        Args:
            questions: Pairs of a question and its passage, which may have any length; or the rows
                of a `DataFrame`, a `Dataset` or a list, with a `question` and a `context`. For
                other names, `text_column` lists the question's column and then the passage's.
        """
        if isinstance(questions, str):
            raise TypeError("expected a list of pairs, each of a question and its passage")
        return self.predict(questions, None, **options)

    def _read(self, source: Source, reading: ReadOptions) -> Iterator[tuple[Document, Asked]]:
        if reading.question is None:
            documents = read_pairs(source, reading)
        else:
            documents = _read_passages(source, reading, reading.question)
        for document in documents:
            question = Question(*map(str, document.texts))
            with naming(document.place):
                asked = split(question, self.tokenizer, reading.pretokenized)
            yield document, asked

    def _run(self, inputs: Iterable[Asked]) -> Iterator[Answer]:
        for asked, (start, end, score) in answer_all(self.runner, inputs):
            yield Answer(asked.passage[start:end], start, end, score, asked.question, asked.passage)


def load_answerer(
    model: str | Path = MODEL, device: str | None = None, precision: str = PRECISION
) -> Answerer:
    """Load a model that finds the answer to a question in a passage.

    Args:
        model: By default the bundled English one, and "bidaf" is AllenNLP's published model. All
            three arguments are as for `load`.

    >>> passage = "Ada lived in London, and Alan lived in Manchester."
    >>> [answer] = load_answerer().answer([("Where did Ada live?", passage)])
    >>> answer.text, answer.start
    ('London', 13)
    """
    return Answerer.load(model, device, precision)


def split(question: Question, tokenizer: ElmoTokenizer, pretokenized: bool = False) -> Asked:
    """Find the words of a question, which may have none, and of its passage."""
    text = question.question.split() if pretokenized else question.question
    words = words_of(text, tokenizer, 0)
    if len(words) > MAX_QUESTION_WORDS:
        raise ValueError(f"a question has at most {MAX_QUESTION_WORDS:,} words, not {len(words):,}")
    offsets = find_words(question.passage, tokenizer, pretokenized)
    return Asked(question.question, words, question.passage, offsets)


def _read_passages(source: Source, reading: ReadOptions, question: str) -> Iterator[Document]:
    """Pair one question with each record, or with the whole of each file of plain text."""
    formats = [name for name in FORMAT_NAMES if name != "text"]
    for document in read_documents(source, replace(reading, pretokenized=False), formats):
        passage = document.text if isinstance(document.text, str) else " ".join(document.text)
        yield replace(document, texts=(question, passage))
