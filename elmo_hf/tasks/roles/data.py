"""Sentences with their frames are checked here, whatever their format."""

from collections import Counter
from typing import NamedTuple

from elmo_hf.io.records import Notes
from elmo_hf.io.sources import Source
from elmo_hf.model.label_schemes import OUTSIDE, marks_entities
from elmo_hf.tasks.interface import Data, Example, summarise
from elmo_hf.tasks.spans import Span, as_labels, find_spans
from elmo_hf.tasks.word_labels import names_for
from elmo_hf_settings.reading import ReadOptions

from .formats import FORMATS
from .formats.frames import PREDICATE, FramedSentence

SHOWN_ROLES = 6


class Roles(NamedTuple):
    """This is one predicate's frame, counted in words."""

    predicate: int  # its first word
    spans: list[Span]  # with that of the predicate, whose type is V
    is_found: bool = True  # False where a model was told of a predicate that it did not find


Labelled = Example[list[str], list[Roles]]


def read_frames(source: Source, name: str, reading: ReadOptions) -> Data[list[str], list[Roles]]:
    notes = Notes()
    examples = [_checked(sentence) for sentence in FORMATS.read(source, name, reading, notes)]
    frames = [frame for example in examples for frame in example.target]
    if not frames:
        raise ValueError(summarise(f"{name} holds no predicates, which have the label V", notes))
    counts = Counter(span.type for frame in frames for span in frame.spans)
    commonest = [
        f"{role} {n:,}" for role, n in counts.most_common(SHOWN_ROLES) if role != PREDICATE
    ]
    size = f"{name}: {len(examples):,} sentences, {len(frames):,} predicates"
    summary = summarise(size, notes, ", ".join(commonest))
    labels = names_for(f"B-{role}" for role in counts)
    return Data(name, examples, summary, labels, {"type_vocab_size": 3})


def as_record(example: Labelled) -> dict[str, object]:
    frames = [as_labels(frame.spans, len(example.input)) for frame in example.target]
    return {"words": example.input, "frames": frames}


def _checked(sentence: FramedSentence) -> Labelled:
    place, words = sentence.place, sentence.words
    frames = []
    for labels in sentence.frames:
        if len(labels) != len(words) or not (marks_entities(labels) or {*labels} == {OUTSIDE}):
            raise place.error(f"a frame needs a label in IOB2 for each of {len(words)} words")
        spans = find_spans(labels)
        predicates = [span.start for span in spans if span.type == PREDICATE]
        if not predicates:
            raise place.error("a frame needs its predicate, with the label B-V")
        frames.append(Roles(predicates[0], spans))
    return Example(words, frames, place)
