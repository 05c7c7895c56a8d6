"""Labels for words, and entities in raw text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, tee
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..batching import (
    MAX_SENTENCE_WORDS,
    SentenceTooLongError,
    encode,
    map_batches,
    require_short,
    several,
    words_of,
)
from ..characters import numbered
from ..crf import marks_entities
from ..loading import BUNDLED_TAGGER, load_model, resolve
from ..modeling_elmo import ElmoForTokenClassification
from ..settings import DEVICE, MODEL, PRECISION
from ..tokenization_elmo import ElmoTokenizer
from .addresses import outside_addresses
from .confidence import Lattice, continuations, lattices, probability
from .schemes import in_scheme_of
from .sentences import Offsets, split_sentences
from .spans import Span, as_labels, find_spans


@dataclass(frozen=True)
class Entity:
    text: str
    type: str
    start: int  # in characters
    end: int
    score: float = field(default=1.0, compare=False)


@dataclass(frozen=True)
class TaggedSentence:
    """One sentence of a text.

    Attributes:
        words: Its words.
        offsets: Where each word starts and ends in the whole text, in characters.
        labels: A label for each word.
        entities: Each has its `text` and `type`, its `start` and `end` in the whole text, and a
            `score`: the model's probability that exactly those words are an entity of that type.
        text: The sentence as it was written.
    """

    words: list[str]
    offsets: list[Offsets]
    labels: list[str]
    entities: list[Entity]
    text: str


@dataclass(frozen=True)
class TaggedText:
    """A `text`, its `sentences`, and the `entities` of them all."""

    text: str
    sentences: list[TaggedSentence]

    @property
    def entities(self) -> list[Entity]:
        return [entity for sentence in self.sentences for entity in sentence.entities]


class Tagger:
    """A token classifier with its tokenizer. `load_tagger` makes one.

    >>> list(load_tagger().label([["She", "joined", "Microsoft"]]))
    [['O', 'O', 'B-ORG']]
    """

    def __init__(self, model: ElmoForTokenClassification, tokenizer: ElmoTokenizer) -> None:
        self.model, self.tokenizer = model, tokenizer

    def label(self, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        """Yield a label for each word of `sentences`, which are lists of words."""

        def words(index: int, sentence: Sequence[str]) -> list[str]:
            if isinstance(sentence, str):
                raise TypeError(
                    f"sentence {index} is the string {sentence!r:.40}, not a list of words: put "
                    "one sentence's words in a list of their own, or give raw text to tag()"
                )
            return words_of(sentence, self.tokenizer, index)

        checked = (words(*item) for item in enumerate(several(sentences)))
        return map_batches(lambda batch: self._run(batch)[0], checked)

    def tag(self, texts: Iterable[str], split: bool = True) -> Iterator[TaggedText]:
        """Yield a `TaggedText` for each of `texts`. Unless `split`, a text is one sentence."""
        if isinstance(texts, str):
            raise TypeError("expected several texts, not one string: put it in a list")
        ahead, behind = tee((x, self._sentences(x, n, split)) for n, x in enumerate(texts))
        results = map_batches(self._weigh, (_words(x, at) for x, found in ahead for at in found))
        names = self.model.config.label_names
        tagged = partial(_tagged, numbered(names), continuations(names), marks_entities(names))
        for text, found in behind:
            pairs = zip(found, islice(results, len(found)), strict=True)
            yield TaggedText(text, [tagged(text, at, *x) for at, x in pairs if at])

    @torch.inference_mode()
    def _run(self, batch: list[list[str]]) -> tuple[list[list[str]], Any]:
        """The labels, and the model's whole output."""
        names, inputs = self.model.config.label_names, encode(self.tokenizer, batch)
        output = self.model(**inputs.to(self.model.device), return_dict=True)
        rows = zip(batch, output.logits.argmax(2).tolist(), strict=True)
        return [[names[i] for i in row[: len(words)]] for words, row in rows], output

    @torch.inference_mode()
    def _weigh(self, batch: list[list[str]]) -> Iterable[tuple[list[str], Any]]:
        """Each sentence's labels and its lattice."""
        if not any(batch):
            return [([], None)] * len(batch)
        (labels, output), crf, device = self._run(batch), self.model.crf, self.model.device
        lengths = torch.tensor([len(words) for words in batch], device=device)
        if crf is None:
            transitions = torch.zeros([output.logits.shape[2] + 1] * 2, device=device)
        else:
            transitions = crf.constrained(self.model.config.constraining_labels)
        emissions = output.get("emissions", output.logits)
        return zip(labels, lattices(emissions, lengths, transitions), strict=True)

    def _sentences(self, text: str, index: int, split: bool) -> list[list[Offsets]]:
        """At least one, so that blank texts count towards a batch too."""
        if not isinstance(text, str):
            raise TypeError(f"row {index}, counted from 0, is {text!r:.40} and not text")
        if not split:
            require_short(text, self.tokenizer, index)
        words = self.tokenizer.word_offsets(text)
        if not split and len(words) > MAX_SENTENCE_WORDS:
            raise SentenceTooLongError(index, len(words))
        return split_sentences(text, words) if split and words else [words]


def load_tagger(
    model: str | Path = MODEL, device: str = DEVICE, precision: str = PRECISION
) -> Tagger:
    """Load a tagger. The default finds English people, organisations and places.

    Args:
        model: A token classifier, named as for `load`. So are `device` and `precision`.

    >>> [result] = load_tagger().tag(["Ada Lovelace lived in London."])
    >>> [(entity.text, entity.type) for entity in result.entities]
    [('Ada Lovelace', 'PER'), ('London', 'LOC')]
    """
    name = resolve(model, BUNDLED_TAGGER)
    return Tagger(*load_model(ElmoForTokenClassification, name, device, precision))


def _words(text: str, offsets: list[Offsets]) -> list[str]:
    return [text[start:end] for start, end in offsets]


def _tagged(
    ids: dict[str, int],
    joined: np.ndarray,
    finds_entities: bool,
    text: str,
    at: list[Offsets],
    labels: list[str],
    lattice: Lattice,
) -> TaggedSentence:
    spans = find_spans(labels)
    if finds_entities and (kept := [*outside_addresses(spans, text, at)]) != spans:
        spans, labels = kept, in_scheme_of([*ids], as_labels(kept, len(labels)))

    def entity(span: Span) -> Entity:
        start, end = at[span.start][0], at[span.end - 1][1]
        path = [ids[label] for label in labels[span.start : span.end]]
        score = probability(lattice, span, path, joined)
        return Entity(text[start:end], span.type, start, end, score)

    written = text[at[0][0] : at[-1][1]]
    return TaggedSentence(_words(text, at), at, labels, [*map(entity, spans)], written)
