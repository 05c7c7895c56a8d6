"""A tagger can learn from labels that leave a choice, such as "O, or else a PRODUCT".

A teacher that knows no products calls them all O. The loss therefore rewards the total probability
of every labelling that agrees with the teacher, and so has no preference among them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.utils import ModelOutput

from elmo_hf.model.crf import IMPOSSIBLE
from elmo_hf.model.label_schemes import OUTSIDE, parse_label
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tagging_head import TaggingHead
from elmo_hf.tasks.interface import Example
from elmo_hf.tasks.runner import Batch, Item
from elmo_hf.tasks.spans import type_of

Alternatives = frozenset[tuple[str, str]]  # a type or O, and another type that it may really be


@dataclass(frozen=True)
class PartialExample(Example[list[str], list[str]]):
    alternatives: Alternatives = frozenset()


@dataclass(frozen=True, eq=False)
class PartialItem(Item):
    allowed: Tensor | None = None  # (labels, labels): for a given label, those that agree with it


def with_alternatives(item: Item, example: Example[list[str], list[str]], names: list[str]) -> Item:
    """Give an item the alternatives of its example, if that has any."""
    if not (isinstance(example, PartialExample) and example.alternatives):
        return item
    return PartialItem(**vars(item), allowed=_allowed(example.alternatives, tuple(names)))


def with_allowed_labels(batch: Batch, items: Sequence[Item]) -> Batch:
    """If any item leaves a choice, make `targets` a mask of shape (batch, words, labels)."""
    tables = [item.allowed if isinstance(item, PartialItem) else None for item in items]
    sizes = [len(table) for table in tables if table is not None]
    if not sizes:
        return batch
    exact = torch.eye(sizes[0], dtype=torch.bool)
    labels = batch.inputs["labels"]
    rows = zip(tables, labels.clamp(min=0), strict=True)
    allowed = torch.stack([(exact if table is None else table)[row] for table, row in rows])
    return batch._replace(targets=allowed | (labels < 0)[..., None])


def partial_loss(output: ModelOutput, batch: Batch, model: ElmoTaskModel) -> Tensor:
    """Return -log P(allowed), which is -log P(labels) + log P(labels | allowed).

    The first term is the model's own loss. Both are means over the labelled words.
    """
    if batch.targets is None:
        return output["loss"]
    crf = cast(TaggingHead, model.head).crf
    scores = output["logits" if crf is None else "emissions"].float()
    scores = scores.masked_fill(~batch.targets.to(scores.device), IMPOSSIBLE)
    labels = batch.inputs["labels"].to(scores.device)
    if crf is None:
        given_allowed = -F.cross_entropy(scores.flatten(0, 1), labels.flatten(), reduction="sum")
    else:
        lengths = batch.inputs["attention_mask"].sum(1).to(scores.device)
        given_allowed = crf.log_likelihood(scores, labels, lengths).sum()
    return output["loss"] + given_allowed / (labels >= 0).sum().clamp(min=1)


@cache
def _allowed(alternatives: Alternatives, names: tuple[str, ...]) -> Tensor:
    def agree(given: str, other: str) -> bool:
        if (type_of(given), type_of(other)) not in alternatives:
            return given == other
        return given == OUTSIDE or parse_label(given).position == parse_label(other).position

    return torch.tensor([[agree(given, other) for other in names] for given in names])
