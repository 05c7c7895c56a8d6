"""This module reads the training text, and gives random access to its sentences."""

import hashlib
import math
import mmap
import os
import re
import tempfile
import textwrap
from array import array
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from elmo_hf.io.documents import Document, Text, read_documents
from elmo_hf.io.sources import Source
from elmo_hf.model.word_pattern import UNSPACED
from elmo_hf.runtime.batching import as_string
from elmo_hf_settings.reading import ReadOptions

HELD_OUT_SHARE, HELD_OUT_LIMIT = 0.01, 1000  # sentences, when there is no validation text
PIECE_CHARACTERS = 2000  # a longer line trains as several sentences, which bounds memory
_PROTEIN = re.compile(r"[A-Z*]{10,}")
_WORD_BREAK = re.compile(f" |(?<=[{UNSPACED}])(?=[^ ])")


def read_texts(source: Source, reading: ReadOptions) -> Iterator[Text]:
    return (document.text for document in read_corpus(source, reading))


def read_corpus(source: Source, reading: ReadOptions) -> Iterator[Document]:
    if isinstance(source, list | tuple) and source and all(map(_names_a_file, source)):
        raise ValueError(
            "a string in a list is a text, and all of these are the names of files: to read those "
            "files, give each as a pathlib.Path"
        )
    return _of_one_kind(read_documents(source, reading))


def _of_one_kind(documents: Iterable[Document]) -> Iterator[Document]:
    first = None
    for document in documents:
        first = first or document
        if document.is_protein != first.is_protein:
            files = f"{first.place.source} and {document.place.source}"
            raise ValueError(f"only one of {files} is FASTA: a corpus is all proteins or all text")
        yield document


def require_words(sample: Sequence[Text]) -> None:
    """Refuse to take whole proteins for words, unless the user has asked for that."""
    runs = [text for text in sample if isinstance(text, str) and _PROTEIN.fullmatch(text.strip())]
    if 2 * len(runs) > len(sample):
        raise ValueError(
            f"{runs[0]!r:.30} and most lines after it would be one word each: give --split "
            "characters if they are proteins, and else --split words"
        )


def _names_a_file(item: object) -> bool:
    # Unlike `Path.is_file`, this takes a sentence that is too long for a name.
    return isinstance(item, str) and os.path.isfile(item)  # noqa: PTH113


def as_lines(sentences: Iterable[Text], split: str | None = None) -> Iterator[str]:
    """Yield lines with one space between words. Skip blank sentences, and split very long ones."""
    for sentence in sentences:
        text = as_string(sentence)
        words = "".join(text.split()) if split == "characters" else text.split()
        line = " ".join(words)
        if len(line) > PIECE_CHARACTERS:
            yield from textwrap.wrap(line, PIECE_CHARACTERS, break_on_hyphens=False)
        elif line:
            yield line


class Corpus:
    """A corpus copies its sentences into a nameless file in `folder`, so that all can be shuffled.

    `lengths` counts the runs of text between spaces, which is near enough to words. With
    `splits_unspaced`, it counts each character of a script such as Chinese, since one batch could
    otherwise fill the memory.
    """

    def __init__(
        self, sentences: Iterable[str], folder: Path, splits_unspaced: bool = True
    ) -> None:
        self._offsets, lengths = array("q", [0]), array("i")
        with tempfile.TemporaryFile(dir=folder) as file:
            for sentence in sentences:
                size = file.write(f"{sentence}\n".encode())
                self._offsets.append(self._offsets[-1] + size)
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

    def sentences(self, indices: np.ndarray) -> Iterator[str]:
        return (self[index] for index in indices)


def hold_out(corpus: Corpus, validation: list[str] | None) -> tuple[np.ndarray, list[str]]:
    """Return the indices of the sentences to train on, and the sentences to measure on."""
    indices = np.arange(len(corpus))
    if validation is not None:
        return indices, validation
    if len(corpus) < 2:
        raise ValueError("the corpus needs at least two sentences, since one is held out")
    count = min(HELD_OUT_LIMIT, math.ceil(HELD_OUT_SHARE * len(corpus)))
    chosen = np.random.default_rng(0).choice(len(corpus), count, replace=False)
    return np.delete(indices, chosen), list(corpus.sentences(chosen))
