"""Labels for words, and entities in raw text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, tee
from pathlib import Path

import torch

from ..batching import MAX_SENTENCE_WORDS, encode, map_batches
from ..loading import BUNDLED_TAGGER, load_model, resolve
from ..modeling_elmo import ElmoForTokenClassification
from ..settings import DEVICE, MODEL, PRECISION
from ..tokenization_elmo import ElmoTokenizer
from .sentences import Offsets, split_sentences
from .spans import find_spans


@dataclass(frozen=True)
class Entity:
    text: str
    type: str
    start: int  # in characters
    end: int


@dataclass(frozen=True)
class TaggedSentence:
    """One sentence of a text.

    Attributes:
        words: Its words.
        offsets: Where each word starts and ends in the whole text, in characters.
        labels: A label for each word.
        entities: Each has its `text` and `type`, and its `start` and `end` in the whole text.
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
        names = self.model.config.label_names

        @torch.inference_mode()
        def label_batch(batch: list[list[str]]) -> list[list[str]]:
            inputs = encode(self.tokenizer, batch).to(self.model.device)
            best = self.model(**inputs, return_dict=True).logits.argmax(2).tolist()
            return [[names[i] for i in row[: len(x)]] for x, row in zip(batch, best, strict=True)]

        return map_batches(label_batch, sentences)

    def tag(self, texts: Iterable[str], split: bool = True) -> Iterator[TaggedText]:
        """Yield a `TaggedText` for each of `texts`. Unless `split`, a text is one sentence."""
        if isinstance(texts, str):
            raise TypeError("expected several texts, not one string: put it in a list")
        ahead, behind = tee((text, self._sentences(text, split)) for text in texts)
        labels = self.label(_words(text, words) for text, found in ahead for words in found)
        for text, found in behind:
            pairs = zip(found, islice(labels, len(found)), strict=True)
            yield TaggedText(text, [_tagged(text, words, row) for words, row in pairs if words])

    def _sentences(self, text: str, split: bool) -> list[list[Offsets]]:
        """At least one, so that blank texts count towards a batch too."""
        words = self.tokenizer.word_offsets(text)
        if not split and len(words) > MAX_SENTENCE_WORDS:
            raise ValueError(
                f"{text[:40]!r} begins a sentence of over {MAX_SENTENCE_WORDS:,} words"
            )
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


def _tagged(text: str, offsets: list[Offsets], labels: list[str]) -> TaggedSentence:
    places = [(x.type, offsets[x.start][0], offsets[x.end - 1][1]) for x in find_spans(labels)]
    entities = [Entity(text[start:end], type_, start, end) for type_, start, end in places]
    written = text[offsets[0][0] : offsets[-1][1]]
    return TaggedSentence(_words(text, offsets), offsets, labels, entities, written)
