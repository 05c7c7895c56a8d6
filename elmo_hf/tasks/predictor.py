"""What the predictors of all tasks share: loading, and finding the sentences of raw text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import ClassVar, NamedTuple, TypeVar

from elmo_hf.io.documents import FORMAT_NAMES, Document, read_documents, texts_in
from elmo_hf.io.records import peek
from elmo_hf.io.sources import Source
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets
from elmo_hf.published import resolve
from elmo_hf.runtime.batching import MAX_SENTENCE_WORDS, SentenceTooLongError, naming, require_short
from elmo_hf.runtime.loading import BUNDLED_MODEL, load_config, load_model
from elmo_hf.runtime.sentences import find_words, joined, split_sentences, wrapped_passages
from elmo_hf.sharing.cards import language_of
from elmo_hf_settings.reading import ReadOptions
from elmo_hf_settings.tasks import TASKS

from .rendering import Shown
from .runner import Runner

Self = TypeVar("Self", bound="Predictor")


class Passage(NamedTuple):
    """A text, and the words of each of its sentences as places in it."""

    text: str
    sentences: list[list[Offsets]]
    wrapped: bool = False

    def words(self, sentence: Sequence[Offsets]) -> list[str]:
        return [self.text[start:end] for start, end in sentence]


class Form(NamedTuple):
    """The words on a task's tab in the demo."""

    title: str
    text: str  # what its input is called
    button: str
    asks: bool = False  # whether it has a question beside the text


class Predictor(ABC):
    """A trained model of one task with its tokenizer, which takes raw text."""

    task: ClassVar[str]
    model_class: ClassVar[type[ElmoTaskModel]]
    form: ClassVar[Form | None] = None
    bundled: ClassVar[str] = BUNDLED_MODEL  # what the name "bundled" stands for

    def __init__(self, model: ElmoTaskModel, tokenizer: ElmoTokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer

    @classmethod
    def load(cls: type[Self], name: str | Path, device: str | None, precision: str) -> Self:
        name = resolve(name, cls.bundled)
        config = load_config(name)
        is_a_users_subclass = config.task is None and config.head is not None  # of format 1
        if config.task != cls.task and not is_a_users_subclass:
            other = f"its task is {config.task}, and " if config.task else ""
            advice = f"`elmo-hf finetune --task {cls.task}` trains one"
            raise ValueError(f"{name} is not a {TASKS[cls.task].noun}: {other}{advice}")
        model, tokenizer = load_model(cls.model_class, name, device, precision)
        model.config.language = model.config.language or language_of(name)
        return cls(model, tokenizer)

    @property
    def runner(self) -> Runner:
        return Runner(self.model, self.tokenizer)

    @abstractmethod
    def predict(self, source: Source, reading: ReadOptions) -> Iterator[Shown]:
        """The result for each record or line of a source, ready for any output format."""

    def passages_in(
        self, texts: Iterable[object], text_column: str | None, reading: ReadOptions
    ) -> Iterator[Passage]:
        """Of what a method was given in Python."""
        found = texts_in(texts, text_column)
        return (self.passage(text, index, reading) for index, text in enumerate(found))

    def read_passages(
        self, source: Source, reading: ReadOptions, formats: Sequence[str] = FORMAT_NAMES
    ) -> Iterator[tuple[Document, Passage]]:
        """Of files. A line of plain text keeps its ending, so that offsets add up."""
        documents = read_documents(source, replace(reading, pretokenized=False), formats)
        for document in _with_endings(documents, reading.wrapped):
            with naming(document.place):
                passage = self.passage(document.text, document.place.number, reading)
            yield document, passage

    def passage(self, text: object, index: int, reading: ReadOptions) -> Passage:
        """A list of words is one sentence."""
        if isinstance(text, list | tuple) and all(isinstance(word, str) for word in text):
            text, words = joined(text)
            sentences = [words]
        elif not isinstance(text, str):
            raise TypeError(f"row {index}, counted from 0, is {text!r:.40} and not text")
        elif reading.lines:
            require_short(text, self.tokenizer, index)
            sentences = [find_words(text, self.tokenizer, reading.pretokenized)]
        else:
            words = find_words(text, self.tokenizer, reading.pretokenized)
            sentences = split_sentences(text, words, self.model.config.language, reading.wrapped)
        longest = max(map(len, sentences), default=0)
        if longest > MAX_SENTENCE_WORDS:
            raise SentenceTooLongError(index, longest)
        return Passage(text, [words for words in sentences if words], reading.wrapped)


def _with_endings(documents: Iterable[Document], wrapped: bool) -> Iterator[Document]:
    """The lines of `wrapped` text are joined, up to each blank one."""
    for _, of_one_file in groupby(documents, key=lambda document: document.place.source):
        first, own = peek(of_one_file, 1)
        if first[0].is_record:
            yield from own
            continue
        if not wrapped:
            yield from (Document((f"{x.text}{x.ending}",), x.place, ending="") for x in own)
            continue
        place = first[0].place
        for group in wrapped_passages(f"{x.text}{x.ending}" for x in own):
            yield Document(("".join(group),), place, ending="")
            place = place._replace(number=place.number + len(group))
