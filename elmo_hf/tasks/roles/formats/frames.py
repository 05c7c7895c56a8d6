"""The plain layout has `words`, and in `frames` a list of labels for each predicate."""

from collections.abc import Iterator
from typing import NamedTuple

from elmo_hf.io.records import Notes, Place
from elmo_hf.io.table import Table
from elmo_hf.tasks.reading.values import as_list, as_strings

PREDICATE = "V"
NO_PREDICATE = "frames left out for having no predicate"


class FramedSentence(NamedTuple):
    place: Place
    words: list[str]
    frames: list[list[str]]


def recognise(table: Table) -> bool:
    return True


def read(table: Table, notes: Notes) -> Iterator[FramedSentence]:
    asked = table.reading.word_column
    words = [table.named(asked, "--word-column")] if asked else table.usual(["words", "tokens"])
    frames = table.usual(["frames", "srl_frames", "verbs"])
    if not words or not frames:
        raise table.sample[0].place.error(
            f"the columns {', '.join(table.keys[:30])} are of a format that we do not read"
        )
    notes.choose(f"words from {words[0]!r}, frames from {frames[0]!r}")
    for place, values in table:
        yield framed_sentence(place, values.get(words[0]), values.get(frames[0]))


def framed_sentence(place: Place, words: object, frames: object) -> FramedSentence:
    """Read frames that are lists of labels, or records with one as `frames` or `tags`."""
    wanted = "'frames' must have a list of labels, such as B-ARG0, for each predicate"
    given = as_list(frames, place, wanted)
    labels = [x.get("frames", x.get("tags")) if isinstance(x, dict) else x for x in given]
    return FramedSentence(
        place,
        as_strings(words, place, "'words' must be a list of strings"),
        [as_strings(frame, place, wanted) for frame in labels],
    )
