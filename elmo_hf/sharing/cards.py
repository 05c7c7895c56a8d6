"""A model card for every saved model, from the template in `model_cards`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers.utils import cached_file
from yaml import YAMLError

from ..files.text import printable
from ..loading import is_hub_name, resolve

CARD = "README.md"
TEMPLATE = files("elmo_hf.model_cards") / "template.md.jinja"
LOCAL_NAME = 'name = "."  # this folder'  # the template's line, which a push replaces
ELMO_PAPER = (
    "Peters, Neumann, Iyyer, Gardner, Clark, Lee and Zettlemoyer. 2018. "
    "Deep contextualized word representations. NAACL."
)
_TASKS = {  # by a class's Auto class: the template's name for it, its pipeline, and what it gives
    "AutoModel": ("encoder", "feature-extraction", "word vectors that depend on their sentence"),
    "AutoModelForPreTraining": ("language model", "feature-extraction", "vectors and perplexities"),
    "AutoModelForSequenceClassification": ("classifier", "text-classification", "a text's class"),
    "AutoModelForTokenClassification": ("tagger", "token-classification", "a label for each word"),
}

Result = tuple[str, str, float]  # data, measure, value


@dataclass(frozen=True)
class Origin:
    lines: Sequence[str]
    language: Any = None
    license: str = "unknown"
    citation: str | None = None
    base_model: str | None = None  # on the Hub


def derived_from(parent: str | Path | None, line: str, online: bool = True) -> Origin:
    """The origin of a model that was made from `parent`, whose language and terms it keeps."""
    if not parent:
        return Origin([line])
    parent, on_hub = resolve(parent, fetch=False), is_hub_name(parent)
    data: Any = ModelCardData()
    with suppress(OSError, ValueError, YAMLError):  # a card is never worth a failure
        if path := cached_file(parent, CARD, local_files_only=not (online and on_hub)):
            data = ModelCard.load(path).data
    lines = [line, f"Made from the model {parent if on_hub else Path(parent).resolve().name}."]
    terms = str(data.license or "unknown")
    return Origin(
        lines, data.language, terms, data.get("citation"), str(parent) if on_hub else None
    )


def make_card(
    model: Any, origin: Origin, results: Sequence[Result] = (), picture: str | None = None
) -> ModelCard:
    # A subclass is described as the nearest class that an Auto class can load from its folder.
    registered = (vars(cls).get("_auto_class") for cls in type(model).__mro__)
    auto_class = next((name for name in registered if name in _TASKS), "AutoModel")
    task, pipeline, gives = _TASKS[auto_class]
    title = f"ELMo {task}"
    measured = [
        EvalResult(pipeline, "custom", data, measure.lower().replace(" ", "_"), round(value, 4))
        for data, measure, value in results
    ]
    data = ModelCardData(
        language=origin.language,
        license=origin.license,
        library_name="transformers",
        pipeline_tag=pipeline,
        base_model=origin.base_model,
        tags=["elmo"],
        model_name=title if measured else None,
        eval_results=measured or None,
        citation=origin.citation,
    )
    return ModelCard.from_template(
        data,
        template_str=TEMPLATE.read_text(encoding="utf-8"),
        title=title,
        task=task,
        summary=f"An [ELMo](https://arxiv.org/abs/1802.05365) that gives {gives}.",
        auto_class=auto_class,
        config=model.config,
        origin=map(_literal, origin.lines),
        results=[
            (_literal(data), _literal(measure), f"{value:.4g}") for data, measure, value in results
        ],
        picture=picture,
        citations=map(_literal, dict.fromkeys([origin.citation or ELMO_PAPER, ELMO_PAPER])),
    )


def write_card(
    folder: Path,
    model: Any,
    origin: Origin,
    results: Sequence[Result] = (),
    picture: str | None = None,
) -> None:
    make_card(model, origin, results, picture).save(folder / CARD)


def plain_origin(model: Any, line: str = "Saved from Python.") -> Origin:
    """For a model that a user's own code saves, which must not wait on the network."""
    return derived_from(model.name_or_path, line, online=False)


def _literal(text: object) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*_\[\]<>|&#!~${}]", lambda x: f"&#{ord(x[0])};", printable(str(text)))
