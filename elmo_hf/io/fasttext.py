"""fastText has a text on each line, with labels such as `__label__good` before or after it."""

from collections.abc import Iterator

from .files import File
from .records import Record

PREFIX = "__label__"


def is_fasttext(file: File) -> bool:
    lines = [text.split() for text in file.data_sample if text.count("\t") < 2]
    labelled = sum(_is_a_label(words[0]) or _is_a_label(words[-1]) for words in lines)
    return 2 * labelled > len(file.data_sample)


def fasttext_records(file: File) -> Iterator[Record]:
    for number, line in file.lines():
        if words := line.split():
            labels = [word.removeprefix(PREFIX) for word in words if _is_a_label(word)]
            text = " ".join(word for word in words if not _is_a_label(word)).removeprefix(", ")
            label = labels if len(labels) > 1 else "".join(labels)
            yield Record(file.place(number), {"text": text, "label": label})


def _is_a_label(word: str) -> bool:
    return word.startswith(PREFIX) and "," not in word
