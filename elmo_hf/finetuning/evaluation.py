"""How well a tagger or a classifier does on text whose labels are known."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..classification.classifier import Classifier, load_classifier
from ..classification.scores import label_agreement
from ..crf import marks_entities
from ..files.sources import Source
from ..loading import BUNDLED_TAGGER, load_config, resolve
from ..settings import DEVICE, MODEL, PRECISION
from ..tagging.spans import agreement
from ..tagging.tagger import Tagger, load_tagger
from .tasks import TASKS


def evaluate(
    test: Source,
    model: str | Path | Tagger | Classifier = MODEL,
    *,
    device: str = DEVICE,
    precision: str = PRECISION,
    word_column: str | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    scheme: str | None = None,
    label_names: Sequence[str] | None = None,
    allow_unknown_labels: bool = False,
) -> dict[str, Any]:
    """Score a classifier; or a tagger, whose entity counts if its words and its type are right.

    Args:
        test: Labelled text, as for `finetune`. So are the options that say how to read it.
        model: A `Tagger` or `Classifier`, or the name of one to load with `device` and `precision`.
        allow_unknown_labels: Count a label that the model lacks as missed, and not as an error.

    Returns:
        For a tagger, `precision`, `recall` and `f1` from 0 to 1, and `support`, the number of true
        entities. For a classifier, `accuracy`, `macro_f1`, `support`, and the counts of
        `confusion[true][predicted]`. Both have the first four for each label under `types`.

    >>> evaluate([(["She", "joined", "Microsoft"], ["O", "O", "B-ORG"])])["f1"]
    1.0
    """
    if not isinstance(model, Tagger | Classifier):
        saved_as = load_config(resolve(model, BUNDLED_TAGGER)).architectures or []
        load = load_classifier if "ElmoForSequenceClassification" in saved_as else load_tagger
        model = load(model, device, precision)
    data = TASKS["tagging" if isinstance(model, Tagger) else "classification"].read(
        test,
        "test",
        word_column=word_column,
        text_column=text_column,
        label_column=label_column,
        encoding=encoding,
        scheme=scheme,
        label_names=label_names,
        trained_on=getattr(model, "text_columns", ()),
    )
    names = model.model.config.label_names
    if not allow_unknown_labels:
        data.require_known(names, "the model")
    if isinstance(model, Classifier):
        return label_agreement(data.labels, (x.label for x in model.classify(data.texts)))
    if marks_entities(names) and not marks_entities(data.label_names()):
        warnings.warn(
            f"the model finds entities, but {data.name} has bare labels, which are scored word by "
            "word: --scheme io joins them",
            stacklevel=2,
        )
    return agreement(data.labels, model.label(data.words))
