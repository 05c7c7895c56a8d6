"""This class tells `finetune` and `evaluate` how to train and score a question answerer."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy as np

from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import naming
from elmo_hf.tasks.interface import Data, Task
from elmo_hf.tasks.reports import percent
from elmo_hf.tasks.runner import Batch, Item, Runner
from elmo_hf.tasks.spans import Scores
from elmo_hf_settings.reading import ReadOptions

from .data import Answered, Question, as_record, read_questions
from .locating import Quote
from .metrics import answer_agreement, matches
from .predictor import Answerer, split
from .windows import OVERLAP, Asked, collate_questions, find_answers

Quotes = list[Quote]


class Answering(Task[Question, Quotes]):
    predictor = Answerer
    forgets_in_extra_epochs = True

    def read(
        self, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
    ) -> Data[Question, Quotes]:
        return read_questions(source, name, reading)

    def records(self, data: Data[Question, Quotes]) -> list[dict[str, object]]:
        return [as_record(example) for example in data.examples]

    def require_something_to_learn(self, data: Data[Question, Quotes]) -> None:
        if not any(example.target for example in data.examples):
            raise ValueError(
                f"{data.name} has nothing to learn from, since no question has an answer: choose "
                "another --label-column"
            )

    def text_of(self, example: Answered) -> object:
        return example.input.passage

    def configure(
        self, data: Data[Question, Quotes], trained: ElmoConfig | None
    ) -> dict[str, object]:
        """A head that has learnt to give no answer keeps that."""
        return (
            {"null_answer": True} if trained is not None and trained.null_answer else data.options
        )

    def encode(
        self, examples: Sequence[Answered], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        """A window without the answer teaches "no answer", if the model can say so."""
        items = []
        shared: dict[tuple[str, ...], list[str]] = {}  # a passage's words, among its questions
        for example, asked in zip(examples, _asked(examples, tokenizer), strict=True):
            first, last = _answer_words(asked, example.target)
            for window in _windows_with(asked, first, last):
                question, passage = asked.texts(window)
                passage = shared.setdefault(tuple(passage), passage)
                positions = [0, 0]
                if first in window and last in window:
                    positions = [len(question) + x - window.start for x in (first, last)]
                if config.null_answer or any(positions):
                    items.append(Item([question, passage], np.array(positions)))
        return items

    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
        return collate_questions(items, tokenizer)

    def decode(self, runner: Runner, examples: Sequence[Answered]) -> list[Quotes]:
        found = find_answers(runner, _asked(examples, runner.tokenizer))
        return [
            [Quote(example.input.passage[start:end], start)] if end else []
            for example, (start, end, _) in zip(examples, found, strict=True)
        ]

    def score(self, gold: list[Quotes], found: list[Quotes], config: ElmoConfig) -> Scores:
        return answer_agreement([_texts(x) for x in gold], ["".join(_texts(x)) for x in found])

    def score_of_a_guess(self, gold: list[Quotes], config: ElmoConfig) -> float:
        return self.score(gold, [[] for _ in gold], config)["f1"]

    def report(self, scores: Scores) -> list[str]:
        figures = f"exact match {percent(scores['exact_match'])}, F1 {percent(scores['f1'])}"
        return [f"{figures}, over {scores['support']:,} questions"]

    def mistake(self, example: Answered, found: Quotes) -> Row | None:
        expected, guess = _texts(example.target), "".join(_texts(found))
        if matches(expected, guess):
            return None
        question, passage = example.input
        return {"question": question, "text": passage, "expected": expected, "found": guess}


def _asked(examples: Sequence[Answered], tokenizer: ElmoTokenizer) -> Iterator[Asked]:
    for example in examples:
        with naming(example.place):
            asked = split(example.input, tokenizer)
        if not asked.question_words:
            raise example.place.error("the question is empty")
        yield asked


def _answer_words(asked: Asked, quotes: Quotes) -> tuple[int, int]:
    """Find the first and last word that the first answer touches. Without one, both are -1."""
    if not quotes:
        return -1, -1
    text, start = quotes[0]
    first = bisect_right(asked.offsets, start, key=lambda word: word[1])
    return first, bisect_left(asked.offsets, start + len(text), key=lambda word: word[0]) - 1


def _windows_with(asked: Asked, first: int, last: int) -> list[range]:
    """An answer that is longer than the windows' overlap may need one of its own."""
    windows = asked.windows()
    if first < 0 or any(first in window and last in window for window in windows):
        return windows
    return [*windows, range(max(0, first - OVERLAP), min(last + 1 + OVERLAP, len(asked.offsets)))]


def _texts(quotes: Quotes) -> list[str]:
    return [quote.text for quote in quotes]
