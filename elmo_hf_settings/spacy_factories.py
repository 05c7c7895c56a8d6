"""This module declares the spaCy components, which `elmo_hf.integrations.spacy` implements.

spaCy imports it for every pipeline, so it imports `elmo_hf` only when a component is made.
"""

from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc, Token

from . import MODEL, PRECISION

_COMMON = {"model": MODEL, "device": None, "precision": PRECISION, "wrapped": None}

Token.set_extension("elmo_vector", default=None, force=True)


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
