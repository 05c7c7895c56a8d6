"""These functions find and change the last layers of a classifier, which give its logits."""

from typing import cast

import torch

from elmo_hf.model.bag import SCALE, Bag
from elmo_hf.model.classification_head import ClassificationHead
from elmo_hf.model.layers import Dense
from elmo_hf.model.modeling_elmo import ElmoForSequenceClassification, ElmoTaskModel


def output_layer(model: ElmoTaskModel) -> Dense:
    return cast(ClassificationHead, model.head).output


def bag_of(model: ElmoTaskModel) -> Bag | None:
    return cast(ElmoForSequenceClassification, model).bag


@torch.no_grad()
def copy_old_labels(model: ElmoTaskModel, trained: ElmoTaskModel) -> None:
    """Give the first labels the weights that they have in a model that may have fewer."""
    layer, old = output_layer(model), output_layer(trained)
    count = len(old.bias)
    layer.weight.zero_()
    layer.weight[:count], layer.bias[:count] = old.weight, old.bias
    if (bag := bag_of(model)) is not None:
        for name, weight in cast(Bag, bag_of(trained)).named_parameters():
            bag.get_parameter(name)[..., :count] = weight


@torch.no_grad()
def rescale(model: ElmoTaskModel, factor: float, offset: float = 0.0) -> None:
    """Multiply the logits by `factor` and add `offset`, in the network and in the bag alike."""
    layer, bag = output_layer(model), bag_of(model)
    for parameter in [*layer.parameters(), *(bag.parameters() if bag else [])]:
        parameter.mul_(factor)
    layer.bias.add_(offset)
    if bag is not None:
        bag.bias.add_(offset / SCALE)
