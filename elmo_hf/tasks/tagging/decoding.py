"""From sentences to their labels, and to the lattices from which entities get their scores."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

import torch
from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.model.modeling_elmo import ElmoForTokenClassification
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.word_labels import collate_words

from .confidence import Lattice, lattices


class Decoded(NamedTuple):
    labels: list[str]
    lattice: Lattice


def label_sentences(runner: Runner, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
    def decode(items: list[Item], output: ModelOutput) -> list[list[str]]:
        return _labels(runner, items, output)

    return runner.map((Item([words]) for words in sentences), collate_words, decode)


def decode_sentences(runner: Runner, sentences: Iterable[list[str]]) -> Iterator[Decoded]:
    def decode(items: list[Item], output: ModelOutput) -> Iterator[Decoded]:
        transitions = _transitions(cast(ElmoForTokenClassification, runner.model))
        lengths = torch.tensor([item.size for item in items], device=transitions.device)
        found = lattices(output.get("emissions", output["logits"]), lengths, transitions)
        return map(Decoded, _labels(runner, items, output), found)

    return runner.map((Item([words]) for words in sentences), collate_words, decode)


def _labels(runner: Runner, items: list[Item], output: ModelOutput) -> list[list[str]]:
    names, paths = runner.model.config.label_names, output["logits"].argmax(2).tolist()
    return [[names[i] for i in path[: x.size]] for x, path in zip(items, paths, strict=True)]


def _transitions(model: ElmoForTokenClassification) -> Tensor:
    """Without a CRF, they are all zero."""
    if model.classifier.crf is None:
        size = len(model.config.label_names) + 1
        return torch.zeros(size, size, device=model.device)
    return model.classifier.crf.constrained(model.config.constraining_labels)
