"""This module turns sentences into their labels, and into the lattices that score entities."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

import torch
from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.model.modeling_elmo import ElmoForTokenClassification
from elmo_hf.tasks.label_paths import labels_of_paths
from elmo_hf.tasks.runner import Item, Runner
from elmo_hf.tasks.word_labels import collate_words

from .confidence import Lattice, lattices


class Decoded(NamedTuple):
    labels: list[str]
    lattice: Lattice


def label_sentences(runner: Runner, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
    names = runner.model.config.label_names

    def decode(items: list[Item], output: ModelOutput) -> list[list[str]]:
        return labels_of_paths(output["logits"].argmax(2), (x.size for x in items), names)

    return runner.map((Item([words]) for words in sentences), collate_words, decode)


def decode_sentences(runner: Runner, sentences: Iterable[list[str]]) -> Iterator[Decoded]:
    names = runner.model.config.label_names

    def decode(items: list[Item], output: ModelOutput) -> Iterator[Decoded]:
        lengths = [item.size for item in items]
        labels = labels_of_paths(output["logits"].argmax(2), lengths, names)
        emissions = output.get("emissions", output["logits"])
        transitions = _transitions(cast(ElmoForTokenClassification, runner.model))
        found = lattices(emissions, torch.tensor(lengths, device=emissions.device), transitions)
        return map(Decoded, labels, found)

    return runner.map((Item([words]) for words in sentences), collate_words, decode)


def _transitions(model: ElmoForTokenClassification) -> Tensor:
    """Return the scores of the transitions between labels, which are all zero without a CRF."""
    if model.classifier.crf is None:
        size = len(model.config.label_names) + 1
        return torch.zeros(size, size, device=model.device)
    return model.classifier.crf.constrained(model.config.constraining_labels)
