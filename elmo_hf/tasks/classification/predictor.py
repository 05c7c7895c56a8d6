"""A classifier gives each text its labels with their probabilities, or else a number."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from transformers.utils import ModelOutput

from elmo_hf.io.documents import FORMAT_NAMES, Document, Shape, read_documents, texts_in
from elmo_hf.io.results import Row
from elmo_hf.io.sources import Source
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.modeling_elmo import ElmoForSequenceClassification
from elmo_hf.runtime.batching import Sentence, as_string, chunks, words_at, words_of
from elmo_hf.tasks.predictor import Predictor
from elmo_hf.tasks.result import Result
from elmo_hf.tasks.runner import Item, Runner, tokenized
from elmo_hf.tasks.texts.data import problem_type_of
from elmo_hf.tasks.texts.labels import MULTIPLE, REGRESSION, Label
from elmo_hf_settings import PRECISION
from elmo_hf_settings.options import options_of, takes
from elmo_hf_settings.reading import ReadOptions


@dataclass(frozen=True)
class Classification(Result):
    """This is what a classifier says of one text or pair.

    Attributes:
        label: The likeliest label. It is None from a model that gives a number.
        probabilities: Those of all labels, by name.
        labels: From a model of sets of labels, all whose probability is over a half.
        score: From a model that gives a number, that number.
        texts: The text, or the two of a pair.
    """

    label: str | None
    probabilities: dict[str, float] = field(default_factory=dict)
    labels: list[str] | None = None
    score: float | None = None
    texts: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def answer(self) -> Label:
        if self.score is not None:
            return self.score
        if self.labels is not None:
            return self.labels
        return str(self.label)

    def to_dict(self) -> dict[str, object]:
        """Return the attributes that this kind of model gives, the `text` and any `text_pair`."""
        if self.score is not None:
            return {"score": self.score, **self._named_texts}
        row: dict[str, object] = {"label": self.label, "probabilities": dict(self.probabilities)}
        if self.labels is not None:
            row["labels"] = list(self.labels)
        return {**row, **self._named_texts}

    def table_row(self, row: Row) -> Row:
        if self.score is not None:
            answer = {"score": f"{self.score:.6g}"}
        elif self.labels is not None:
            answer = {"labels": ",".join(self.labels)}
        else:
            answer = {"label": str(self.label)}
        figures = {f"P({name})": f"{share:.4f}" for name, share in self.probabilities.items()}
        return answer | figures | self._named_texts

    @property
    def _named_texts(self) -> dict[str, str]:
        return dict(zip(["text", "text_pair"], self.texts, strict=False))


class SplitTexts(NamedTuple):
    """A text or a pair is held as it was given, and as its words."""

    texts: Sequence[Sentence]
    words: list[list[str]]


class Classifier(Predictor[SplitTexts, Classification]):
    """This is a sequence classifier with its tokenizer. `load_classifier` makes one."""

    task, model_class = "classification", ElmoForSequenceClassification

    @takes(*options_of(ReadOptions, "pretokenized", "text_column"))
    def classify(self, texts: Iterable[object], **options: object) -> Iterator[Classification]:
        """Yield a `Classification` for each of `texts`.

        Args:
            texts: Strings or pairs of strings, a `Series`, or the rows of a `DataFrame`, a
                `Dataset` or a list. The columns that the model was trained on are tried first.
        """
        return self.predict(texts, None, **options)

    def _read(self, source: Source, reading: ReadOptions) -> Iterator[tuple[Document, SplitTexts]]:
        formats = FORMAT_NAMES
        if 1 not in self._shape.counts:  # plain text cannot hold a pair
            formats = [name for name in formats if name not in ("text", "document")]
        for document in read_documents(source, reading, formats, self._shape):
            words = [words_at(document.place, text, self.tokenizer) for text in document.texts]
            yield document, SplitTexts(document.texts, words)

    def _prepare(self, texts: Iterable[object], reading: ReadOptions) -> Iterator[SplitTexts]:
        for index, row in enumerate(texts_in(texts, reading.text_columns, self._shape)):
            parts = self._texts_of(row, index)
            if reading.pretokenized:
                parts = [part.split() if isinstance(part, str) else part for part in parts]
            yield SplitTexts(parts, [words_of(part, self.tokenizer, index) for part in parts])

    def _run(self, inputs: Iterable[SplitTexts]) -> Iterator[Classification]:
        for chunk in chunks(inputs, size=lambda x: sum(map(len, x.words))):
            results = classify(self.runner, (Item(x.words) for x in chunk))
            for (texts, _), result in zip(chunk, results, strict=True):
                yield replace(result, texts=tuple(map(as_string, texts)))

    @property
    def _shape(self) -> Shape:
        trained_on = self.model.config.text_columns
        return Shape([len(trained_on)] if trained_on else [1, 2], trained_on)

    def _texts_of(self, row: object, index: int) -> list[Sentence]:
        """Return a row's one or two texts. To a model of single texts, a list is a text's words."""
        counts = self._shape.counts
        is_words = counts == [1] and isinstance(row, list)
        parts = list(row) if isinstance(row, tuple | list) and not is_words else [row]
        texts: list[Sentence] = [part for part in parts if isinstance(part, str | list)]
        if len(texts) < len(parts) or len(texts) not in counts:
            wanted = " or ".join("a text" if n == 1 else "a pair of texts" for n in counts)
            raise TypeError(f"row {index}, counted from 0, is {row!r:.60} and not {wanted}")
        return texts


def load_classifier(
    model: str | Path, device: str | None = None, precision: str = PRECISION
) -> Classifier:
    """Load a model that gives a text or a pair its class, its set of labels or a number.

    Args:
        model: A folder or a Hub repository. `device` and `precision` are as for `load`.

    >>> rows = [("What a fine film", "good"), ("What a dull film", "bad")] * 8
    >>> _ = finetune(rows, rows, "example-classifier", task="classification", epochs=8)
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
