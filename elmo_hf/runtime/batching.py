"""These functions run a model over a stream in efficient batches, and keep the input's order."""

import math
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain, islice
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from transformers import BatchEncoding

from elmo_hf.io.records import Place
from elmo_hf.model.characters import numbered
from elmo_hf.model.tokenization_elmo import ElmoTokenizer

from .devices import explaining_gpu_failures

MAX_SENTENCE_WORDS = 100_000
COUNTED_CHARACTERS = 20_000  # the words of a very long text are counted in pieces of this size
BATCH_WORDS = 5120  # in a batch, which may have as many positions of padding besides
BATCH_SENTENCES = 192  # more would make each step wider, and the products little faster
WINDOW_WORDS = 2**15  # so many are sorted by length together
WINDOW_DISTINCT = 10_000  # each holds a vector in memory; a window of English text has fewer

Sentence = str | Sequence[str]  # raw text, or its words
Item = TypeVar("Item")
Group = TypeVar("Group")
Result = TypeVar("Result")


class SentenceTooLongError(ValueError):
    def __init__(self, index: int, length: int | None = None) -> None:
        words = f"{length:,} words, " if length else ""
        self.cause = f"{words}over the limit of {MAX_SENTENCE_WORDS:,} words for one sentence"
        super().__init__(f"sentence {index}: {self.cause}")


@contextmanager
def naming(place: Place) -> Iterator[None]:
    """Add the file and line to the error about a text that is refused or too long."""
    try:
        yield
    except ValueError as error:
        raise place.error(getattr(error, "cause", str(error))) from None


def require_short(text: str, tokenizer: ElmoTokenizer, index: int) -> None:
    """Refuse a text that is far past the limit, without the time and memory of splitting it all."""
    if len(text) <= max(2 * MAX_SENTENCE_WORDS, COUNTED_CHARACTERS):  # cheap to count exactly
        return
    pieces = (text[at : at + COUNTED_CHARACTERS] for at in range(0, len(text), COUNTED_CHARACTERS))
    counts = accumulate(len(tokenizer.word_offsets(piece)) for piece in pieces)
    if any(count > 1.1 * MAX_SENTENCE_WORDS for count in counts):  # a cut may make a word two
        raise SentenceTooLongError(index)


def as_string(sentence: Sentence) -> str:
    return sentence if isinstance(sentence, str) else " ".join(sentence)


def split_words(sentences: Iterable[object], tokenizer: ElmoTokenizer) -> Iterator[list[str]]:
    for index, sentence in enumerate(sentences):
        yield words_of(sentence, tokenizer, index)


def words_at(place: Place, sentence: Sentence, tokenizer: ElmoTokenizer) -> list[str]:
    with naming(place):
        return words_of(sentence, tokenizer, place.number)


def words_of(sentence: object, tokenizer: ElmoTokenizer, index: int) -> list[str]:
    if isinstance(sentence, str):
        require_short(sentence, tokenizer, index)
        words = tokenizer.tokenize(sentence)
    else:
        given = list(sentence) if isinstance(sentence, Iterable) else [sentence]
        words = [word for word in given if isinstance(word, str)]
        if len(words) < len(given):
            raise TypeError(f"sentence {index} is neither text nor a list of words: {sentence!r}")
    if len(words) > MAX_SENTENCE_WORDS:
        raise SentenceTooLongError(index, len(words))
    return words


def encode(tokenizer: ElmoTokenizer, batch: list[list[str]], labels: bool = False) -> BatchEncoding:
    """Turn lists of words into tensors that are padded on the right."""
    return tokenizer(
        batch,
        is_split_into_words=True,
        padding=True,
        padding_side="right",
        return_tensors="pt",
        return_labels=labels,
    )


def spell(tokenizer: ElmoTokenizer, batch: Sequence[Sequence[str]]) -> dict[str, Tensor]:
    """Give a model's inputs, as `encode` does, but spell each distinct word only once."""
    row_of = numbered(list(dict.fromkeys(chain(*batch))))
    rows = np.full((len(batch), max(map(len, batch))), len(row_of))  # the last row is padding
    for index, words in enumerate(batch):
        rows[index, : len(words)] = [row_of[word] for word in words]
    tables = tokenizer.word_tables(list(row_of))
    return {name: torch.from_numpy(table[rows]) for name, table in tables.items()}


def map_batches(
    function: Callable[[list[Item]], Iterable[Result]],
    items: Iterable[Item],
    size: Callable[[Item], int],
) -> Iterator[Result]:
    """Apply `function`, which gives one result per item, to batches of a like `size` in words."""
    for window in chunks(items, size):
        results: dict[int, Result] = {}
        for batch in batches([size(item) for item in window]):
            with explaining_gpu_failures():
                found = function([window[index] for index in batch])
                results.update(zip(batch, found, strict=True))
        yield from (results.pop(index) for index in range(len(window)))


def map_groups(
    function: Callable[[Iterable[Item]], Iterable[Result]],
    groups: Iterable[Group],
    items_of: Callable[[Group], Sequence[Item]],
    size: Callable[[Item], int],
) -> Iterator[tuple[Group, list[Result]]]:
    """Apply `function` to the items of many groups at once, and yield each group with its results.

    A group may be a document, whose items are its sentences. It may have none.
    """

    def size_of_group(pair: tuple[Group, Sequence[Item]]) -> int:
        _, items = pair
        return sum(size(item) + 1 for item in items)

    for chunk in chunks(((group, items_of(group)) for group in groups), size_of_group):
        results = iter(function(item for _, items in chunk for item in items))
        for group, items in chunk:
            yield group, list(islice(results, len(items)))


def chunks(items: Iterable[Item], size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Cut a stream into lists of about `WINDOW_WORDS` words, so that memory stays bounded."""
    chunk, total = [], 0
    for item in items:
        chunk.append(item)
        total += size(item) + 1  # so that empty items fill a chunk too
        if total >= WINDOW_WORDS:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Yield the indices of sentences of similar length, a batch at a time."""
    waiting = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    while waiting:
        totals = list(accumulate(lengths[index] + 1 for index in waiting[:BATCH_SENTENCES]))
        rows_by_words = bisect(totals, BATCH_WORDS)
        rows_with_padding = 2 * BATCH_WORDS // totals[0]  # the first sentence is the longest
        rows = max(1, min(rows_by_words, rows_with_padding))
        batch, waiting = waiting[:rows], waiting[rows:]
        yield batch


def windows(sentences: Iterable[list[str]], at_most: float = math.inf) -> Iterator[list[list[str]]]:
    """Cut a stream into windows, each with a bounded number of words and of distinct words."""
    window, size, distinct = [], 0, set[str]()
    for words in sentences:
        window.append(words)
        size += len(words) + 1  # so that empty sentences fill a window too
        distinct.update(words)
        if size >= min(WINDOW_WORDS, at_most) or len(distinct) >= WINDOW_DISTINCT:
            yield window
            window, size, distinct = [], 0, set()
    yield window
