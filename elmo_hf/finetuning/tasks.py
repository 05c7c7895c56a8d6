"""What differs between the tasks of `finetune`. A new task is a class here, and an entry."""

import random
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..batching import naming_long_sentences, words_of
from ..classification.classifier import Parts
from ..classification.scores import label_agreement
from ..classification.texts import LabelledTexts, read_texts
from ..crf import marks_entities
from ..files.sources import is_file_name
from ..modeling_elmo import ElmoForSequenceClassification, ElmoForTokenClassification
from ..settings import warn_of_no_effect
from ..tagging.labelled import LabelledFile, as_labelled
from ..tagging.schemes import in_scheme_of
from ..tagging.spans import agreement
from ..tokenization_elmo import ElmoTokenizer

HELD_OUT_SHARE, HELD_OUT_LIMIT = 10, 2000  # one in so many, when there is no development data


class Task:
    model_class: Any
    noun: str
    heads: tuple[str, ...]  # the first is the default
    defaults: dict[str, Any] = {}  # where they differ from those of `Finetuning`
    epochs = 10  # unless the file is small
    measure: str  # which chooses the epoch
    measure_name: str
    columns: tuple[str, ...]  # the fields of its data that have an item for each example
    unread: tuple[str, ...]  # options of the readers that are the other task's

    def read(self, source: Any, name: str, **how: Any) -> Any:
        """For a file, this prints how it was understood."""
        for option in self.unread:
            if how.pop(option, None):
                warn_of_no_effect(option, f"on a {self.noun}")
        data = self._read(source, name, **how)
        if is_file_name(source):
            print(data.summary(), file=sys.stderr)
        return data

    def hold_out(self, data: Any) -> tuple[Any, Any]:
        """The data to train on, and a sample to choose the epoch on."""
        if (size := len(data.labels)) < 2:
            raise ValueError(f"{data.name} needs two examples or more, since one is held out")
        order = random.Random(0).sample(range(size), size)
        cut = min(HELD_OUT_LIMIT, max(1, size // HELD_OUT_SHARE))
        training, held_out = (
            replace(data, **{name: [getattr(data, name)[i] for i in part] for name in self.columns})
            for part in (sorted(order[cut:]), sorted(order[:cut]))
        )
        return training, replace(held_out, name=f"a sample of {data.name}")

    def _read(self, source: Any, name: str, **how: Any) -> Any:
        raise NotImplementedError

    def inputs(self, data: Any, tokenizer: ElmoTokenizer) -> list[Parts]:
        raise NotImplementedError

    def targets(self, data: Any, names: Sequence[str]) -> list[list[str]]:
        """The labels of each example, as a model with these `names` has them."""
        raise NotImplementedError

    def score(self, gold: list[list[str]], predicted: list[list[str]]) -> float:
        raise NotImplementedError

    def score_of_a_guess(self, data: Any) -> float:
        """Of the commonest label everywhere."""
        gold = self.targets(data, [])
        [(guess, _)] = Counter(label for labels in gold for label in labels).most_common(1)
        return self.score(gold, [[guess] * len(labels) for labels in gold])


class Tagging(Task):
    model_class, noun, heads = ElmoForTokenClassification, "tagger", ("crf", "linear")
    measure, measure_name = "f1", "F1"
    columns, unread = ("words", "labels", "lines"), ("text_column", "trained_on")

    def _read(self, source: Any, name: str, **how: Any) -> LabelledFile:
        return as_labelled(source, name, **how)

    def inputs(self, data: LabelledFile, tokenizer: ElmoTokenizer) -> list[Parts]:
        return [[words] for words in data.words]

    def targets(self, data: LabelledFile, names: Sequence[str]) -> list[list[str]]:
        return [in_scheme_of(names, labels) for labels in data.labels]

    def score(self, gold: list[list[str]], predicted: list[list[str]]) -> float:
        return agreement(gold, predicted)["f1"]

    def score_of_a_guess(self, data: LabelledFile) -> float:
        return 0.0 if marks_entities(data.label_names()) else super().score_of_a_guess(data)


class Classifying(Task):
    model_class, noun, heads = ElmoForSequenceClassification, "classifier", ("attention", "linear")
    defaults = {"head": "attention", "learning_rate": 3e-3, "dropout": 0.2}
    epochs = 5
    measure, measure_name = "accuracy", "accuracy"
    columns, unread = ("texts", "labels", "lines"), ("word_column", "scheme")

    def _read(self, source: Any, name: str, **how: Any) -> LabelledTexts:
        return read_texts(source, name, **how)

    def inputs(self, data: LabelledTexts, tokenizer: ElmoTokenizer) -> list[Parts]:
        rows = zip(data.texts, data.lines, strict=True)
        with naming_long_sentences(data.name, data.unit):
            return [[words_of(text, tokenizer, line) for text in texts] for texts, line in rows]

    def targets(self, data: LabelledTexts, names: Sequence[str]) -> list[list[str]]:
        return [[label] for label in data.labels]

    def score(self, gold: list[list[str]], predicted: list[list[str]]) -> float:
        return label_agreement(*([label for [label] in x] for x in (gold, predicted)))["accuracy"]


TASKS = {"tagging": Tagging(), "classification": Classifying()}
