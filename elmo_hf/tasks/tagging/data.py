"""Sentences with a label for each word are checked here, whatever their format."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from elmo_hf.io.records import Notes, Place
from elmo_hf.io.sources import Source, name_of
from elmo_hf.model.configuration_elmo import ElmoConfig
from elmo_hf.model.label_schemes import marks_entities
from elmo_hf.tasks.interface import Data, Example, summarise
from elmo_hf.tasks.spans import find_spans
from elmo_hf.tasks.word_labels import names_for
from elmo_hf_settings.options import given, options_of, takes
from elmo_hf_settings.reading import ReadOptions

from .formats import FORMATS
from .schemes import normalize, with_names
from .sentences import Sentence, require_length

LONG_SENTENCE = 1000  # words, which the summary remarks on
OPTIONS = options_of(
    ReadOptions, "word_column", "label_column", "encoding", "scheme", "label_names", "input_format"
)

Words = list[str]
Labels = list[str]


@dataclass(frozen=True)
class LabelledFile:
    """`read_labelled` gives these sentences, which `finetune` and `evaluate` take as they are.

    Attributes:
        words: This has a list of words for each sentence.
        labels: This has a label for each word. Entities are in IOB2, whatever the file's scheme.
    """

    name: str
    words: list[Words]
    labels: list[Labels]
    _sentences: list[Sentence] = field(repr=False)  # with their places and raw texts
    _summary: str = field(repr=False)

    def __iter__(self) -> Iterator[tuple[Words, Labels]]:
        return zip(self.words, self.labels, strict=True)

    def summary(self) -> str:
        """Say in one line how the file was understood."""
        return self._summary

    def label_names(self) -> list[str]:
        return names_for(label for labels in self.labels for label in labels)

    def as_entities(self) -> "LabelledFile":
        """Read bare types as entities, as `scheme="io"` does."""
        return read_labelled(self, scheme="io")

    def sentences(self, notes: Notes) -> list[Sentence]:
        found = list(FORMATS.read(list(self), self.name, ReadOptions(), notes))
        if [[x.word for x in sentence.words] for sentence in self._sentences] != self.words:
            return found
        # The words are still those of the file, and so are their places.
        return [
            old._replace(
                words=[x._replace(label=y) for x, y in zip(old.words, labels, strict=True)]
            )
            for old, labels in zip(self._sentences, self.labels, strict=True)
        ]


@takes(*OPTIONS)
def read_labelled(
    path: Source,
    word_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    **options: object,
) -> LabelledFile:
    """Read labelled sentences as two lists. `read` gives the same as records.

    Args:
        path: A file, several, a folder, or rows as `finetune` takes them.

    >>> _ = open("small.csv", "w").write("word,tag\\nAda,PER\\nKing,PER\\nleft,O")
    >>> data = read_labelled("small.csv", scheme="io")
    >>> data.words, data.labels
    ([['Ada', 'King', 'left']], [['B-PER', 'I-PER', 'O']])
    """
    options |= {"word_column": word_column, "label_column": label_column, "encoding": encoding}
    reading, name, notes = (
        ReadOptions(**given(options, OPTIONS)),
        name_of(path, "the data"),
        Notes(),
    )
    sentences = _sentences(path, name, reading, notes)
    data = _checked(sentences, name, reading, notes, like=None)
    words, labels = [x.input for x in data.examples], [x.target for x in data.examples]
    return LabelledFile(name, words, labels, sentences, data.summary)


def read_sentences(
    source: Source, name: str, reading: ReadOptions, like: ElmoConfig | None
) -> Data[Words, Labels]:
    notes = Notes()
    return _checked(_sentences(source, name, reading, notes), name, reading, notes, like)


def as_record(example: Example[Words, Labels]) -> dict[str, object]:
    return {"words": example.input, "labels": example.target}


def _sentences(source: Source, name: str, reading: ReadOptions, notes: Notes) -> list[Sentence]:
    if isinstance(source, LabelledFile):
        return source.sentences(notes)
    return list(FORMATS.read(source, name, reading, notes))


def _checked(
    sentences: list[Sentence],
    name: str,
    reading: ReadOptions,
    notes: Notes,
    like: ElmoConfig | None,
) -> Data[Words, Labels]:
    if not any(sentence.words for sentence in sentences):
        raise ValueError(summarise(f"{name} holds no labelled words", notes))
    longest = max((x.words for x in sentences if x.raw is None), key=len, default=[])
    if len(longest) > LONG_SENTENCE:
        require_length(longest[0].place, len(longest))
        notes.remark(f"a sentence has {len(longest):,} words; a blank row would end one")

    # To a model of entities, a run of a bare type is an entity.
    joins_runs = reading.scheme == "io" or (like is not None and marks_entities(like.label_names))
    named = [[with_names(word, reading.label_names) for word in x.words] for x in sentences]
    labels, scheme = normalize(named, joins_runs, notes)
    if like is not None and not reading.allow_unknown_labels:
        _require_known(sentences, labels, like.label_names)

    examples = []
    for number, (sentence, target) in enumerate(zip(sentences, labels, strict=True), start=1):
        place = sentence.words[0].place if sentence.words else Place(name, number, "row")
        examples.append(Example([x.word for x in sentence.words], target, place, sentence.raw))
    types = Counter(span.type for target in labels for span in find_spans(target))
    counts = ", ".join(f"{type_} {count:,}" for type_, count in types.most_common())
    size = f"{name}: {len(labels):,} sentences, {sum(map(len, labels)):,} words"
    summary = summarise(size, notes, scheme, counts or "no entities")
    return Data(name, examples, summary, names_for(x for target in labels for x in target))


def _require_known(
    sentences: Sequence[Sentence], labels: Sequence[Labels], names: Collection[str]
) -> None:
    known = {span.type for span in find_spans([*names])}
    for sentence, target in zip(sentences, labels, strict=True):
        for span in find_spans(target):
            if span.type not in known:
                raise sentence.words[span.start].place.error(
                    f"unknown label {span.type!r}; the model has {', '.join(sorted(known))}. "
                    "Choose another --label-column, or go on with --allow-unknown-labels"
                )
