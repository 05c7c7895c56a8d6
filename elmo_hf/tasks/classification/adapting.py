"""A trained classifier learns more here, and keeps the classes of which the data have no text."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers.utils import ModelOutput

from elmo_hf.io.documents import Document, Shape
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.crf import IMPOSSIBLE
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.tasks.adapting import Adaptation, Agreement, Rehearsal
from elmo_hf.tasks.interface import Data
from elmo_hf.tasks.runner import Batch, Item, Runner, tokenized
from elmo_hf.tasks.spans import Scores
from elmo_hf.tasks.texts.data import Labelled, Texts, names_in, problem_type_of, words_of
from elmo_hf.tasks.texts.labels import MULTIPLE, REGRESSION, SINGLE, Label

from . import weighting
from .fitting import fit_bag
from .layers import bag_of, copy_old_labels, output_layer
from .task import Classifying

# With so many texts, and so many of each old class, training the whole head forgets no class.
ENOUGH_TEXTS, ENOUGH_OF_A_CLASS = 1000, 20
CHANGE_PENALTY, FEW_TEXTS = 0.1, 100  # the penalty is a prior, so it weakens as the data grow
PROTOTYPE_LENGTH = 0.7  # of a new class's row, against the old rows
RECALL = 0.9  # a new class starts with the lowest bias at which so many of its texts get it
PROTOTYPE_TEXTS = 1000


def adaptation_for(
    task: Classifying, trained: Runner, data: Data[Texts, Label]
) -> "AdaptingWholeHead":
    config = trained.model.config
    if problem_type_of(config) == REGRESSION or not data.examples:
        return AdaptingWholeHead(task, trained, data)
    counts = Counter(name for example in data.examples for name in names_in(example.target))
    rarest = min(counts[name] for name in config.label_names)
    if len(data.examples) >= ENOUGH_TEXTS and rarest >= ENOUGH_OF_A_CLASS:
        return AdaptingWholeHead(task, trained, data)
    return AdaptingOutputLayer(task, trained, data)


class AdaptingWholeHead(Adaptation[Texts, Label], Classifying):
    freezes_trunk = False

    def kept(self) -> list[str]:
        return []

    def shape_of_raw_text(self) -> Shape:
        columns = self.trained.model.config.text_columns
        return Shape([len(self.data.examples[0].input)], columns)

    def rehearse(self, documents: Sequence[Document]) -> list[Labelled]:
        texts: list[Labelled] = [Rehearsal(x.texts, "", x.place) for x in documents if x.text]
        found = self.decode(self.trained, texts)
        return [Rehearsal(x.input, label, x.place) for x, label in zip(texts, found, strict=True)]

    def agreement(self, adapted: Runner, examples: Sequence[Labelled]) -> Agreement:
        config = self.trained.model.config
        kind, old = problem_type_of(config), set(config.label_names)
        if kind == SINGLE:
            examples = [example for example in examples if example.target in old]
        name = "Pearson" if kind == REGRESSION else "accuracy"
        if not examples:
            return Agreement(None, name, 0)
        before, after = self.decode(self.trained, examples), self.decode(adapted, examples)
        if kind == MULTIPLE:
            after = [[name for name in names_in(label) if name in old] for label in after]
        return Agreement(super().score(before, after, config)[name.lower()], name, len(examples))


class AdaptingOutputLayer(AdaptingWholeHead):
    """Only the rows of the output layer whose classes have examples are trained."""

    freezes_trunk = True

    def __init__(self, task: Classifying, trained: Runner, data: Data[Texts, Label]) -> None:
        super().__init__(task, trained, data)
        self.old_names = trained.model.config.label_names
        self.names = list(dict.fromkeys([*self.old_names, *data.labels]))
        self.kind = problem_type_of(trained.model.config)
        self.labelled_names = set(data.labels)
        if self.kind == SINGLE:  # an old class whose texts were all held out is kept
            self.labelled_names -= set(self.old_names) - {str(x.target) for x in data.examples}
        self.trained_names = set(self.labelled_names)

    def kept(self) -> list[str]:
        return [name for name in self.old_names if name not in self.labelled_names]

    def rehearse(self, documents: Sequence[Document]) -> list[Labelled]:
        rehearsals = super().rehearse(documents)
        if self.kind == SINGLE:  # a new class can then learn where an old one ends
            self.trained_names |= {str(example.target) for example in rehearsals}
        return rehearsals

    def configure(self, data: Data[Texts, Label], trained: ElmoConfig | None) -> dict[str, object]:
        return super().configure(data, trained) | {"freeze_trunk": True}

    def start(
        self, model: ElmoTaskModel, data: Data[Texts, Label], trained: ElmoTaskModel | None
    ) -> None:
        copy_old_labels(model, cast(ElmoTaskModel, trained))
        weight, bias = self._first_layer
        output_layer(model).load_state_dict({"weight": weight, "bias": bias})

    def fit(self, runner: Runner, items: Sequence[Item]) -> None:
        kept = [index for index, name in enumerate(self.names) if name not in self.trained_names]
        if (bag := bag_of(runner.model)) is not None:
            fit_bag(bag, runner, items, kept)

    def loss(self, output: ModelOutput, batch: Batch, model: ElmoTaskModel) -> Tensor:
        """Leave the kept classes out, and add a penalty on the distance from the first weights."""
        logits, layer = output["logits"].float(), output_layer(model)
        targets, weights = (cast(Tensor, x).to(logits) for x in (batch.targets, batch.importance))
        is_kept = torch.tensor([name not in self.trained_names for name in self.names])
        logits = logits.masked_fill(is_kept.to(logits.device), IMPOSSIBLE)
        targets = targets.masked_fill(is_kept.to(logits.device), 0)
        terms = weights * weighting.losses(logits, targets, self.kind)
        distance = (layer.weight - self._first_layer[0].to(logits)).square().sum()
        penalty = CHANGE_PENALTY * FEW_TEXTS / max(len(self.data.examples), FEW_TEXTS)
        return terms.mean() + penalty * distance

    def finish(self, model: ElmoTaskModel, data: Data[Texts, Label]) -> None:
        model.config.freeze_trunk = model.config.freeze_bag = False

    def tune(self, runner: Runner, dev: Sequence[Labelled]) -> None:
        """Leave the shares alone, since these texts say nothing of the kept classes."""

    def calibrate(self, runner: Runner, dev: Sequence[Labelled]) -> None:
        """Leave the scores alone, since the kept classes' are calibrated already."""

    def score(self, gold: list[Label], found: list[Label], config: ElmoConfig) -> Scores:
        """Take the mean F1 over the classes that are trained or true, and over no kept one."""
        scores = super().score(gold, found, config)
        types = scores["types"].items()
        each = [x["f1"] for name, x in types if x["support"] or name in self.labelled_names]
        return scores | {"macro_f1": fmean(each or [0.0])}

    @cached_property
    @torch.no_grad()
    def _first_layer(self) -> tuple[Tensor, Tensor]:
        """Add a row for each new class, which points at the mean of its texts (Qi et al. 2018)."""
        old = output_layer(self.trained.model).state_dict()
        weight, bias = old["weight"].cpu(), old["bias"].cpu()
        rows, biases = list(weight), list(bias)
        middle = weight.mean(0) if self.kind == SINGLE else torch.zeros_like(weight[0])
        length = PROTOTYPE_LENGTH * (weight - middle).norm(dim=1).mean()
        for name in self.names[len(weight) :]:
            examples = [x for x in self.data.examples if name in names_in(x.target)]
            if not examples:  # it was all held out, so the loss must place it
                rows.append(middle)
                biases.append(bias.min())
                continue
            features = self._features(examples[:PROTOTYPE_TEXTS])  # (texts, size)
            rows.append(middle + length * _direction(features.mean(0)))
            rivals = F.linear(features, weight, bias).amax(1) if self.kind == SINGLE else 0
            biases.append((rivals - features @ rows[-1]).quantile(RECALL))
        return torch.stack(rows), torch.stack(biases)

    def _features(self, examples: Sequence[Labelled]) -> Tensor:
        """Return what the trained model's output layer is given for each text."""
        seen: list[Tensor] = []
        items = (Item(words_of(example, self.trained.tokenizer)) for example in examples)
        layer = output_layer(self.trained.model)
        with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            rows = list(self.trained.map(items, tokenized, lambda *_: seen.pop().cpu().unbind()))
        return torch.stack(rows)


def _direction(mean: Tensor) -> Tensor:
    """Centre the features that are in use, since after a ReLU they are positive for any text."""
    is_used = mean != 0
    return F.normalize((mean - mean[is_used].mean()).where(is_used, 0.0), dim=0)
