"""How well a tagger labels sentences whose labels are known."""

from pathlib import Path
from typing import Any

from ..files.sources import Source
from ..settings import DEVICE, MODEL, PRECISION
from .labelled import as_labelled
from .spans import agreement
from .tagger import Tagger, load_tagger


def evaluate(
    test: Source,
    model: str | Path | Tagger = MODEL,
    *,
    device: str = DEVICE,
    precision: str = PRECISION,
    word_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    allow_unknown_labels: bool = False,
) -> dict[str, Any]:
    """Score a tagger by conlleval's rules: an entity counts if its words and its type are right.

    Args:
        test: Labelled sentences, as for `finetune`. So are the two columns and `encoding`.
        model: A `Tagger`, or a name for `load_tagger`, which is given `device` and `precision`.
        allow_unknown_labels: Count a type that the model lacks as missed, and not as an error.

    Returns:
        `precision`, `recall` and `f1` from 0 to 1, and `support`, the number of true entities.
        Under `types` are the same four for each type.

    >>> evaluate([(["She", "joined", "Microsoft"], ["O", "O", "B-ORG"])])["f1"]
    1.0
    """
    data = as_labelled(test, "test", word_column, label_column, encoding)
    tagger = model if isinstance(model, Tagger) else load_tagger(model, device, precision)
    if not allow_unknown_labels:
        data.require_known(tagger.model.config.label_names, "the model")
    return agreement(data.labels, tagger.label(data.words))
