"""This module gives spaCy its components for entities, roles, coreference and vectors.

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

from elmo_hf.jobs.embedding.embedder import Embedding, load
from elmo_hf.jobs.embedding.layers import shape_of
from elmo_hf.jobs.senses.groups import unit
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.runtime.batching import map_groups
from elmo_hf.runtime.sentences import group_words, passage_starts, split_sentences
from elmo_hf.tasks.coreference.clusters import find_clusters
from elmo_hf.tasks.coreference.predictor import load_resolver
from elmo_hf.tasks.coreference.pronouns import require_english, with_names
from elmo_hf.tasks.roles.data import PREDICATE, Roles
from elmo_hf.tasks.roles.passes import find_frames
from elmo_hf.tasks.roles.predictor import load_role_labeller
from elmo_hf.tasks.spans import find_spans
from elmo_hf.tasks.tagging.addresses import outside_addresses
from elmo_hf.tasks.tagging.predictor import load_tagger
from elmo_hf_settings.spacy_factories import CLUSTER_KEY, FRAME_KEY

_BLOCKED = 3  # as `Token.ent_iob` of a token without a type

Result = TypeVar("Result")


class _Component(ABC):
    def __init__(self, nlp: Language, config: ElmoConfig, wrapped: bool | None) -> None:
        self.language, self.wrapped = config.language or nlp.lang, wrapped

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    @abstractmethod
    def pipe(self, docs: Iterable[Doc], batch_size: int = 0) -> Iterator[Doc]: ...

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


class _SentenceComponent(_Component, Generic[Result]):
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


class ElmoTagger(_SentenceComponent[list[str]]):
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
        super().__init__(nlp, self.tagger.model.config, wrapped)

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
                found.append(_span(tokens[start], tokens[end - 1], type_))
        free = [span for span in found if not any(map(_is_taken, span))]
        inside = {token.i for span in free for token in span}
        outside = [doc[x.i : x.i + 1] for x in doc if not _is_taken(x) and x.i not in inside]
        doc.set_ents(free, outside=outside, default="unmodified")


class ElmoRoles(_SentenceComponent[list[Roles]]):
    """This component puts each frame in `doc.spans`: its predicate, and then its arguments."""

    def __init__(
        self, nlp: Language, model: str, device: str | None, precision: str, wrapped: bool | None
    ) -> None:
        self.labeller = load_role_labeller(model, device, precision)
        super().__init__(nlp, self.labeller.model.config, wrapped)

    def run(self, sentences: Iterable[list[str]]) -> Iterator[list[Roles]]:
        return find_frames(self.labeller.runner, ((words, ()) for words in sentences))

    def annotate(self, doc: Doc, results: list[tuple[list[Token], list[Roles]]]) -> None:
        groups = []
        for tokens, frames in results:
            for frame in frames:
                spans = sorted(frame.spans, key=lambda span: span.type != PREDICATE)
                groups.append([_span(tokens[x.start], tokens[x.end - 1], x.type) for x in spans])
        _set_groups(doc, FRAME_KEY, groups)


class ElmoCoreference(_Component):
    """This component puts each cluster in `doc.spans`, with its mentions in the text's order."""

    def __init__(
        self, nlp: Language, model: str, device: str | None, precision: str, wrapped: bool | None
    ) -> None:
        self.resolver = load_resolver(model, device, precision)
        super().__init__(nlp, self.resolver.model.config, wrapped)

    def pipe(self, docs: Iterable[Doc], batch_size: int = 0) -> Iterator[Doc]:
        for doc in docs:
            sentences = self._sentences(doc)
            tokens = [token for sentence in sentences for token in sentence]
            words = [[token.text for token in sentence] for sentence in sentences]
            clusters = find_clusters(self.resolver.runner, words)
            groups = [[_span(tokens[a], tokens[b]) for a, b in cluster] for cluster in clusters]
            _set_groups(doc, CLUSTER_KEY, groups)
            yield doc


class ElmoVectors(_SentenceComponent[Embedding]):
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
        super().__init__(nlp, self.embedder.model.config, wrapped)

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


def resolved_text(doc: Doc) -> str:
    require_english(None if doc.lang_ == "xx" else doc.lang_)
    clusters = [[(x.start_char, x.end_char) for x in group] for group in doc._.elmo_clusters]
    return with_names(doc.text, clusters)


def _span(first: Token, last: Token, label: str = "") -> Span:
    return Span(first.doc, first.i, last.i + 1, label)


def _set_groups(doc: Doc, prefix: str, groups: list[list[Span]]) -> None:
    """Replace the numbered groups of spans that an earlier run may have left."""
    for key in [key for key in doc.spans if key.startswith(prefix)]:
        del doc.spans[key]
    for number, spans in enumerate(groups, start=1):
        doc.spans[f"{prefix}{number}"] = spans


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
