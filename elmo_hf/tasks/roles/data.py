"""Sentences with their frames: from CoNLL-2012, or from records of words and IOB2 labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from elmo_hf.io.records import Place, Record
from elmo_hf.io.sources import Source, name_of
from elmo_hf.io.text import printable
from elmo_hf.model.label_schemes import marks_entities
from elmo_hf.tasks import conll2012
from elmo_hf.tasks.interface import Data, Example
from elmo_hf.tasks.spans import Span, are_brackets, find_spans, from_brackets
from elmo_hf.tasks.word_labels import names_for
from elmo_hf_settings.reading import ReadOptions

PREDICATE = "V"


class Roles(NamedTuple):
    """One predicate's frame, in words."""

    predicate: int  # its first word
    spans: list[Span]  # with that of the predicate, whose type is V
    is_found: bool = True  # False where a model was told of a predicate that it did not find


Labelled = Example[list[str], list[Roles]]


def read_frames(source: Source, name: str, reading: ReadOptions) -> Data[list[str], list[Roles]]:
    name = name_of(source, name)
    keys = "words", "frames"
    examples = list(conll2012.read_each(source, name, reading, keys, _from_record, _from_sentences))
    counts = Counter(span.type for x in examples for frame in x.target for span in frame.spans)
    if not counts:
        raise ValueError(
            f"{name} holds no predicates: in CoNLL-2012 each has a column with (V*) and its roles"
        )
    predicates = sum(len(example.target) for example in examples)
    commonest = ", ".join(f"{role} {n:,}" for role, n in counts.most_common(6) if role != PREDICATE)
    summary = f"{name}: {len(examples):,} sentences, {predicates:,} predicates; {commonest}"
    labels = names_for(f"B-{role}" for role in counts)
    return Data(name, examples, printable(summary), labels, {"type_vocab_size": 3})


def _from_sentences(sentences: Iterator[conll2012.Sentence]) -> Iterator[Labelled]:
    for _, place, words, columns in sentences:
        yield Example(words, _frames(place, words, [*_labels_in(place, columns)]), place)


def _labels_in(place: Place, columns: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    """Of each column that marks a predicate."""
    for number, cells in enumerate(columns, start=1):
        if any(cell.startswith(("(V*", "(V)")) for cell in cells):
            whole = "".join(cells)
            if not are_brackets(cells) or whole.count("(") != whole.count(")"):
                raise place.error(f"in column {number}, a bracket such as (ARG0* is not whole")
            yield from_brackets(cells)


def _from_record(record: Record) -> Labelled:
    """`frames` has a list of labels for each predicate; or as in `datasets`, a record with one."""
    place, values = record
    words = values.get("words", values.get("tokens"))
    frames = values.get("frames", values.get("srl_frames"))
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        raise place.error("'words' must be a list of strings")
    if not isinstance(frames, list):
        raise place.error("'frames' must have a list of labels, such as B-ARG0, for each predicate")
    labels = [x.get("frames", x.get("tags")) if isinstance(x, dict) else x for x in frames]
    return Example(words, _frames(place, words, labels), place)


def _frames(place: Place, words: list[str], labels: Sequence[object]) -> list[Roles]:
    frames = []
    for own in labels:
        if not (
            isinstance(own, list) and len(own) == len(words) and marks_entities([*map(str, own)])
        ):
            raise place.error(f"a frame needs a label in IOB2 for each of {len(words)} words")
        spans = find_spans(own)
        predicates = [span.start for span in spans if span.type == PREDICATE]
        if not predicates:
            raise place.error("a frame needs its predicate, with the label B-V")
        frames.append(Roles(predicates[0], spans))
    return frames
