"""The spaCy components `elmo_tagger` and `elmo_vectors`, which run on spaCy's own tokens."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Span, Token
from spacy.util import filter_spans

from elmo_hf import load, load_tagger
from elmo_hf.embedding.embedder import shape_of
from elmo_hf.senses.groups import unit
from elmo_hf.settings import DEVICE, MODEL, PRECISION
from elmo_hf.tagging.sentences import split_sentences
from elmo_hf.tagging.spans import find_spans

_LOADING = {"model": MODEL, "device": DEVICE, "precision": PRECISION}


class _Component:
    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 0) -> Iterator[Doc]:
        """Sentences are batched across documents. An empty one each keeps the stream in step."""
        ahead, behind = tee((doc, [*_sentences(doc), []]) for doc in docs)
        results = self.run([token.text for token in x] for _, found in ahead for x in found)
        for doc, found in behind:
            self.annotate(doc, [(tokens, next(results)) for tokens in found][:-1])
            yield doc

    def run(self, sentences: Iterable[list[str]]) -> Iterator[Any]:
        raise NotImplementedError

    def annotate(self, doc: Doc, results: list[tuple[list[Token], Any]]) -> None:
        raise NotImplementedError


@Language.factory("elmo_tagger", default_config=_LOADING, assigns=["doc.ents"])
class ElmoTagger(_Component):
    """Adds to `doc.ents`. Entities that are there already win."""

    def __init__(self, nlp: Language, name: str, model: str, device: str, precision: str) -> None:
        self.tagger = load_tagger(model, device, precision)

    def run(self, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        return self.tagger.label(sentences)

    def annotate(self, doc: Doc, results: list[tuple[list[Token], Any]]) -> None:
        found = (
            Span(doc, tokens[start].i, tokens[end - 1].i + 1, type_)
            for tokens, labels in results
            for start, end, type_ in find_spans(labels)
        )
        free = [span for span in found if not any(token.ent_type for token in span)]
        doc.ents = filter_spans([*doc.ents, *free])


@Language.factory("elmo_vectors", default_config={**_LOADING, "layers": "average"})
class ElmoVectors(_Component):
    """Sets `doc.tensor`, which `vector` and `similarity` then read. White space gets zeros."""

    def __init__(
        self, nlp: Language, name: str, model: str, device: str, precision: str, layers: str
    ) -> None:
        self.embedder, self.layers = load(model, device, precision), layers.replace("all", "concat")

    def run(self, sentences: Iterable[list[str]]) -> Iterator[Any]:
        return self.embedder.stream(sentences, self.layers)

    def annotate(self, doc: Doc, results: list[tuple[list[Token], Any]]) -> None:
        shape = shape_of(self.embedder.model.config, len(doc), self.layers, None)
        doc.tensor = np.zeros(shape, dtype=np.float32)
        for tokens, embedding in results:
            doc.tensor[[token.i for token in tokens]] = embedding.vectors
        doc.user_token_hooks.update(vector=_token_vector, similarity=_cosine)
        for hooks in doc.user_hooks, doc.user_span_hooks:
            hooks.update(vector=_mean_vector, similarity=_cosine)


def _sentences(doc: Doc) -> list[list[Token]]:
    """spaCy's, if an earlier component has marked them."""
    if doc.has_annotation("SENT_START") and len(doc):
        return [[token for token in sentence if not token.is_space] for sentence in doc.sents]
    tokens = {(x.idx, x.idx + len(x)): x for x in doc if not x.is_space}
    return [[tokens[at] for at in found] for found in split_sentences(doc.text, [*tokens])]


def _token_vector(token: Token) -> np.ndarray:
    return token.doc.tensor[token.i]


def _mean_vector(tokens: Any) -> np.ndarray:
    return tokens.doc.tensor[[token.i for token in tokens]].sum(0) / max(1, len(tokens))


def _cosine(one: Any, other: Any) -> float:
    return float(unit(one.vector) @ unit(other.vector))
