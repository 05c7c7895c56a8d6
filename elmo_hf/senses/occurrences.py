"""Finding a word in a corpus, with its vector and that of its context."""

import re
from collections.abc import Iterable, Iterator
from itertools import tee
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..batching import naming_long_sentences, require_short, words_of
from ..embedding.embedder import Embedder
from ..files.text import read_lines, source_name
from ..tagging.sentences import split_sentences
from ..tokenization_elmo import ElmoTokenizer

LONG_WORD = 7  # characters, from which a word counts in full as context
REACH = 20  # words, at which it counts a third as much


class Sentence(NamedTuple):
    line: int  # from 1
    text: str
    words: list[str]
    offsets: list[tuple[int, int]]  # in `text`
    positions: list[int]  # of the word


def sentences_with(
    word: str, path: str | Path, tokenizer: ElmoTokenizer, pretokenized: bool, encoding: str | None
) -> Iterator[Sentence]:
    """In any case. A line may hold several sentences, unless it is `pretokenized`."""
    wanted = word.casefold()
    with naming_long_sentences(source_name(path)):
        for number, line in enumerate(read_lines(path, encoding), start=1):
            if wanted not in line.casefold():
                continue
            require_short(line, tokenizer, number)
            found = (
                [_between_spaces(line)]
                if pretokenized
                else split_sentences(line, tokenizer.word_offsets(line))
            )
            for at in found:
                words = words_of([line[start:end] for start, end in at], tokenizer, number)
                if positions := [i for i, x in enumerate(words) if x.casefold() == wanted]:
                    first, last = at[0][0], at[-1][1]
                    offsets = [(start - first, end - first) for start, end in at]
                    yield Sentence(number, line[first:last], words, offsets, positions)


def occurrences(
    embedder: Embedder, sentences: Iterable[Sentence], layers: str
) -> Iterator[tuple[dict[str, Any], np.ndarray, np.ndarray]]:
    """Each one's place, its vector and its context."""
    ahead, behind = tee(sentences)
    stacks = embedder.stream(words for sentence in ahead for words in _readings(sentence))
    for sentence in behind:
        found = [next(stacks).vectors for _ in _readings(sentence)]  # (layers, words, width) each
        vectors = embedder._reduce(layers, found[0])
        for position in sentence.positions:
            start, end = sentence.offsets[position]
            place = {"line": sentence.line, "sentence": sentence.text, "position": position}
            context = context_of(sentence.words, found[-1][-1], position)
            yield {**place, "start": start, "end": end}, vectors[..., position, :], context


def context_of(words: list[str], top: np.ndarray, position: int) -> np.ndarray:
    """The mean of the other words' top layer, (words, width), where long and near ones count most.

    A word's own vector is mostly its spelling and its syntax, and tells senses apart less well.
    """
    sizes = np.array([min(len(word), LONG_WORD) * word.isalpha() for word in words])
    weights = (sizes**2 + 0.01) * np.exp(-abs(np.arange(len(words)) - position) / REACH)
    weights[position] *= len(words) == 1
    return (weights @ top / weights.sum()).astype(np.float32)


def _readings(sentence: Sentence) -> list[list[str]]:
    """As it is; and with the word in lower case, so that a capital makes no sense of its own."""
    places = set(sentence.positions)
    lowered = [x.lower() if i in places else x for i, x in enumerate(sentence.words)]
    return [sentence.words] + [lowered] * (lowered != sentence.words)


def _between_spaces(line: str) -> list[tuple[int, int]]:
    return [found.span() for found in re.finditer(r"\S+", line)]
