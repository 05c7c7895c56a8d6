"""This module presents a task and its data to the training loop."""

from collections.abc import Iterator, Sequence

from torch import Tensor

from elmo_hf.tasks import AnyData, AnyTask
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.spans import Scores
from elmo_hf.training.loop import TrainingData


class TaskTrainingData(TrainingData[Item]):
    def __init__(self, task: AnyTask, runner: Runner, train: AnyData, dev: AnyData) -> None:
        self.task, self.runner, self.dev = task, runner, dev
        self.items = task.encode(train.examples, runner.tokenizer, runner.model.config)
        if not self.items:
            raise ValueError(f"{train.name} holds nothing to learn from")

    def lengths(self) -> list[int]:
        return [item.size for item in self.items]

    def losses(self, batch: Sequence[Item]) -> Iterator[Tensor]:
        total_weight = max(1, sum(item.weight for item in batch))
        for part in self.task.parts(batch):
            share = sum(item.weight for item in part) / total_weight
            yield share * self._mean_loss(part)

    def scores(self) -> dict[str, float]:
        scores = self.all_scores()
        keys = [self.task.measure(self.runner.model.config).key, *self.task.curves]
        return {key: scores[key] for key in keys if key in scores}

    def all_scores(self) -> Scores:
        """Give every score on the development data, as `evaluate` would."""
        self.runner.model.eval()
        gold = [example.target for example in self.dev.examples]
        found = self.task.decode(self.runner, self.dev.examples)
        return self.task.score(gold, found, self.runner.model.config)

    def _mean_loss(self, items: Sequence[Item]) -> Tensor:
        batch = self.task.collate(items, self.runner.tokenizer)
        output = self.runner.model(**self.runner.arguments(batch), return_dict=True)
        return self.task.loss(output, batch, self.runner.model)
