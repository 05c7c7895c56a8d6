"""Labels for texts, with their probabilities."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import torch
from transformers import BatchEncoding

from ..batching import WINDOW_WORDS, batches, several, words_of
from ..loading import load_model
from ..modeling_elmo import ElmoForSequenceClassification
from ..settings import DEVICE, PRECISION
from ..tokenization_elmo import ElmoTokenizer

Text = str | Sequence[str]  # one text, or the two of a pair
Parts = list[list[str]]  # the words of each


@dataclass(frozen=True)
class Classification:
    """The likeliest `label`, and the `probabilities` of all labels by name."""

    label: str
    probabilities: dict[str, float]


class Classifier:
    """A sequence classifier with its tokenizer. `load_classifier` makes one."""

    def __init__(self, model: ElmoForSequenceClassification, tokenizer: ElmoTokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer
        # Those of the training file, if `finetune` made the model.
        self.text_columns: list[str] = getattr(model.config, "text_columns", [])

    def classify(self, texts: Iterable[Text]) -> Iterator[Classification]:
        """Yield a `Classification` for each of `texts`: a string, or the two strings of a pair."""
        items = (self._parts(text, index) for index, text in enumerate(several(texts)))
        while window := list(islice(items, WINDOW_WORDS // 32)):
            results: dict[int, Classification] = {}
            for batch in batches([[*chain(*parts)] for parts in window]):
                results.update(zip(batch, self._run([window[i] for i in batch]), strict=True))
            yield from (results[index] for index in range(len(window)))

    def _parts(self, text: Text, index: int) -> Parts:
        parts: Any = list(text) if isinstance(text, tuple | list) else [text]
        counts = [len(self.text_columns)] if self.text_columns else [1, 2]
        if len(parts) not in counts or not all(isinstance(part, str) for part in parts):
            wanted = " or ".join(["a text", "a pair of texts"][count - 1] for count in counts)
            raise TypeError(f"row {index}, counted from 0, is {text!r:.60} and not {wanted}")
        return [words_of(part, self.tokenizer, index) for part in parts]

    @torch.inference_mode()
    def _run(self, batch: list[Parts]) -> list[Classification]:
        config, inputs = self.model.config, encode_parts(self.tokenizer, batch)
        logits = self.model(**inputs.to(self.model.device), return_dict=True).logits.float()
        several_apply = config.problem_type == "multi_label_classification"
        rows = (logits.sigmoid() if several_apply else logits.softmax(1)).tolist()
        found = (dict(zip(config.label_names, row, strict=True)) for row in rows)
        return [Classification(max(shares, key=shares.__getitem__), shares) for shares in found]


def load_classifier(
    model: str | Path, device: str = DEVICE, precision: str = PRECISION
) -> Classifier:
    """Load a classifier of texts or of pairs, such as `finetune` saves.

    Args:
        model: A folder or a Hub repository. `device` and `precision` are as for `load`.

    >>> rows = [("What a fine film", "good"), ("What a dull film", "bad")] * 8
    >>> _ = finetune(rows, rows, "example-classifier", task="classification")
    >>> [x.label for x in load_classifier("example-classifier").classify(["What a dull film"])]
    ['bad']
    """
    loaded = load_model(ElmoForSequenceClassification, model, device, precision)
    if loaded[0].config.num_labels == 1 or loaded[0].config.problem_type == "regression":
        raise ValueError(f"{model} gives a number and no label: call it as a Transformers model")
    return Classifier(*loaded)


def encode_parts(tokenizer: ElmoTokenizer, batch: list[Parts]) -> BatchEncoding:
    """Sentences or pairs as tensors, padded on the right."""
    seconds = [[*parts, []][1] for parts in batch] if max(map(len, batch)) > 1 else None
    options: dict[str, Any] = {"padding": True, "padding_side": "right", "return_tensors": "pt"}
    return tokenizer([parts[0] for parts in batch], seconds, is_split_into_words=True, **options)
