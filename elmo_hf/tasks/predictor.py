"""A predictor runs a trained model on raw text. This module holds what all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

from elmo_hf.io.documents import Document
from elmo_hf.io.sources import Source, paths_of
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.published import resolve
from elmo_hf.runtime.loading import load_config, load_model
from elmo_hf.sharing.cards import language_of
from elmo_hf.training.layer_cache import LayerCache
from elmo_hf_settings import MODEL
from elmo_hf_settings.options import given, takes, warn_of_no_effect
from elmo_hf_settings.reading import QUESTION_OPTIONS, SENTENCE_OPTIONS, TEXT_OPTIONS, ReadOptions
from elmo_hf_settings.tasks import TASKS

from .result import Result
from .runner import Runner

PREDICTION_OPTIONS = TEXT_OPTIONS + SENTENCE_OPTIONS + QUESTION_OPTIONS

Self = TypeVar("Self", bound="Predictor")
Input = TypeVar("Input")  # a text that is split as the task needs it
Output = TypeVar("Output", bound=Result)


class Predictor(ABC, Generic[Input, Output]):
    """A predictor is a trained model of one task with its tokenizer.

    A task says how to make its inputs, in `_read` and `_prepare`, and how to `_run` them.
    """

    task: ClassVar[str]
    model_class: ClassVar[type[ElmoTaskModel]]

    def __init__(self, model: ElmoTaskModel, tokenizer: ElmoTokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer
        self.cache: LayerCache | None = None

    @classmethod
    def load(cls: type[Self], name: str | Path, device: str | None, precision: str) -> Self:
        entry = TASKS[cls.task]
        if name == MODEL and entry.bundled is None:
            raise ValueError(
                f"there is no bundled {entry.noun}, since the labels are your own. Train one with "
                f"`elmo-hf finetune DATA --task {cls.task} --output FOLDER`, and then give that "
                "folder as the model (--model)"
            )
        name = resolve(name, entry.bundled or MODEL)
        config = load_config(name)
        is_a_users_subclass = config.task is None and config.head is not None  # of format 1
        if config.task != cls.task and not is_a_users_subclass:
            other = f"its task is {config.task}, and " if config.task else ""
            advice = f"`elmo-hf finetune --task {cls.task}` trains one"
            raise ValueError(f"{name} is not a {entry.noun}: {other}{advice}")
        model, tokenizer = load_model(cls.model_class, name, device, precision)
        model.config.language = model.config.language or language_of(name)
        return cls(model, tokenizer)

    @property
    def runner(self) -> Runner:
        return Runner(self.model, self.tokenizer, self.cache)

    def with_cache(self: Self, cache: LayerCache | None) -> Self:
        """Return a twin that takes the biLM's layers from this cache."""
        twin = copy(self)
        twin.cache = cache
        return twin

    @takes(*PREDICTION_OPTIONS)
    def predict(
        self, source: Source, reading: ReadOptions | None = None, **options: object
    ) -> Iterator[Output]:
        """Yield a result for each text. The predictor of every task has this method.

        A result's `to_dict()` is the row that the task's command writes for a record, without the
        record's id or place. An option that the task does not take gives a warning.

        Args:
            source: The texts, as a list, a `Series`, or the rows of a `DataFrame`, a `Dataset` or
                a list. A classifier of pairs takes pairs, and an answerer takes pairs of a question
                and its passage, unless `question` is given. A `Path`, or a list of them, is read as
                the command reads it.
            reading: Options that are already gathered in a `ReadOptions`. The keywords amend them.

        >>> [result] = load_tagger().predict(["Ada Lovelace lived in London."])
        >>> [(entity["text"], entity["type"]) for entity in result.to_dict()["entities"]]
        [('Ada Lovelace', 'PER'), ('London', 'LOC')]
        """
        require_several(source)
        reading = read_options(self.task, options, reading)
        if paths_of(source) is None and isinstance(source, Iterable):
            return self._run(self._prepare(source, reading))
        return (result for _, result in self.predict_documents(source, reading))

    def predict_documents(
        self, source: Source, reading: ReadOptions
    ) -> Iterator[tuple[Document, Output]]:
        """Yield each line or record of a source with its result."""
        ahead, behind = tee(self._read(source, reading))  # the model reads a few batches ahead
        results = self._run(prepared for _, prepared in ahead)
        return zip((document for document, _ in behind), results, strict=True)

    @abstractmethod
    def _read(self, source: Source, reading: ReadOptions) -> Iterator[tuple[Document, Input]]:
        """Yield each line or record with its input. An error names the file and the line."""

    def _prepare(self, texts: Iterable[object], reading: ReadOptions) -> Iterator[Input]:
        """Yield an input for each text that a method was given in Python."""
        return (prepared for _, prepared in self._read(texts, reading))

    @abstractmethod
    def _run(self, inputs: Iterable[Input]) -> Iterator[Output]:
        """Yield a result for each input, in order and without waiting for the last."""


def require_several(texts: Source) -> None:
    if isinstance(texts, str | bytes):
        raise TypeError(
            "expected several texts, not one string: put it in a list, or name a file by a Path"
        )


def read_options(
    task: str, keywords: Mapping[str, object], reading: ReadOptions | None = None
) -> ReadOptions:
    """Check a call's keywords against what a task takes, and amend `reading` with them."""
    chosen = given(keywords, PREDICTION_OPTIONS)
    if chosen.get("lines") and chosen.get("wrapped"):
        raise ValueError("lines (--lines) and wrapped (--wrapped) exclude each other: give one")
    for option in PREDICTION_OPTIONS:
        if chosen.get(option.field) and option not in TASKS[task].input_options:
            warn_of_no_effect(option.keyword, f"on a {TASKS[task].noun}")
    return replace(reading or ReadOptions(), **chosen)
