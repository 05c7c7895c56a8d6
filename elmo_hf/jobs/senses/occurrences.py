"""Find a word in a corpus, and compute its vector and its context's at each use."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import NamedTuple, TypedDict

import numpy as np

from elmo_hf.io.documents import read_documents
from elmo_hf.jobs.embedding.embedder import Embedder
from elmo_hf.jobs.embedding.layers import reduce_layers
from elmo_hf.model.tokenization_elmo import Offsets
from elmo_hf.runtime.batching import naming, words_of
from elmo_hf.runtime.sentences import find_words, joined, split_sentences
from elmo_hf_settings.reading import ReadOptions

LONG_WORD = 7  # characters, from which a word counts in full as context
REACH = 20  # words, at which it counts a third as much
EXCERPT_WORDS = 50  # on each side of a use: all that is kept of a longer sentence


class Match(NamedTuple):
    """A match is a sentence that has the word at least once."""

    line: int  # from 1
    text: str  # of its whole line
    words: list[str]
    offsets: list[Offsets]  # in `text`
    positions: list[int]  # of the word


class Excerpt(TypedDict):
    line: int
    sentence: str
    position: int  # of the word among those of `sentence`
    start: int  # in characters
    end: int


class Occurrence(NamedTuple):
    excerpt: Excerpt
    vector: np.ndarray
    context: np.ndarray


def sentences_with(
    word: str, path: str | Path, embedder: Embedder, reading: ReadOptions, language: str | None
) -> Iterator[Match]:
    """Yield each sentence of a corpus that has the word, in upper or lower case.

    A line may hold several sentences, unless it is pretokenized.
    """
    wanted, tokenizer = word.casefold(), embedder.tokenizer
    for document in read_documents(path, replace(reading, pretokenized=False)):
        place, given = document.place, document.text
        text = given if isinstance(given, str) else " ".join(given)
        if wanted not in text.casefold():
            continue
        with naming(place):
            if not isinstance(given, str):
                found = [joined(given)[1]]
            elif reading.pretokenized:
                found = [find_words(text, tokenizer, pretokenized=True)]
            else:
                found = split_sentences(text, tokenizer.word_offsets(text), language)
            sentences = [words_of([text[a:b] for a, b in at], tokenizer, 0) for at in found]
        for words, at in zip(sentences, found, strict=True):
            if positions := [i for i, x in enumerate(words) if x.casefold() == wanted]:
                yield Match(place.number, text, words, at, positions)


def occurrences(
    embedder: Embedder, sentences: Iterable[Match], layers: str
) -> Iterator[Occurrence]:
    to_embed, matches = tee(sentences)  # the stream reads ahead of its results
    stacks = embedder.stream(words for sentence in to_embed for words in _spellings(sentence))
    for sentence in matches:
        found = [next(stacks).vectors for _ in _spellings(sentence)]  # (layers, words, width) each
        as_written, lowered = found[0], found[-1]
        vectors, top = reduce_layers(embedder.model, layers, as_written), lowered[-1]
        for position in sentence.positions:
            near = _near(position, len(sentence.words))
            context = context_of(sentence.words[near], top[near], position - near.start)
            yield Occurrence(_excerpt(sentence, position, near), vectors[..., position, :], context)


def _near(position: int, length: int) -> slice:
    """Select the words around a use, so that a long line's cost does not grow with its square."""
    if length <= 2 * EXCERPT_WORDS:
        return slice(0, length)
    return slice(max(0, position - EXCERPT_WORDS), min(length, position + EXCERPT_WORDS + 1))


def _excerpt(sentence: Match, position: int, near: slice) -> Excerpt:
    first, last = sentence.offsets[near.start][0], sentence.offsets[near.stop - 1][1]
    start, end = sentence.offsets[position]
    return Excerpt(
        line=sentence.line,
        sentence=sentence.text[first:last],
        position=position - near.start,
        start=start - first,
        end=end - first,
    )


def context_of(words: list[str], top: np.ndarray, position: int) -> np.ndarray:
    """Average the other words' top layer, so that long words and near ones count most.

    A word's own vector is mostly its spelling and its syntax, and tells senses apart less well.
    """
    sizes = np.array([min(len(word), LONG_WORD) if word.isalpha() else 0 for word in words])
    weights = (sizes**2 + 0.01) * np.exp(-abs(np.arange(len(words)) - position) / REACH)
    if len(words) > 1:
        weights[position] = 0
    return (weights @ top / weights.sum()).astype(np.float32)


def _spellings(sentence: Match) -> list[list[str]]:
    """Return a sentence's words, and a copy with the word in lower case if that differs.

    Contexts come from the copy, so that 'Bank' and 'bank' are not split into separate senses.
    """
    positions = set(sentence.positions)
    lowered = [x.lower() if i in positions else x for i, x in enumerate(sentence.words)]
    return [sentence.words] if lowered == sentence.words else [sentence.words, lowered]
