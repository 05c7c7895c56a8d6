"""This module presents classification and regression to `finetune` and `evaluate`."""

from collections import Counter
from collections.abc import Sequence
from statistics import harmonic_mean
from typing import cast

import numpy as np
import torch
from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoTaskModel
from elmo_hf.model.tokenization_elmo import ElmoTokenizer
from elmo_hf.runtime.batching import as_string
from elmo_hf.tasks.adapting import Adaptation
from elmo_hf.tasks.correlation import correlation_interval, number_agreement
from elmo_hf.tasks.interface import Data, Measure, Task, TeacherOptions, UnfitHeadError
from elmo_hf.tasks.reports import percent, score_table, table
from elmo_hf.tasks.runner import Batch, Item, Runner, tokenized
from elmo_hf.tasks.spans import Scores
from elmo_hf.tasks.texts.data import (
    Labelled,
    Texts,
    as_records,
    names_in,
    problem_type_of,
    read_labelled_texts,
    words_of,
)
from elmo_hf.tasks.texts.labels import MULTIPLE, REGRESSION, SINGLE, Label
from elmo_hf_settings.reading import ReadOptions

from . import weighting
from .calibration import FIRST_SHARE, calibrate, choose_shares, set_share
from .fitting import fit_bag
from .layers import bag_of, copy_old_labels, output_layer, rescale
from .metrics import label_agreement, set_agreement
from .predictor import Classifier, classify
from .teacher import TaughtText, taught_texts


