"""Labels for texts, with their probabilities; or a number for each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path

import torch
from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.io.documents import FORMAT_NAMES, Document, Shape, read_documents, texts_in
from elmo_hf.io.sources import Source
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoForSequenceClassification
from elmo_hf.runtime.batching import words_at, words_of
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.rendering import Shown
from elmo_hf.tasks.runner import Item, Runner, tokenized
from elmo_hf_settings import PRECISION
from elmo_hf_settings.reading import ReadOptions

from .data import problem_type_of
from .labels import MULTIPLE, REGRESSION, Label


@dataclass(frozen=True)
class Classification:
    """What a classifier says of one text or pair.

    Attributes:
        label: The likeliest label. It is None from a model that gives a number.
        probabilities: Those of all labels, by name.
        labels: From a model of sets of labels, all whose probability is over a half.
        score: From a model that gives a number, that number.
    """

    label: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    labels: list[str] | None = None
    score: float | None = None

    @property
    def answer(self) -> Label:
        return next(x for x in (self.score, self.labels, self.label) if x is not None)


class Classifier(Predictor):
    """A sequence classifier with its tokenizer. `load_classifier` makes one."""

    task, model_class = "classification", ElmoForSequenceClassification

    def classify(
        self,
        texts: Iterable[object],
        *,
        pretokenized: bool = False,
        text_column: str | Sequence[str] | None = None,
    ) -> Iterator[Classification]:
        """Yield a `Classification` for each of `texts`.

        Args:
            texts: Strings or pairs of strings, a `Series`, or the rows of a `DataFrame`, a
                `Dataset` or a list.
            pretokenized: Split words at white space alone.
            text_column: That of the rows, or the two of a pair. By default it is the model's own.
        """
        found = enumerate(texts_in(texts, text_column, self._shape))
        return classify(self.runner, (self._item(x, index, pretokenized) for index, x in found))

    def predict(self, source: Source, reading: ReadOptions) -> Iterator[Shown]:
        # A line of plain text cannot hold a pair.
        formats = [
            x for x in FORMAT_NAMES if 1 in self._shape.counts or x not in ("text", "document")
        ]
        ahead, behind = tee(read_documents(source, reading, formats, self._shape))
        items = (Item([words_at(x.place, y, self.tokenizer) for y in x.texts]) for x in ahead)
        return map(_shown, behind, classify(self.runner, items))

    @property
    def _shape(self) -> Shape:
        trained_on = self.model.config.text_columns
        return Shape([len(trained_on)] if trained_on else [1, 2], trained_on)

    def _item(self, text: object, index: int, pretokenized: bool) -> Item:
        parts = list(text) if isinstance(text, tuple | list) else [text]
        if self._shape.counts == [1] and isinstance(text, list):
            parts = [text]  # its words
        if len(parts) not in self._shape.counts or not all(
            isinstance(x, str | list) for x in parts
        ):
            wanted = " or ".join(["a text", "a pair of texts"][n - 1] for n in self._shape.counts)
            raise TypeError(f"row {index}, counted from 0, is {text!r:.60} and not {wanted}")
        parts = [x.split() if pretokenized and isinstance(x, str) else x for x in parts]
        return Item([words_of(part, self.tokenizer, index) for part in parts])


def load_classifier(
    model: str | Path, device: str | None = None, precision: str = PRECISION
) -> Classifier:
    """Load a model that gives a text or a pair its class, its set of labels or a number.

    Args:
        model: A folder or a Hub repository. `device` and `precision` are as for `load`.

    >>> rows = [("What a fine film", "good"), ("What a dull film", "bad")] * 8
    >>> _ = finetune(rows, rows, "example-classifier", task="classification")
    >>> [x.label for x in load_classifier("example-classifier").classify(["What a dull film"])]
    ['bad']
    """
    return Classifier.load(model, device, precision)


def logits_of(runner: Runner, items: Iterable[Item]) -> Iterator[Tensor]:
    def decode(batch: list[Item], output: ModelOutput) -> Iterable[Tensor]:
        return output["logits"].float().cpu().unbind()

    return runner.map(items, tokenized, decode)


def classify(runner: Runner, items: Iterable[Item]) -> Iterator[Classification]:
    config = runner.model.config
    names = config.label_names
    return (_result(logits, names, config) for logits in logits_of(runner, items))


def _result(logits: Tensor, names: list[str], config: ElmoConfig) -> Classification:
    kind = problem_type_of(config)
    if kind == REGRESSION:
        if len(logits) > 1:
            raise ValueError("this model gives several numbers: call it as a Transformers model")
        return Classification(None, score=logits.item())
    shares = torch.sigmoid(logits) if kind == MULTIPLE else torch.softmax(logits, 0)
    probabilities = dict(zip(names, shares.tolist(), strict=True))
    applying = [name for name, share in probabilities.items() if share > 0.5]
    best = max(probabilities, key=probabilities.__getitem__)
    return Classification(best, probabilities, applying if kind == MULTIPLE else None)


def _shown(document: Document, result: Classification) -> Shown:
    texts = (x if isinstance(x, str) else " ".join(x) for x in document.texts)
    named = dict(zip(["text", "text_pair"], texts, strict=False))
    figures = {f"P({name})": f"{share:.4f}" for name, share in result.probabilities.items()}
    values = {key: x for key, x in vars(result).items() if x is not None and x != {}}
    if result.score is not None:
        first: dict[str, object] = {"score": f"{result.score:.6g}"}
    elif result.labels is not None:
        first = {"labels": ",".join(result.labels)}
    else:
        first = {"label": result.label}
    return Shown(document, [values | named], table_rows=[first | figures | named])
