"""An adaptation is a task as it is trained when a model that already knows it goes on learning."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from elmo_hf.io.documents import Document, Shape

from .interface import Data, Example, Input, Target, Task
from .runner import Runner


class Agreement(NamedTuple):
    """This says how far an adapted model agrees with the old one on the old labels."""

    score: float | None  # it is None if there was nothing to compare
    measure: str
    support: int  # the old model's entities, or the texts, that were compared


@dataclass(frozen=True)
class Rehearsal(Example[Input, Target]):
    """The old model labelled this example, which reminds the new one of what it knew."""


class Adaptation(Task[Input, Target]):
    freezes_trunk: ClassVar[bool] = True  # if not, it needs a lower learning rate

    def __init__(
        self, task: Task[Input, Target], trained: Runner, data: Data[Input, Target]
    ) -> None:
        super().__init__(task.entry)
        self.trained, self.data = trained, data

    @abstractmethod
    def kept(self) -> list[str]:
        """List the model's types or classes that the data never label."""

    def shape_of_raw_text(self) -> Shape:
        return Shape()

    @abstractmethod
    def rehearse(self, documents: Sequence[Document]) -> list[Example[Input, Target]]:
        """Have the trained model label raw text, which is then to be trained on with the data."""

    @abstractmethod
    def agreement(self, adapted: Runner, examples: Sequence[Example[Input, Target]]) -> Agreement:
        """Compare the two models, except where an example has a label that is new."""
