"""Every saved model gets a card, which is made from the template beside this file."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers.utils import cached_file
from yaml import YAMLError

from elmo_hf.io.text import printable
from elmo_hf.model.pretrained import ElmoPreTrainedModel
from elmo_hf.runtime.loading import is_hub_name
from elmo_hf_settings.tasks import TASKS, Usage

CARD = "README.md"
TEMPLATE = Path(__file__).with_name("card.md.jinja")
LOCAL_NAME = 'name = "."  # this folder'  # the template's line, which a push replaces
ELMO_PAPER = (
    "Peters, Neumann, Iyyer, Gardner, Clark, Lee and Zettlemoyer. 2018. "
    "Deep contextualized word representations. NAACL."
)


ENCODER = Usage(
    noun="encoder",
    gives="word vectors that depend on their sentence",
    pipeline="feature-extraction",
    imports="AutoModel",
    code="""\
model = AutoModel.from_pretrained(name)
inputs = tokenizer("Ada Lovelace lived in London.", return_tensors="pt")
vectors = model(**inputs).last_hidden_state  # (batch, words, width)""",
)
LANGUAGE_MODEL = Usage(
    noun="language model",
    gives="vectors and perplexities",
    pipeline="feature-extraction",
    imports="AutoModelForPreTraining",
    code="""\
model = AutoModelForPreTraining.from_pretrained(name)
inputs = tokenizer("Ada Lovelace lived in London.", return_tensors="pt", return_labels=True)
print("Perplexity:", model(**inputs).loss.exp().item())""",
)


class Result(NamedTuple):
    """A result is one row of a card's table of scores."""

    data: str
    measure: str
    value: float
    interval: tuple[float, float] | None = None  # the 95% confidence interval


@dataclass(frozen=True)
class Origin:
    """An origin says where a model comes from, and on what terms it may be used."""

    lines: Sequence[str]
    language: str | None = None
    license: str = "unknown"
    citation: str | None = None
    base_model: str | None = None  # on the Hub

    @property
    def citations(self) -> list[str]:
        """List the model's own citation and the paper, each once."""
        return list(dict.fromkeys([self.citation or ELMO_PAPER, ELMO_PAPER]))


def public_name(model: str | Path) -> str:
    """Name a model or a file without giving away its path. A name on the Hub stays whole."""
    if is_hub_name(model):
        return str(model)
    return Path(model).name or Path(model).resolve().name  # "." has no name of its own


def card_data(model: str | Path, online: bool = True) -> ModelCardData:
    """Read the metadata of a folder's or a repository's card. It is empty if there is none."""
    with suppress(OSError, ValueError, YAMLError):  # a card is never worth a failure
        may_download = online and is_hub_name(model)
        if path := cached_file(model, CARD, local_files_only=not may_download):
            return ModelCardData(**ModelCard.load(path).data.to_dict())
    return ModelCardData()


def language_of(model: str | Path) -> str | None:
    """Return the language that a model's card states, if it states exactly one."""
    language = card_data(model, online=False).get("language")
    return language if isinstance(language, str) else None


def derived_from(parent: str | Path | None, *lines: str, online: bool = True) -> Origin:
    """Describe a model that was made from `parent`, whose language and terms it keeps."""
    if not parent:
        return Origin(lines)
    data = card_data(parent, online)
    return Origin(
        lines=[*lines, f"Made from the model {public_name(parent)}."],
        language=data.get("language"),
        license=str(data.license or "unknown"),
        citation=data.get("citation"),
        base_model=str(parent) if is_hub_name(parent) else None,
    )


def plain_origin(model: ElmoPreTrainedModel) -> Origin:
    """Describe a model that a user's own code saves, without waiting on the network."""
    return derived_from(model.name_or_path, "Saved from Python.", online=False)


def make_card(
    model: ElmoPreTrainedModel,
    origin: Origin,
    results: Sequence[Result] = (),
    picture: str | None = None,
) -> ModelCard:
    usage = _usage_of(model)
    title = f"ELMo {usage.noun}"
    measured = [
        EvalResult(
            task_type=usage.pipeline or usage.tag or "other",
            dataset_type="custom",
            dataset_name=result.data,
            metric_type=result.measure.lower().replace(" ", "_"),
            metric_value=round(result.value, 4),
        )
        for result in results
    ]
    data = ModelCardData(
        language=model.config.language or origin.language,
        license=origin.license,
        library_name="transformers",
        pipeline_tag=usage.pipeline,
        base_model=origin.base_model,
        tags=["elmo", usage.tag] if usage.tag else ["elmo"],
        model_name=title if measured else None,
        eval_results=measured or None,
        citation=origin.citation,
    )
    return ModelCard.from_template(
        data,
        template_str=TEMPLATE.read_text(encoding="utf-8"),
        title=title,
        usage=usage,
        task=TASKS[str(model.config.task)] if usage.tag else None,
        config=model.config,
        origin=map(literal, origin.lines),
        results=[(literal(x.data), literal(x.measure), _figure(x)) for x in results],
        picture=picture,
        citations=map(literal, origin.citations),
    )


def _usage_of(model: ElmoPreTrainedModel) -> Usage:
    """Say how a model is used. One with a user's own head is loaded as the encoder."""
    if not model.tasks:
        return LANGUAGE_MODEL if hasattr(model, "softmax") else ENCODER
    usage = TASKS[str(model.config.task)].usage
    needs_a_marked_word = model.config.type_vocab_size > 0  # which no pipeline gives it
    return usage._replace(pipeline=None) if needs_a_marked_word else usage


def _figure(result: Result) -> str:
    if result.interval is None:
        return f"{result.value:.4g}"
    low, high = result.interval
    return f"{result.value:.4g} (95% interval {low:.2f} to {high:.2f})"


def literal(text: object) -> str:
    """Escape text, so that Markdown shows it as it is."""
    return re.sub(r"[\\`*_\[\]<>|&#!~${}]", lambda x: f"&#{ord(x[0])};", printable(str(text)))
