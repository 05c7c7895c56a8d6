"""This module declares the spaCy components, which `elmo_hf.integrations.spacy` implements.

spaCy imports it for every pipeline, so it imports `elmo_hf` only when a component is made.
"""

from collections.abc import Callable
from functools import partial

from spacy.language import Language
from spacy.tokens import Doc, Span, Token

from . import MODEL, PRECISION

_COMMON = {"model": MODEL, "device": None, "precision": PRECISION, "wrapped": None}

FRAME_KEY, CLUSTER_KEY = "frame_", "coref_clusters_"  # in `doc.spans`, before a number from 1


def _groups(doc: Doc, prefix: str) -> list[list[Span]]:
    return [list(spans) for key, spans in doc.spans.items() if key.startswith(prefix)]


def _resolved_text(doc: Doc) -> str:
    from elmo_hf.integrations.spacy import resolved_text

    return resolved_text(doc)


Token.set_extension("elmo_vector", default=None, force=True)
Doc.set_extension("elmo_frames", getter=partial(_groups, prefix=FRAME_KEY), force=True)
Doc.set_extension("elmo_clusters", getter=partial(_groups, prefix=CLUSTER_KEY), force=True)
Doc.set_extension("elmo_resolved_text", getter=_resolved_text, force=True)


def make_tagger(
    nlp: Language, name: str, model: str, device: str | None, precision: str, wrapped: bool | None
) -> Callable[[Doc], Doc]:
    from elmo_hf.integrations.spacy import ElmoTagger

    return ElmoTagger(nlp, name, model, device, precision, wrapped)


for _name in ("elmo_ner", "elmo_tagger"):
    Language.factory(
        _name,
        default_config=_COMMON,
        assigns=["doc.ents"],
        default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
        func=make_tagger,
    )


@Language.factory("elmo_roles", default_config=_COMMON, assigns=["doc.spans"])
def make_roles(
    nlp: Language, name: str, model: str, device: str | None, precision: str, wrapped: bool | None
) -> Callable[[Doc], Doc]:
    from elmo_hf.integrations.spacy import ElmoRoles

    return ElmoRoles(nlp, model, device, precision, wrapped)


@Language.factory("elmo_coreference", default_config=_COMMON, assigns=["doc.spans"])
def make_coreference(
    nlp: Language, name: str, model: str, device: str | None, precision: str, wrapped: bool | None
) -> Callable[[Doc], Doc]:
    from elmo_hf.integrations.spacy import ElmoCoreference

    return ElmoCoreference(nlp, model, device, precision, wrapped)


@Language.factory("elmo_vectors", default_config={**_COMMON, "layers": "average"})
def make_vectors(
    nlp: Language,
    name: str,
    model: str,
    device: str | None,
    precision: str,
    wrapped: bool | None,
    layers: str,
) -> Callable[[Doc], Doc]:
    from elmo_hf.integrations.spacy import ElmoVectors

    return ElmoVectors(nlp, name, model, device, precision, wrapped, layers)
