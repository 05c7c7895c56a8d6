"""Labels for words, and entities in raw text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice, pairwise, tee
from pathlib import Path

from elmo_hf.io.documents import Document, texts_in
from elmo_hf.io.sources import Source
from elmo_hf.model.characters import numbered
from elmo_hf.model.label_schemes import marks_entities
from elmo_hf.model.modeling_elmo import ElmoForTokenClassification
from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets
from elmo_hf.runtime.batching import words_of
from elmo_hf.runtime.loading import BUNDLED_TAGGER
from elmo_hf.runtime.sentences import LINE_BREAK
from elmo_hf.tasks.predictor import Form, Passage, Predictor
from elmo_hf.tasks.rendering import Mark, Shown, View
from elmo_hf.tasks.spans import Span, as_labels, find_spans
from elmo_hf_settings import MODEL, PRECISION
from elmo_hf_settings.reading import ReadOptions

from .addresses import outside_addresses
from .confidence import continuations, probability
from .decoding import Decoded, decode_sentences, label_sentences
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


class Tagger(Predictor):
    """A token classifier with its tokenizer. `load_tagger` makes one.

    >>> list(load_tagger().label([["She", "joined", "Microsoft"]]))
    [['O', 'O', 'B-ORG']]
    """

    task, model_class = "tagging", ElmoForTokenClassification
    form = Form("Entities", "Text", "Tag")
    bundled = BUNDLED_TAGGER

    def __init__(self, model: ElmoForTokenClassification, tokenizer: ElmoTokenizer) -> None:
        if model.config.type_vocab_size:
            raise ValueError(
                "this model needs a marked word, such as a predicate, which a tagger cannot give "
                "it: call it with token_type_ids, or train one with --task roles"
            )
        super().__init__(model, tokenizer)

    def label(self, sentences: Iterable[list[str]]) -> Iterator[list[str]]:
        """Yield a label for each word of `sentences`, which are lists of words."""

        def words(index: int, sentence: object) -> list[str]:
            if isinstance(sentence, str):
                raise TypeError(
                    f"sentence {index} is the string {sentence!r:.40}, not a list of words: put "
                    "one sentence's words in a list of their own, or give raw text to tag()"
                )
            return words_of(sentence, self.tokenizer, index)

        checked = (words(*item) for item in enumerate(texts_in(sentences, None)))
        return label_sentences(self.runner, checked)

    def tag(
        self,
        texts: Iterable[object],
        split: bool = True,
        *,
        wrapped: bool = False,
        pretokenized: bool = False,
        text_column: str | None = None,
    ) -> Iterator[TaggedText]:
        """Yield a `TaggedText` for each of `texts`.

        Args:
            texts: Strings, a `Series`, or the rows of a `DataFrame`, a `Dataset` or a list.
            split: Find the sentences of each text. Otherwise a text is one sentence.
            wrapped: The texts were wrapped at a fixed width, so only a blank line ends a sentence.
                Otherwise every line break does.
            pretokenized: Split words at white space alone.
            text_column: That of the rows. By default it is one with a usual name, such as `text`.
        """
        reading = ReadOptions(lines=not split, wrapped=wrapped, pretokenized=pretokenized)
        return self._tag(self.passages_in(texts, text_column, reading))

    def predict(self, source: Source, reading: ReadOptions) -> Iterator[Shown]:
        ahead, behind = tee(self.read_passages(source, reading))
        results = self._tag(passage for _, passage in ahead)
        before = 0  # characters in the earlier lines of a file
        for (document, _), result in zip(behind, results, strict=True):
            before = 0 if document.place.number == 1 else before
            yield _shown(document, result, before)
            before += len(result.text)

    def _tag(self, passages: Iterable[Passage]) -> Iterator[TaggedText]:
        ahead, behind = tee(passages)
        # A blank text counts towards a batch too, or many would all wait in memory.
        sentences = (x.words(at) for x in ahead for at in x.sentences or [[]])
        results = decode_sentences(self.runner, sentences)
        reader = _EntityReader(self.model.config.label_names)
        for passage in behind:
            own = list(islice(results, max(1, len(passage.sentences))))
            pairs = zip(passage.sentences, own, strict=False)
            yield TaggedText(passage.text, [reader.read(passage, at, x) for at, x in pairs])


def load_tagger(
    model: str | Path = MODEL, device: str | None = None, precision: str = PRECISION
) -> Tagger:
    """Load a tagger. The default finds English people, organisations and places.

    Args:
        model: A token classifier, named as for `load`. So are `device` and `precision`.

    >>> [result] = load_tagger().tag(["Ada Lovelace lived in London."])
    >>> [(entity.text, entity.type) for entity in result.entities]
    [('Ada Lovelace', 'PER'), ('London', 'LOC')]
    """
    return Tagger.load(model, device, precision)


class _EntityReader:
    def __init__(self, names: list[str]) -> None:
        self.names, self.ids = names, numbered(names)
        self.joined, self.finds_entities = continuations(names), marks_entities(names)

    def read(self, passage: Passage, at: list[Offsets], decoded: Decoded) -> TaggedSentence:
        text, labels = passage.text, decoded.labels
        spans = find_spans(labels)
        if self.finds_entities and spans:
            kept = list(outside_addresses(spans, text, at))
            if not passage.wrapped:
                kept = [part for span in kept for part in _within_lines(span, text, at)]
            if kept != spans:
                spans, labels = kept, in_scheme_of(self.names, as_labels(kept, len(labels)))

        entities = []
        for span in spans:
            start, end = at[span.start][0], at[span.end - 1][1]
            path = [self.ids[label] for label in labels[span.start : span.end]]
            score = probability(decoded.lattice, span, path, self.joined)
            entities.append(Entity(text[start:end], span.type, start, end, score))
        return TaggedSentence(passage.words(at), at, labels, entities, text[at[0][0] : at[-1][1]])


def _within_lines(span: Span, text: str, at: Sequence[Offsets]) -> list[Span]:
    later = range(span.start + 1, span.end)
    cuts = [i for i in later if LINE_BREAK.search(text, at[i - 1][1], at[i][0])]
    return [Span(start, end, span.type) for start, end in pairwise([span.start, *cuts, span.end])]


def _shown(document: Document, result: TaggedText, before: int) -> Shown:
    """A record gives one row. Plain text gives one for each sentence, with offsets in its file."""
    sentences = result.sentences
    if document.is_record:
        rows = [_row(result.text, 0, sentences, 0)]
    else:
        rows = [_row(x.text, x.offsets[0][0], [x], before) for x in sentences]
    view = View(result.text, [Mark(x.start, x.end, x.type) for x in result.entities])
    columns = [list(zip(x.words, x.labels, strict=True)) for x in sentences]
    return Shown(document, rows, [view], columns=columns)


def _row(text: str, start: int, sentences: list[TaggedSentence], before: int) -> dict[str, object]:
    entities = (entity for sentence in sentences for entity in sentence.entities)
    return {
        "text": text,
        "start": before + start,
        "end": before + start + len(text),
        "words": [word for sentence in sentences for word in sentence.words],
        "labels": [label for sentence in sentences for label in sentence.labels],
        "entities": [
            {**asdict(x), "start": before + x.start, "end": before + x.end} for x in entities
        ],
    }
