"""An answer's text or offset is often a little wrong. These functions find it in its passage."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from elmo_hf.io.records import Notes
from elmo_hf.model.word_pattern import UNSPACED

from .formats.questions import GivenAnswer

MOVED = "answers moved to the occurrence nearest their offset"
UNPLACED = "answers without an offset, placed by their text"
RESPACED = "answers whose spaces were mended"
RECASED = "answers whose letter case was mended"
_INSIDE_A_WORD = re.compile(rf"(?<=[^\W{UNSPACED}])(?=[^\W{UNSPACED}])")


class Quote(NamedTuple):
    """A quote is an answer exactly as its passage has it."""

    text: str
    start: int  # in characters


def locate(answer: GivenAnswer, passage: str, notes: Notes) -> Quote | None:
    """Find the occurrence that is meant, and count what had to be mended."""
    text = answer.text.strip()
    start = answer.start
    if start is not None:
        leading = len(answer.text) - len(answer.text.lstrip())
        for at in (start + leading, start):
            if passage.startswith(text, at):
                notes.count(RESPACED, text != answer.text)
                return Quote(text, at)

    quote = _best_occurrence(text, start, passage)
    if quote is not None:
        notes.count(UNPLACED if start is None else MOVED, quote.start != start)
        is_recased = "".join(quote.text.split()) != "".join(text.split())
        notes.count(RECASED if is_recased else RESPACED, quote.text != answer.text)
    return quote


def _best_occurrence(text: str, start: int | None, passage: str) -> Quote | None:
    """Prefer whole words, then the same letter case, then the nearest or the first occurrence."""
    any_spaces = r"\s*".join(map(re.escape, "".join(text.split())))
    same_case = list(_occurrences(any_spaces, passage))
    candidates = [quote for quote in same_case if _is_whole_words(quote, passage)]
    if not candidates:
        any_case = _occurrences(f"(?i:{any_spaces})", passage)
        candidates = [quote for quote in any_case if _is_whole_words(quote, passage)] or same_case
    if start is None:
        return min(candidates, key=lambda quote: (quote.text != text, quote.start), default=None)
    return min(candidates, key=lambda quote: abs(quote.start - start), default=None)


def _occurrences(pattern: str, passage: str) -> Iterator[Quote]:
    return (Quote(found[1], found.start()) for found in re.finditer(f"(?=({pattern}))", passage))


def _is_whole_words(quote: Quote, passage: str) -> bool:
    edges = quote.start, quote.start + len(quote.text)
    return not any(_INSIDE_A_WORD.match(passage, edge) for edge in edges)
