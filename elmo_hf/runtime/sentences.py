"""This module cuts a text into passages, and a passage into sentences. No character is lost.

A passage is a line, or several that wrapping has parted. No sentence crosses its end.
"""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

import sentencex

from elmo_hf.model.tokenization_elmo import ElmoTokenizer, Offsets, valid_text

from .batching import MAX_SENTENCE_WORDS
from .wrapping import group_lines

MAX_WORDS = 1000  # in a sentence: text without punctuation is cut here
LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
_RARE_BREAK = re.compile(r"[\v\f\x85\u2028\u2029]")  # which no wrapper writes
_PARAGRAPH_MARK = re.compile(r"[\f\u2029]")
_AFTER_A_BRACKET = re.compile(r"[.!?][)\]]\s+(?=[A-Z])")  # an end that sentencex misses


def lines_of(text: str) -> Iterator[str]:
    """Yield the lines with their endings, as a file with that text would give them."""
    return io.StringIO(text, newline="")


def count_line_endings(text: str) -> int:
    return sum(line.endswith(("\r", "\n")) for line in lines_of(text))


def find_words(text: str, tokenizer: ElmoTokenizer, pretokenized: bool = False) -> list[Offsets]:
    if pretokenized:
        return [found.span() for found in re.finditer(r"\S+", text)]
    return tokenizer.word_offsets(text)


def joined(words: Sequence[str]) -> tuple[str, list[Offsets]]:
    """Join words with spaces, and say where each lies in that text."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return " ".join(words), [(start, end - 1) for start, end in pairwise(starts)]


def word_limit(tokenizer: ElmoTokenizer) -> int:
    """Return where a sentence is cut. A protein has no punctuation, and must stay whole."""
    return MAX_SENTENCE_WORDS if tokenizer.split == "characters" else MAX_WORDS


def split_sentences(
    text: str,
    words: Sequence[Offsets],
    language: str | None = None,
    wrapped: bool | None = None,
    limit: int = MAX_WORDS,
) -> list[list[Offsets]]:
    """Group words into sentences, by the rules of a language, which is English by default."""
    code = re.split("[-_]", (language or "en").lower())[0]  # de-AT is de
    return group_words(words, _sentence_starts(text, code, wrapped), limit)


def group_words(
    words: Sequence[Offsets], starts: Iterable[int], limit: int = MAX_WORDS
) -> list[list[Offsets]]:
    """Group words into sentences that begin at `starts`, which ascend from 0."""
    remaining = iter(starts)
    next_start: float = 0
    sentences: list[list[Offsets]] = []
    for start, end in words:
        if next_start <= start or len(sentences[-1]) >= limit:
            sentences.append([])
        while next_start <= start:
            next_start = next(remaining, math.inf)
        sentences[-1].append((start, end))
    return sentences


def passage_starts(text: str, wrapped: bool | None) -> list[int]:
    """List where the passages of a text begin. `wrapped` is as for `group_lines`."""
    if not LINE_BREAK.search(text):
        return [0]
    lengths = (sum(map(len, group)) for group in group_lines(lines_of(text), wrapped))
    other_breaks = (_PARAGRAPH_MARK if wrapped else _RARE_BREAK).finditer(text)
    ends = {*accumulate(lengths), *(found.end() for found in other_breaks)}
    return sorted({0} | (ends - {len(text)}))


def _sentence_starts(text: str, language: str, wrapped: bool | None) -> Iterator[int]:
    for start, end in pairwise([*passage_starts(text, wrapped), len(text)]):
        # Each character is replaced by one, so that the offsets hold.
        passage = re.sub(r"[^\S ]", " ", valid_text(text[start:end]))
        found = {x["start_index"] for x in sentencex.get_sentence_boundaries(language, passage)}
        found.update(bracket.end() for bracket in _AFTER_A_BRACKET.finditer(passage))
        yield from (start + offset for offset in sorted({0, *found}))
