"""`finetune`, `evaluate` and `predict_file` know a task by this interface alone."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.io.records import Notes, Place
from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.io.text import printable
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.head_options import HEADS
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets
from elmo_hf_settings.reading import ReadOptions
from elmo_hf_settings.tasks import TaskEntry

from .predictor import Predictor
from .runner import Batch, Item, Runner
from .spans import Scores

if TYPE_CHECKING:
    from .adapting import Adaptation

Input = TypeVar("Input")  # such as a sentence's words, a pair of texts, or a document
Target = TypeVar("Target")  # such as labels, a number, spans or clusters

NORMAL_95 = 1.96
SHOWN_CHOICES = 5  # of columns, which may differ from file to file


class Raw(NamedTuple):
    """This holds the text from which some words were cut, and where they are in it."""

    text: str
    offsets: list[Offsets]


@dataclass(frozen=True)
class Example(Generic[Input, Target]):
    input: Input
    target: Target
    place: Place
    raw: Raw | None = None
    parts: Sequence["Example[Input, Target]"] = ()  # labelled too, and for training alone


@dataclass(frozen=True)
class Data(Generic[Input, Target]):
    name: str
    examples: list[Example[Input, Target]]
    summary: str  # one line that says how it was understood
    labels: list[str] = field(default_factory=list)  # that a model needs to give its targets
    options: dict[str, object] = field(default_factory=dict)  # of a config, which follow from it
    is_split: bool = True  # whether its texts come as words
    files: Sequence[Path] = ()  # or folders. Rows in Python have none
    is_sample: bool = False  # whether it is the part of those files that was held out
    word_vectors: Mapping[str, np.ndarray] = field(default_factory=dict)  # from a teacher


def summarise(size: str, notes: Notes, *findings: str) -> str:
    """Say in one line what was read, from which columns, and what was mended or left out."""
    parts = [size, *notes.choices[:SHOWN_CHOICES], *findings, *notes.remarks()]
    return printable("; ".join(filter(None, parts)))


class Measure(NamedTuple):
    key: str  # in the scores
    name: str


class TeacherOptions(NamedTuple):
    """These options say which teacher labels which raw text."""

    teacher: str
    texts: Source
    reading: ReadOptions
    device: str | None
    folder: Path  # for the teacher's work so far
    mapping: dict[str, str]  # from the teacher's labels to those of the data
    tokenizer: ElmoTokenizer  # the student's
    adds_labels: bool  # whether the student takes those of the teacher's labels that it lacks


class UnfitHeadError(ValueError):
    """A trained head cannot go on with these data."""


class Task(ABC, Generic[Input, Target]):
    predictor: ClassVar[type[Predictor]]  # which also names the model's class
    curves: ClassVar[Sequence[str]] = ()  # scores that are recorded by epoch, beside the measure
    goes_on_with_a_teacher: ClassVar[bool] = True  # whether a trained head is then kept
    forgets_in_extra_epochs: ClassVar[bool] = False  # as a trained head may, on few examples

    def __init__(self, entry: TaskEntry) -> None:
        self.entry, self.name = entry, entry.name

    def defaults(self, head: str | None) -> dict[str, object]:
        """Give the options of `finetune` that follow from a head, or from the default one."""
        head = head or next(iter(self.entry.heads))
        if head not in self.entry.heads:
            heads = " or ".join(map(repr, self.entry.heads))
            raise ValueError(f"a head for {self.name} is {heads}, not {head!r}")
        options = HEADS[self.name][head]
        usual = {"dropout": options.classifier_dropout, "lstm_size": options.task_lstm_size}
        return {"head": head, **usual, **self.entry.heads[head]}

    @abstractmethod
    def read(
        self, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
    ) -> Data[Input, Target]:
        """Read and check labelled data. `like` is the config of a model to be scored on them."""

    @abstractmethod
    def records(self, data: Data[Input, Target]) -> list[dict[str, object]]:
        """Write data in the task's plain layout, which `read` reads back unchanged."""

    @abstractmethod
    def require_something_to_learn(self, data: Data[Input, Target]) -> None:
        """Refuse training data in which every target is the same or empty."""

    def text_of(self, example: Example[Input, Target]) -> object:
        """Give the part of an example that must not be both trained on and held out."""
        return example.input

    def configure(self, data: Data[Input, Target], trained: ElmoConfig | None) -> dict[str, object]:
        """Give a model's options for these data. A `trained` head's labels keep their places."""
        kept = [] if trained is None else trained.label_names
        names = list(dict.fromkeys([*kept, *data.labels]))
        if not data.labels:
            return data.options
        label2id = {name: index for index, name in enumerate(names)}
        return {**data.options, "id2label": dict(enumerate(names)), "label2id": label2id}

    @abstractmethod
    def encode(
        self,
        examples: Sequence[Example[Input, Target]],
        tokenizer: ElmoTokenizer,
        config: ElmoConfig,
    ) -> list[Item]:
        """Make the items that the model trains on. An example may give several."""

    @abstractmethod
    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch: ...

    def adapt(
        self, trained: Runner, data: Data[Input, Target]
    ) -> "Adaptation[Input, Target] | None":
        """Return the task as it adapts a trained model, or None if it just goes on training it."""
        return None

    def start(
        self, model: ElmoTaskModel, data: Data[Input, Target], trained: ElmoTaskModel | None
    ) -> None:
        """Set the head's first values. It has those of a `trained` one, wherever they fit."""
        return

    def fit(self, runner: Runner, items: Sequence[Item]) -> None:
        """Fit whatever the model has that the training loop leaves alone."""
        return

    def parts(self, items: Sequence[Item]) -> list[list[Item]]:
        """Divide one step's items into the groups that go through the model together."""
        return Runner.within_memory(items)

    def loss(self, output: ModelOutput, batch: Batch, model: ElmoTaskModel) -> Tensor:
        return output["loss"]

    def finish(self, model: ElmoTaskModel, data: Data[Input, Target]) -> None:
        """Undo whatever `start` did only for the sake of training."""
        return

    def tune(self, runner: Runner, dev: Sequence[Example[Input, Target]]) -> None:
        """Choose whatever development data of any size can help to choose."""
        return

    def refit(self, runner: Runner, examples: Sequence[Example[Input, Target]]) -> None:
        """Do what `fit` did, for a finished model, now with the examples that were held out."""
        return

    def calibrate(self, runner: Runner, dev: Sequence[Example[Input, Target]]) -> float | None:
        """Make the model's probabilities fit `dev`, and give the temperature that did so."""
        return None

    @abstractmethod
    def decode(self, runner: Runner, examples: Sequence[Example[Input, Target]]) -> list[Target]:
        """Predict a target for each example."""

    @abstractmethod
    def score(self, gold: list[Target], found: list[Target], config: ElmoConfig) -> Scores: ...

    def measure(self, config: ElmoConfig) -> Measure:
        """Name the score that chooses the epoch."""
        return Measure("f1", "F1")

    def score_of_a_guess(self, gold: list[Target], config: ElmoConfig) -> float:
        """Give the measure of a model that has learnt nothing."""
        return 0.0

    def evidence(self, gold: list[Target], config: ElmoConfig) -> float:
        """Estimate how many independent trials the measure rests on."""
        return len(gold)

    def interval(self, value: float, evidence: float, config: ElmoConfig) -> tuple[float, float]:
        """Say where the true measure lies, 19 times in 20 (Wilson 1927)."""
        spread = NORMAL_95**2 / max(evidence, 1e-6)
        middle = value + spread / 2
        half = math.sqrt(spread * value * (1 - value) + spread**2 / 4)
        return max(0.0, (middle - half) / (1 + spread)), min(1.0, (middle + half) / (1 + spread))

    @abstractmethod
    def report(self, scores: Scores) -> list[str]:
        """Render the scores as lines for a terminal."""

    @abstractmethod
    def mistake(self, example: Example[Input, Target], found: Target) -> Row | None:
        """Give the example's text, with what was expected and what was found, if they differ."""

    def teach(self, options: TeacherOptions, data: Data[Input, Target]) -> Data[Input, Target]:
        """Make more examples like `data`, by having a Transformers model label raw text."""
        raise ValueError(
            f"--teacher is for a tagger, a classifier or an encoder, and not for {self.name}"
        )