class Classifying(Task[Texts, Label]):
    predictor = Classifier
    curves = ("accuracy",)

    def read(
        self, source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
    ) -> Data[Texts, Label]:
        return read_labelled_texts(source, name, reading, like)

    def records(self, data: Data[Texts, Label]) -> list[dict[str, object]]:
        return as_records(data)

    def require_something_to_learn(self, data: Data[Texts, Label]) -> None:
        """One class alone is left to `configure`, since it may be new to a trained model."""
        targets = {str(example.target) for example in data.examples}
        if len(targets) < 2 and data.options["problem_type"] != SINGLE:
            raise ValueError(
                f"{data.name} has nothing to learn from, since every label is {targets.pop()}: "
                "choose another --label-column"
            )

    def configure(self, data: Data[Texts, Label], trained: ElmoConfig | None) -> dict[str, object]:
        if not data.options:  # a teacher has yet to give the data
            return {}
        kind = data.options["problem_type"]
        if trained is not None and problem_type_of(trained) != kind:
            raise UnfitHeadError(f"its problem is {problem_type_of(trained)}, and not {kind}")
        if kind == REGRESSION:
            labels = {"id2label": {0: "score"}, "label2id": {"score": 0}}
            return {**data.options, **labels, "freeze_bag": True}
        if trained is None and len(data.labels) < (1 if kind == MULTIPLE else 2):
            raise ValueError(f"{data.name} has one label alone: choose a --label-column")
        return super().configure(data, trained) | {"freeze_bag": True}

    def adapt(self, trained: Runner, data: Data[Texts, Label]) -> Adaptation[Texts, Label]:
        from .adapting import adaptation_for  # which subclasses this class

        return adaptation_for(self, trained, data)

    @torch.no_grad()
    def start(
        self, model: ElmoTaskModel, data: Data[Texts, Label], trained: ElmoTaskModel | None
    ) -> None:
        """Scores are learnt in units of their standard deviation, which `finish` takes back."""
        kind = problem_type_of(model.config)
        targets = _targets(_with_parts(data.examples), model.config)
        output_layer(model).bias.copy_(torch.from_numpy(weighting.starting_bias(targets, kind)))
        if trained is not None:
            copy_old_labels(model, trained)
        if (bag := bag_of(model)) is not None:
            share = FIRST_SHARE if trained is None else bag.shares[0] / bag.shares.sum()
            set_share(bag, float(share))
        if trained is not None and kind == REGRESSION:
            mean, deviation = _units(targets)
            rescale(model, 1 / deviation, -mean / deviation)

    def fit(self, runner: Runner, items: Sequence[Item]) -> None:
        if (bag := bag_of(runner.model)) is not None:
            fit_bag(bag, runner, items)

    def finish(self, model: ElmoTaskModel, data: Data[Texts, Label]) -> None:
        model.config.freeze_bag = False
        if problem_type_of(model.config) == REGRESSION:
            mean, deviation = _units(_targets(_with_parts(data.examples), model.config))
            rescale(model, deviation, mean)

    def encode(
        self, examples: Sequence[Labelled], tokenizer: ElmoTokenizer, config: ElmoConfig
    ) -> list[Item]:
        examples, kind = _with_parts(examples), problem_type_of(config)
        targets = _targets(examples, config)
        importance = weighting.importance(targets, kind)
        if kind == REGRESSION:
            mean, deviation = _units(targets)
            targets = (targets - mean) / deviation
        rows = zip(examples, targets, importance, strict=True)
        return [
            Item(words_of(x, tokenizer), target, importance=weight) for x, target, weight in rows
        ]

    def collate(self, items: Sequence[Item], tokenizer: ElmoTokenizer) -> Batch:
        """The labels are left out of the model's inputs, since `loss` weights them."""
        targets = torch.tensor(np.array([item.labels for item in items]), dtype=torch.float32)
        weights = torch.tensor(np.array([item.importance for item in items]), dtype=torch.float32)
        return tokenized(items, tokenizer)._replace(targets=targets, importance=weights)

    def loss(self, output: ModelOutput, batch: Batch, model: ElmoTaskModel) -> Tensor:
        logits = output["logits"].float()
        targets, weights = (cast(Tensor, x).to(logits) for x in (batch.targets, batch.importance))
        terms = weighting.losses(logits, targets, problem_type_of(model.config))
        return (weights * terms).mean() + model.elmo.scalar_mix.penalty()

    def decode(self, runner: Runner, examples: Sequence[Labelled]) -> list[Label]:
        items = (Item(words_of(example, runner.tokenizer)) for example in examples)
        return [result.answer for result in classify(runner, items)]

    def tune(self, runner: Runner, dev: Sequence[Labelled]) -> None:
        if (bag := bag_of(runner.model)) is not None:
            items = [Item(words_of(example, runner.tokenizer)) for example in dev]
            choose_shares(bag, runner, items, _targets(dev, runner.model.config))

    def refit(self, runner: Runner, examples: Sequence[Labelled]) -> None:
        model = runner.model
        if bag_of(model) is None:
            return
        is_a_score = problem_type_of(model.config) == REGRESSION
        targets = _targets(_with_parts(examples), model.config)
        mean, deviation = _units(targets) if is_a_score else (0.0, 1.0)
        rescale(model, 1 / deviation, -mean / deviation)
        self.fit(runner, self.encode(examples, runner.tokenizer, model.config))
        rescale(model, deviation, mean)

    def calibrate(self, runner: Runner, dev: Sequence[Labelled]) -> float | None:
        items = [Item(words_of(example, runner.tokenizer)) for example in dev]
        return calibrate(runner, items, _targets(dev, runner.model.config))

    def score(self, gold: list[Label], found: list[Label], config: ElmoConfig) -> Scores:
        kind = problem_type_of(config)
        if kind == REGRESSION:
            return number_agreement(cast(list[float], gold), cast(list[float], found))
        if kind == MULTIPLE:
            return set_agreement([*map(names_in, gold)], [*map(names_in, found)])
        return label_agreement(map(str, gold), map(str, found))

    def measure(self, config: ElmoConfig) -> Measure:
        if problem_type_of(config) == REGRESSION:
            return Measure("pearson", "Pearson")
        return Measure("macro_f1", "macro F1")

    def score_of_a_guess(self, gold: list[Label], config: ElmoConfig) -> float:
        if problem_type_of(config) != SINGLE:
            return 0.0
        [(commonest, _)] = Counter(map(str, gold)).most_common(1)
        return self.score(gold, [commonest] * len(gold), config)["macro_f1"]

    def evidence(self, gold: list[Label], config: ElmoConfig) -> float:
        """A mean over the labels is as uncertain as its rare labels make it."""
        if problem_type_of(config) == REGRESSION:
            return len(gold)
        counts = Counter(name for label in gold for name in names_in(label))
        return min(len(gold), len(counts) * harmonic_mean([*counts.values()] or [0]))

    def interval(self, value: float, evidence: float, config: ElmoConfig) -> tuple[float, float]:
        if problem_type_of(config) != REGRESSION:
            return super().interval(value, evidence, config)
        return correlation_interval(value, evidence)

    def report(self, scores: Scores) -> list[str]:
        if "pearson" in scores:
            return [
                f"Pearson {scores['pearson']:.4f}, Spearman {scores['spearman']:.4f}",
                f"mean absolute error {scores['mae']:.4g}",
                f"root mean square error {scores['rmse']:.4g}",
            ]
        micro = f"micro F1 {percent(scores['micro_f1'])}, " if "micro_f1" in scores else ""
        totals = (
            f"accuracy {percent(scores['accuracy'])}, {micro}macro F1 {percent(scores['macro_f1'])}"
        )
        lines = [*score_table(scores["types"]), "", totals]
        if confusion := scores.get("confusion"):
            rows = ([name, *counts.values()] for name, counts in confusion.items())
            lines += ["", *table([["true \\ predicted", *confusion], *rows])]
        return lines

    def teach(self, options: TeacherOptions, data: Data[Texts, Label]) -> Data[Texts, Label]:
        return taught_texts(options, data)

    def mistake(self, example: Labelled, found: Label) -> Row | None:
        if set(names_in(example.target)) == set(names_in(found)):
            return None
        texts = map(as_string, example.input)
        named = dict(zip(["text", "text_pair"], texts, strict=False))
        return {**named, "expected": example.target, "found": found}


def _with_parts(examples: Sequence[Labelled]) -> list[Labelled]:
    """Add the examples' labelled phrases. A phrase that several trees have counts once."""
    parts = {str(part.input): part for example in examples for part in example.parts}
    return [*examples, *parts.values()]


def _targets(examples: Sequence[Labelled], config: ElmoConfig) -> np.ndarray:
    """Tabulate each example's score, or its share of each label: (examples, labels)."""
    if problem_type_of(config) == REGRESSION:
        return np.array([[example.target] for example in examples], dtype=np.float64)
    names = config.label_names
    rows = [[_share(example, name) for name in names] for example in examples]
    return np.array(rows, dtype=np.float64)


def _share(example: Labelled, name: str) -> float:
    if isinstance(example, TaughtText):
        return example.probabilities.get(name, 0.0)
    return name in names_in(example.target)


def _units(targets: np.ndarray) -> tuple[float, float]:
    return float(targets.mean()), float(targets.std()) or 1.0
