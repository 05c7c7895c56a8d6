"""The tasks that label each word share these functions."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from elmo_hf.model.label_schemes import IGNORED_LABEL, OUTSIDE, marks_entities
from elmo_hf.model.tagging_head import TaggingHead
from elmo_hf.model.tokenization_elmo import ElmoTokenizer

from .runner import Batch, Item, tokenized
from .spans import find_spans


def names_for(labels: Iterable[str]) -> list[str]:
    """List the labels that a model needs. For entities, they are O and each type's B and I."""
    names = list(set(labels))
    if not marks_entities(names):
        return sorted(names)
    types = sorted({span.type for span in find_spans(names)})
    return [OUTSIDE, *(f"{position}-{name}" for name in types for position in "BI")]


def word_item(
    words: list[str], labels: Sequence[str], ids: dict[str, int], marks: list[int] | None = None
) -> Item:
    numbers = np.array([ids.get(label, IGNORED_LABEL) for label in labels], dtype=np.int64)
    return Item([words], numbers, marks, weight=int((numbers >= 0).sum()))


def collate_words(items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
    batch = tokenized(items, tokenizer)
    if items[0].labels is not None:
        batch.inputs["labels"] = _padded([item.labels for item in items], IGNORED_LABEL)
    if items[0].marks is not None:
        batch.inputs["token_type_ids"] = _padded([item.marks for item in items], 0)
    return batch


@torch.no_grad()
def start_output(
    head: TaggingHead, names: Sequence[str], labels: Iterable[str], trained: TaggingHead | None
) -> None:
    """Begin at the labels' frequencies, so that the first steps go to what tells them apart.

    The labels of a `trained` head come first, and keep all that it knows of them.
    """
    counts, layer = Counter(labels), head.output
    frequencies = torch.tensor([counts[name] + 1.0 for name in names])
    layer.bias.copy_((frequencies / frequencies.max()).log())
    if trained is None:
        return
    old = trained.output
    layer.weight.zero_()
    layer.weight[: len(old.bias)] = old.weight
    layer.bias[: len(old.bias)] = old.bias
    if head.crf is not None and trained.crf is not None:
        kept = torch.tensor([*range(len(old.bias)), -1])  # with the edge of the sentence
        head.crf.transitions[kept[:, None], kept] = trained.crf.transitions


def _padded(rows: Sequence[object], fill: int) -> Tensor:
    tensors = [torch.as_tensor(row, dtype=torch.long) for row in rows]
    return pad_sequence(tensors, batch_first=True, padding_value=fill)
