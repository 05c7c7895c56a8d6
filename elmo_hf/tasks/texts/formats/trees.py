"""The Stanford Sentiment Treebank has a tree on each line, with a label on every phrase."""

import re
from collections.abc import Iterator

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes, Place

from .texts import LabelledText

_PART = re.compile(r"\((\S+) +|(\))|([^()]+)")  # a label, a closing bracket or a word


def recognise(file: File) -> bool:
    return bool(file.sample) and all(re.fullmatch(r"\(\d+ .*\)\s*", x) for x in file.sample)


def read(file: File, notes: Notes) -> Iterator[LabelledText]:
    notes.choose("text from the leaves of each tree, labels from its nodes")
    for number, line in file.lines():
        if line.strip():
            *phrases, (text, label) = _phrases(line, file.place(number))
            yield LabelledText(file.place(number), (text,), label, phrases=phrases)


def _phrases(tree: str, place: Place) -> list[tuple[str, str]]:
    """List each node's text and label. The root comes last."""
    words: list[str] = []
    open_nodes, phrases = [], []
    for label, closing, word in _PART.findall(tree):
        if label:
            open_nodes.append((label, len(words)))
        elif closing and open_nodes:
            label, start = open_nodes.pop()
            phrases.append((" ".join(words[start:]), label))
        elif word.strip():
            words.append(word.strip())
    if open_nodes or not phrases:
        raise place.error("the brackets of this tree do not match")
    return phrases
