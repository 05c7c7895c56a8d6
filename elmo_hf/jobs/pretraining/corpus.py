"""The training text: its sentences at random access, and its vocabulary."""

import hashlib
import mmap
import os
import re
import tempfile
import textwrap
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from elmo_hf.io.documents import Text, read_documents
from elmo_hf.io.sources import Source
from elmo_hf.model.tokenization_elmo import UNKNOWN_WORD, ElmoTokenizer
from elmo_hf.model.word_pattern import UNSPACED
from elmo_hf_settings.reading import ReadOptions

SPECIAL_WORDS = ["<S>", "</S>", UNKNOWN_WORD]
PIECE_CHARACTERS = 2000  # a longer line trains as several sentences, which bounds memory
_WORD_BREAK = re.compile(f" |(?<=[{UNSPACED}])(?=[^ ])")


def read_texts(source: Source, reading: ReadOptions) -> Iterator[Text]:
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        raise ValueError(
            "a string in a list is a text, and all of these are the names of files: to read those "
            "files, give each as a pathlib.Path"
        )
    return (document.text for document in read_documents(source, reading))


def _names_a_file(item: object) -> bool:
    # Unlike `Path.is_file`, this takes a sentence that is too long for a name.
    return isinstance(item, str) and os.path.isfile(item)  # noqa: PTH113


def as_lines(sentences: Iterable[Text]) -> Iterator[str]:
    """Without the blank ones, with one space between words, and of a bounded length."""
    for sentence in sentences:
        line = " ".join((sentence if isinstance(sentence, str) else " ".join(sentence)).split())
        if len(line) > PIECE_CHARACTERS:
            yield from textwrap.wrap(line, PIECE_CHARACTERS, break_on_hyphens=False)
        elif line:
            yield line


class Corpus:
    """Sentences streamed once into a nameless file in `folder`, so that a shuffle can be global.

    `lengths` counts the runs of text between spaces, which is near enough to words; and with
    `splits_unspaced`, each character of a script like Chinese, or one batch could fill the memory.
    """

    def __init__(
        self, sentences: Iterable[str], folder: Path, splits_unspaced: bool = True
    ) -> None:
        self._offsets, lengths = array("q", [0]), array("i")
        with tempfile.TemporaryFile(dir=folder) as file:
            for sentence in sentences:
                self._offsets.append(self._offsets[-1] + file.write(f"{sentence}\n".encode()))
                if splits_unspaced and not sentence.isascii():
                    lengths.append(len(_WORD_BREAK.findall(sentence)) + 1)
                else:
                    lengths.append(sentence.count(" ") + 1)
            if not lengths:
                raise ValueError("the corpus holds no text")
            file.flush()
            self._text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.lengths = np.array(lengths)
        self.digest = hashlib.sha256(self._text).hexdigest()

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> str:
        return self._text[self._offsets[index] : self._offsets[index + 1] - 1].decode()


def build_vocabulary(
    sentences: Iterable[str], size: int, tokenizer: ElmoTokenizer | None
) -> list[str]:
    """The special words, then the commonest words by rank, which the sampled softmax relies on.

    Without a tokenizer, words are what lies between spaces.
    """
    counts = Counter(run for sentence in sentences for run in sentence.split())
    if tokenizer is not None:
        counts = _split_runs(counts, tokenizer)
    words = sorted(counts.keys() - SPECIAL_WORDS, key=lambda word: (-counts[word], word))
    return [*SPECIAL_WORDS, *words][:size]


def _split_runs(runs: Counter[str], tokenizer: ElmoTokenizer) -> Counter[str]:
    """Count words by splitting each distinct run once, many times faster than splitting it all."""
    splitter = tokenizer.backend_tokenizer.pre_tokenizer
    by_count: dict[int, list[str]] = defaultdict(list)
    for run, count in runs.items():
        by_count[count].append(run)
    words: Counter[str] = Counter()
    for count, equally_common in by_count.items():
        for group in _groups(equally_common, 50):
            for word, _ in splitter.pre_tokenize_str(" ".join(group)):
                words[word] += count
    return words


def _groups(items: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (items[start : start + size] for start in range(0, len(items), size))
