"""Labelled sentences. A source is read into rows, those into sentences, and labels into IOB2."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from elmo_hf.io.files import Wanted
from elmo_hf.io.formats import FORMATS, format_of
from elmo_hf.io.records import Place
from elmo_hf.io.sources import Source, name_of, object_records, open_files, paths_of
from elmo_hf.io.text import printable
from elmo_hf.model.label_schemes import marks_entities
from elmo_hf.tasks.interface import Raw
from elmo_hf.tasks.spans import find_spans
from elmo_hf.tasks.word_labels import names_for
from elmo_hf_settings.options import given
from elmo_hf_settings.reading import LABELLED_OPTIONS, ReadOptions, listed

from .annotations import read_records
from .columns import read_columns
from .rows import LABEL_NAMES, WORD_NAMES, Found, Row, require_length
from .schemes import IO_ADVICE, PLAIN, normalize, with_names

WANTED = Wanted(
    formats=["parquet", "brat", "jsonl", "json", "conllu", "word-tag", "tsv", "csv", "columns"],
    names={*WORD_NAMES, *LABEL_NAMES, "sentence #", "sentence_id"},
)
LONG_SENTENCE = 1000  # words, which the summary remarks on
_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):")  # as WikiANN's words begin


@dataclass(frozen=True)
class LabelledFile:
    """Sentences with their labels, as `finetune` and `evaluate` take them.

    Attributes:
        words: A list of words for each sentence.
        labels: A label for each of those. Entities are in IOB2, whatever scheme the file has.
    """

    name: str
    words: list[list[str]]
    labels: list[list[str]]
    places: list[list[Place]]  # of each word
    raws: list[Raw | None]  # where a record had a text with spans
    layout: str = ""  # the columns and the scheme
    notes: Sequence[str] = ()

    def __iter__(self) -> Iterator[tuple[list[str], list[str]]]:
        return zip(self.words, self.labels, strict=True)

    def summary(self) -> str:
        """One line that says how the file was understood."""
        types = Counter(span.type for labels in self.labels for span in find_spans(labels))
        counts = ", ".join(f"{name} {count:,}" for name, count in types.most_common())
        sizes = f"{len(self.words):,} sentences, {sum(map(len, self.words)):,} words"
        parts = [sizes, self.layout, counts or "no entities", *self.notes]
        return printable(f"{self.name}: {'; '.join(parts)}")

    def label_names(self) -> list[str]:
        return names_for(label for labels in self.labels for label in labels)

    def as_entities(self) -> "LabelledFile":
        """Bare types, as `scheme="io"` reads them. That is what they are to a model of entities."""
        if marks_entities(self.label_names()):
            return self
        rows = zip(self.places, self.words, self.labels, strict=True)
        labels, scheme, notes = normalize([list(map(Row, *own)) for own in rows], io=True)
        layout = self.layout.replace(PLAIN, scheme)
        kept = [note for note in self.notes if note != IO_ADVICE]
        return replace(self, labels=labels, layout=layout, notes=[*kept, *notes])

    def require_known(self, names: Collection[str]) -> None:
        known = {span.type for span in find_spans([*names])}
        for labels, places in zip(self.labels, self.places, strict=True):
            for span in find_spans(labels):
                if span.type not in known:
                    raise places[span.start].error(
                        f"unknown label {span.type!r}; the model has {', '.join(sorted(known))}. "
                        "Choose another --label-column, or go on with --allow-unknown-labels"
                    )


def read_labelled(
    path: Source,
    word_column: str | None = None,
    label_column: str | None = None,
    encoding: str | None = None,
    *,
    scheme: str | None = None,
    label_names: Sequence[str] | None = None,
    input_format: str | None = None,
) -> LabelledFile:
    """Read labelled sentences, in any layout that docs/files.md lists.

    Args:
        path: A file, several, a folder, or rows as `finetune` takes them.
        word_column: A number from 1, a heading or a JSON key. By default it is detected.
        label_column: The same for the labels; or a key in CoNLL-U's last column, such as "name".
        encoding: That of the file, if it is not UTF-8.
        scheme: "io" reads bare types as entities: each run of one type is one.
        label_names: The labels that the numbers from 0 stand for.
        input_format: Such as "csv" or "columns". By default the file's contents tell it.

    >>> _ = open("small.csv", "w").write("word,tag\\nAda,PER\\nKing,PER\\nleft,O")
    >>> data = read_labelled("small.csv", scheme="io")
    >>> data.words, data.labels
    ([['Ada', 'King', 'left']], [['B-PER', 'I-PER', 'O']])
    """
    reading = ReadOptions(
        input_format=input_format,
        encoding=encoding,
        word_column=next(iter(listed(word_column)), None),
        label_columns=listed(label_column),
        label_names=given({"label_names": label_names}, LABELLED_OPTIONS).get("label_names", ()),
        scheme=scheme,
    )
    return read_sentences(path, "the data", reading)


def read_sentences(source: Source, name: str, reading: ReadOptions) -> LabelledFile:
    if reading.scheme not in (None, "io"):
        raise ValueError(
            f"scheme must be 'io' or None, which detects the others, not {reading.scheme!r}"
        )
    name = source.name if isinstance(source, LabelledFile) else name_of(source, name)
    found = list(_read_each(source, name, reading))
    notes = list(dict.fromkeys(note for part in found for note in part.notes))
    found = [part for part in found if any(sentence.rows for sentence in part.sentences)]
    if not found:
        raise ValueError("; ".join([f"{name} holds no labelled words", *notes]))

    # Files of one layout have their labels read together: one of them may hold a single label.
    parts = [_labelled(list(own), name, reading) for _, own in groupby(found, lambda x: x.columns)]
    return LabelledFile(
        name,
        words=[x for part in parts for x in part.words],
        labels=[x for part in parts for x in part.labels],
        places=[x for part in parts for x in part.places],
        raws=[x for part in parts for x in part.raws],
        layout="; ".join(dict.fromkeys(part.layout for part in parts)),
        notes=[*notes, *dict.fromkeys(note for part in parts for note in part.notes)],
    )


def _read_each(source: Source, name: str, reading: ReadOptions) -> Iterator[Found]:
    paths = paths_of(source, texts_possible=False)
    if paths is None:
        from_row = partial(_from_pair, reading)
        records = object_records(source, name, from_row, "a pair of words and labels")
        yield read_records(records, reading)
        return
    for file in open_files(paths, WANTED, reading):
        kind = FORMATS[format_of(file)]
        if kind.cells is None:
            yield read_records(kind.records(file), reading)
        else:
            yield read_columns(file, kind.cells(file))


def _from_pair(reading: ReadOptions, row: object) -> dict[str, object] | None:
    match row:
        case [str() as text, dict() as annotations]:  # spaCy's
            return {"text": text, **annotations}
        case [words, labels]:
            label_key = next(iter(reading.label_columns), "labels")
            return {reading.word_column or "words": words, label_key: labels}
    return None


def _labelled(found: list[Found], name: str, reading: ReadOptions) -> LabelledFile:
    sentences = [sentence for part in found for sentence in part.sentences]
    for rows, _ in sentences:
        if rows:
            require_length(rows[0].place, len(rows))
    named = [[with_names(row, reading.label_names) for row in rows] for rows, _ in sentences]
    labels, scheme, notes = normalize(named, io=reading.scheme == "io")
    words = [[row.word for row in rows] for rows in named]
    if all(_LANGUAGE.match(word) for sentence in words for word in sentence):
        words = [[word.partition(":")[2] or word for word in sentence] for sentence in words]
        notes.append("the language is dropped from the front of each word")
    longest = max(len(rows) if raw is None else 0 for rows, raw in sentences)
    if longest > LONG_SENTENCE:
        notes.append(f"a sentence has {longest:,} words; a blank row would end one")
    places = [[row.place for row in rows] for rows in named]
    raws = [sentence.raw for sentence in sentences]
    return LabelledFile(name, words, labels, places, raws, f"{found[0].columns}; {scheme}", notes)
