"""This module gives spaCy the components `elmo_ner`, also named `elmo_tagger`, and `elmo_vectors`.

They run on spaCy's own tokens.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import numpy as np
from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span, Token
from spacy.training import Example

import elmo_hf_settings.spacy_factories  # noqa: F401  # an unpickled component needs `elmo_vector`
from elmo_hf.jobs.embedding.embedder import Embedding, load
from elmo_hf.jobs.embedding.layers import shape_of
from elmo_hf.jobs.senses.groups import unit
from elmo_hf.runtime.batching import map_groups
from elmo_hf.runtime.sentences import group_words, passage_starts, split_sentences
from elmo_hf.tasks.spans import find_spans
from elmo_hf.tasks.tagging.addresses import outside_addresses
from elmo_hf.tasks.tagging.predictor import load_tagger

_BLOCKED = 3  # as `Token.ent_iob` of a token without a type

Result = TypeVar("Result")


class _Component(ABC, Generic[Result]):
    def __init__(self, language: str | None, wrapped: bool | None) -> None:
        self.language, self.wrapped = language, wrapped

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 0) -> Iterator[Doc]:
        """Annotate documents, whose sentences are batched together."""

        def run_tokens(sentences: Iterable[list[Token]]) -> Iterator[tuple[list[Token], Result]]:
            listed = list(sentences)
            results = self.run([token.text for token in tokens] for tokens in listed)
            return zip(listed, results, strict=True)

        for doc, results in map_groups(run_tokens, docs, self._sentences, size=len):
            self.annotate(doc, results)
            yield doc

    @abstractmethod
    def run(self, sentences: Iterable[list[str]]) -> Iterator[Result]: ...

    @abstractmethod
    def annotate(self, doc: Doc, results: list[tuple[list[Token], Result]]) -> None: ...

    def _sentences(self, doc: Doc) -> list[list[Token]]:
        """Find the sentences, or take those of an earlier component. Lines count as for `tag`."""
        text = doc.text
        tokens = {(x.idx, x.idx + len(x)): x for x in doc if not x.is_space}
        if doc.has_annotation("SENT_START"):
            marked = [x.idx for x in doc if x.is_sent_start]
            starts = sorted({*marked, *passage_starts(text, self.wrapped)})
            found = group_words(list(tokens), starts)
        else:
            found = split_sentences(text, list(tokens), self.language, self.wrapped)
        return [[tokens[offsets] for offsets in sentence] for sentence in found]


class ElmoTagger(_Component[list[str]]):
    """This component adds to `doc.ents`. Existing entities and blocked tokens stay as they are."""

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: str,
        device: str | None,
        precision: str,
        wrapped: bool | None,
    ) -> None:
        self.tagger = load_tagger(model, device, precision)
        super().__init__(self.tagger.model.config.language or nlp.lang, wrapped)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted({x.type for x in find_spans(self.tagger.model.config.label_names)}))

    def score(self, examples: Iterable[Example], **_: object) -> dict[str, object]:
        return get_ner_prf(examples)

    def run(self, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        return self.tagger.label(sentences)

    def annotate(self, doc: Doc, results: list[tuple[list[Token], list[str]]]) -> None:
        text, found = doc.text, []
        for tokens, labels in results:
            offsets = [(token.idx, token.idx + len(token)) for token in tokens]
            for start, end, type_ in outside_addresses(find_spans(labels), text, offsets):
                found.append(Span(doc, tokens[start].i, tokens[end - 1].i + 1, type_))
        free = [span for span in found if not any(map(_is_taken, span))]
        inside = {token.i for span in free for token in span}
        outside = [doc[x.i : x.i + 1] for x in doc if not _is_taken(x) and x.i not in inside]
        doc.set_ents(free, outside=outside, default="unmodified")


class ElmoVectors(_Component[Embedding]):
    """This component gives `vector` and `similarity` from ELMo. White space gets zeros.

    `doc.tensor` gets the vectors too, unless a `tok2vec` has set it for its listeners.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        model: str,
        device: str | None,
        precision: str,
        wrapped: bool | None,
        layers: str,
    ) -> None:
        self.embedder, self.layers = load(model, device, precision), layers.replace("all", "concat")
        super().__init__(self.embedder.model.config.language or nlp.lang, wrapped)

    def run(self, sentences: Iterable[list[str]]) -> Iterator[Embedding]:
        return self.embedder.stream(sentences, self.layers)

    def annotate(self, doc: Doc, results: list[tuple[list[Token], Embedding]]) -> None:
        shape = shape_of(self.embedder.model.config, len(doc), self.layers, None)
        vectors = np.zeros(shape, dtype=np.float32)
        for tokens, embedding in results:
            vectors[[token.i for token in tokens]] = embedding.vectors
        for token, vector in zip(doc, vectors, strict=True):
            token._.elmo_vector = vector
        if not doc.tensor.size:
            doc.tensor = vectors  # type: ignore[assignment]  # spaCy's stub says float64
        doc.user_token_hooks.update(
            vector=_token_vector, similarity=_cosine, has_vector=_has_vector
        )
        for hooks in doc.user_hooks, doc.user_span_hooks:
            hooks.update(vector=_mean_vector, similarity=_cosine, has_vector=_has_vector)


def _is_taken(token: Token) -> bool:
    return bool(token.ent_type) or token.ent_iob == _BLOCKED


def _token_vector(token: Token) -> np.ndarray:
    """Return a token's vector. It is only in the tensor after `Span.as_doc`, which copies that."""
    vector = token._.elmo_vector
    return np.asarray(token.doc.tensor[token.i]) if vector is None else vector


def _mean_vector(tokens: Doc | Span) -> np.ndarray:
    if len(tokens):
        return np.mean([_token_vector(token) for token in tokens], axis=0)
    doc = tokens.doc
    return np.zeros(len(_token_vector(doc[0])) if len(doc) else doc.tensor.shape[1], np.float32)


def _has_vector(tokens: Doc | Span | Token) -> bool:
    return True


def _cosine(one: Doc | Span | Token, other: Doc | Span | Token) -> float:
    return float(unit(np.asarray(one.vector)) @ unit(np.asarray(other.vector)))
