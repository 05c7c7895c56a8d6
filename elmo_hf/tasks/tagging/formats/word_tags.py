"""A line such as `Ada|B-PER left|O` is a sentence. The mark may also be / or _."""

from collections.abc import Iterator

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.tagging.sentences import Sentence, pair_up

MARKS = "|/_"


def recognise(file: File) -> bool:
    return _mark(file) is not None


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    mark = _mark(file) or MARKS[0]
    notes.choose(f"words from before the {mark}, labels from after it")
    # A word may hold the mark too, so only as many are cut off as every word has.
    marks = min((x.count(mark) for line in file.data_sample for x in line.split()), default=1)
    for number, line in file.lines():
        parts = [word.rsplit(mark, max(1, marks)) for word in line.split()]
        if any(len(part) < 2 for part in parts):
            if not line.startswith("#"):
                raise file.place(number).error(f"a word has no tag after a {mark}")
        elif parts:
            yield pair_up(file.place(number), [x[0] for x in parts], [x[-1] for x in parts])


def _mark(file: File) -> str | None:
    lines = [line.strip().split(" ") for line in file.data_sample]
    if any("\t" in line for line in file.data_sample) or all(len(words) < 2 for words in lines):
        return None
    words = [word for line in lines for word in line if word]
    return next((mark for mark in MARKS if all(mark in word[1:-1] for word in words)), None)
