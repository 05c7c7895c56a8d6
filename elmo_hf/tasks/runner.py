"""A runner calls a task's model on batches of items, in training and in use alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.engines import run_alone
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import batches, map_batches, spell
from elmo_hf.runtime.devices import explaining_gpu_failures
from elmo_hf.training.layer_cache import LayerCache

MAX_POSITIONS = 20_000  # with padding, in a training batch that goes through the model whole

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Item:
    """An item is one row of a model's input."""

    texts: list[list[str]]  # the words of each text that the biLM reads by itself
    labels: np.ndarray | None = None
    marks: Sequence[int] | None = None
    importance: np.ndarray | None = None  # of each label, in a loss that the task weights
    weight: int = 1  # how many terms it adds to the mean loss

    @property
    def size(self) -> int:
        return sum(map(len, self.texts))


class Batch(NamedTuple):
    inputs: dict[str, Tensor]  # the model's arguments
    sentences: list[list[str]]  # in the order in which its biLM reads them
    targets: Tensor | None = None  # for a task that takes its own loss
    importance: Tensor | None = None


Collate = Callable[[Sequence[Item], ElmoTokenizer], Batch]


class Runner:
    def __init__(
        self, model: ElmoTaskModel, tokenizer: ElmoTokenizer, cache: LayerCache | None = None
    ) -> None:
        self.model, self.tokenizer, self.cache = model, tokenizer, cache

    def arguments(self, batch: Batch) -> dict[str, Tensor]:
        """Move a batch to the model's device, and add the biLM's layers if they are cached."""
        inputs = dict(batch.inputs)
        if self.cache is not None:
            inputs["bilm_layers"] = self.cache.batch(batch.sentences).to(self.model.dtype)
        device = self.model.device
        return {name: x.to(device) for name, x in inputs.items()}

    @explaining_gpu_failures()
    @torch.inference_mode()
    def run(self, batch: Batch) -> ModelOutput:
        if self.cache is None and (output := run_alone(self.model, batch.inputs)):
            return output
        return self.model(**self.arguments(batch), return_dict=True)

    def map(
        self,
        items: Iterable[Item],
        collate: Collate,
        decode: Callable[[list[Item], ModelOutput], Iterable[Result]],
    ) -> Iterator[Result]:
        """Yield a result for each item, in order. `decode` gives those of one batch."""

        @torch.inference_mode()
        def run_batch(batch: list[Item]) -> list[Result]:
            return list(decode(batch, self.run(collate(batch, self.tokenizer))))

        return map_batches(run_batch, items, size=lambda item: item.size)

    @staticmethod
    def within_memory(items: Sequence[Item]) -> list[list[Item]]:
        """Keep the items together, unless one would pad many. Then group them by length."""
        sizes = [item.size for item in items]
        if len(items) * max(sizes) <= MAX_POSITIONS:
            return [list(items)]
        return [[items[index] for index in batch] for batch in batches(sizes)]


def tokenized(items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
    """Make a batch of single texts or pairs, padded on the right."""
    firsts = [item.texts[0] for item in items]
    seconds = [item.texts[1] if len(item.texts) > 1 else [] for item in items]
    pairs = list(zip(firsts, seconds, strict=True))
    inputs = spell(tokenizer, [[*first, *second] for first, second in pairs])
    types = np.zeros(inputs["attention_mask"].shape, dtype=np.int64)
    for index, (first, second) in enumerate(pairs):
        types[index, len(first) : len(first) + len(second)] = 1
    inputs["token_type_ids"] = torch.from_numpy(types)
    return Batch(inputs, firsts + seconds if any(seconds) else firsts)
