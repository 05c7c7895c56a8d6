"""This module turns a tagger's labels into entities, and holds them as results."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise

from elmo_hf.model.characters import numbered
from elmo_hf.model.label_schemes import marks_entities
from elmo_hf.model.tokenization_elmo import Offsets
from elmo_hf.runtime.sentences import LINE_BREAK, count_line_endings
from elmo_hf.tasks.passages import Passage
from elmo_hf.tasks.result import FileRow, Mark, Result, View
from elmo_hf.tasks.spans import Span, as_labels, find_spans

from .addresses import outside_addresses
from .confidence import continuations, probability
from .decoding import Decoded
from .meanings import MEANINGS
from .schemes import in_scheme_of


@dataclass(frozen=True)
class Entity:
    text: str
    type: str
    start: int  # in characters
    end: int
    score: float = field(default=1.0, compare=False)


@dataclass(frozen=True)
class TaggedSentence:
    """This is one sentence of a tagged text.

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
class TaggedText(Result):
    """A tagger's result has the `text`, its `sentences`, and the `entities` of them all."""

    nothing_found = "No entities were found."

    text: str
    sentences: list[TaggedSentence]

    @property
    def entities(self) -> list[Entity]:
        return [entity for sentence in self.sentences for entity in sentence.entities]

    def to_dict(self) -> dict[str, object]:
        """Return the `text` with its `start` and `end`, `words`, `labels` and `entities`."""
        return _row(self.text, 0, self.sentences, offset=0)

    def file_rows(self, offset: int) -> list[FileRow]:
        # Each sentence has a row, whose offsets count from the start of the file.
        rows = []
        lines_before, previous_start = 0, 0
        for sentence in self.sentences:
            start = sentence.offsets[0][0]
            lines_before += count_line_endings(self.text[previous_start:start])
            rows.append(FileRow(_row(sentence.text, start, [sentence], offset), lines_before))
            previous_start = start
        return rows

    def views(self) -> list[View]:
        return [View(self.text, [Mark(x.start, x.end, x.type) for x in self.entities])]

    def explain(self, key: str) -> str:
        return MEANINGS.get(key) or super().explain(key)

    def labelled_words(self) -> list[list[tuple[str, str]]]:
        return [list(zip(x.words, x.labels, strict=True)) for x in self.sentences]


class EntityFinder:
    """A finder reads the entities from the labels of a tagger with these label names."""

    def __init__(self, names: list[str]) -> None:
        self.names, self.ids = names, numbered(names)
        self.continues, self.marks_entities = continuations(names), marks_entities(names)

    def tag(self, passage: Passage, offsets: list[Offsets], decoded: Decoded) -> TaggedSentence:
        text, labels = passage.text, decoded.labels
        spans = find_spans(labels)
        if self.marks_entities and spans:
            kept = list(outside_addresses(spans, text, offsets))
            if passage.keeps_lines_apart:
                kept = [part for span in kept for part in _cut_at_line_breaks(span, text, offsets)]
            if kept != spans:
                spans, labels = kept, in_scheme_of(self.names, as_labels(kept, len(labels)))

        entities = []
        for span in spans:
            start, end = offsets[span.start][0], offsets[span.end - 1][1]
            path = [self.ids[label] for label in labels[span.start : span.end]]
            score = probability(decoded.lattice, span, path, self.continues)
            entities.append(Entity(text[start:end], span.type, start, end, score))
        sentence = text[offsets[0][0] : offsets[-1][1]]
        return TaggedSentence(passage.words(offsets), offsets, labels, entities, sentence)


def _cut_at_line_breaks(span: Span, text: str, offsets: Sequence[Offsets]) -> list[Span]:
    later_words = range(span.start + 1, span.end)
    cuts = [i for i in later_words if LINE_BREAK.search(text, offsets[i - 1][1], offsets[i][0])]
    return [Span(start, end, span.type) for start, end in pairwise([span.start, *cuts, span.end])]


def _row(text: str, start: int, sentences: list[TaggedSentence], offset: int) -> dict[str, object]:
    entities = (entity for sentence in sentences for entity in sentence.entities)
    return {
        "text": text,
        "start": offset + start,
        "end": offset + start + len(text),
        "words": [word for sentence in sentences for word in sentence.words],
        "labels": [label for sentence in sentences for label in sentence.labels],
        "entities": [
            {**asdict(x), "start": offset + x.start, "end": offset + x.end} for x in entities
        ],
    }
