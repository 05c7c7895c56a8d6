"""Cutting a document into passages, and a passage into sentences. No character is lost."""

import re
from collections.abc import Iterable, Iterator, Sequence

Offsets = tuple[int, int]

WRAPPED_LINE = 50  # characters; a shorter line was ended on purpose, as a heading or an item is
MAX_PASSAGE = 100_000  # characters, past which a line with a stop ends one; past twice that, any
MAX_WORDS = 1000  # in a sentence: text without punctuation is cut here
_STOP = re.compile(r"[.!?…।؟]|\.{2,}")
_UNSPACED_STOPS = set("。！？")
_CLOSING = {*"\"'”’»)]}」』", "''"}
_BLANK_LINE = re.compile(r"\n\s*\n|\r\s*\r|[\f\u2029]")


def passages(lines: Iterable[str], wrapped: bool = False) -> Iterator[str]:
    """Join lines, given with their endings, that a sentence may run across: any, if `wrapped`."""
    waiting: list[str] = []
    size = 0
    for line in lines:
        goes_on = wrapped or line.lstrip()[:1].islower()
        last = waiting[-1].strip() if waiting else "-" * WRAPPED_LINE
        is_full = size > (MAX_PASSAGE if last.endswith((".", "!", "?")) else 2 * MAX_PASSAGE)
        if not last or (len(last) < WRAPPED_LINE and not goes_on) or is_full:
            yield "".join(waiting)
            waiting, size = [], 0
        waiting.append(line)
        size += len(line)
    if waiting:
        yield "".join(waiting)


def split_sentences(text: str, words: Sequence[Offsets]) -> list[list[Offsets]]:
    """Group words into sentences. The tokenizer has kept the periods of abbreviations in them."""
    sentences: list[list[Offsets]] = []
    stop, previous_end = "", 0
    for start, end in words:
        word, gap = text[start:end], text[previous_end:start]
        trails = not gap and (word in _CLOSING or word in _UNSPACED_STOPS)
        begins = stop and not trails and (gap or stop in _UNSPACED_STOPS) and not word[0].islower()
        is_stop = word in _UNSPACED_STOPS or _STOP.fullmatch(word)
        if (
            not sentences
            or (begins and not is_stop)
            or _BLANK_LINE.search(gap)
            or len(sentences[-1]) >= MAX_WORDS
        ):
            sentences.append([])
        sentences[-1].append((start, end))
        stop, previous_end = word if is_stop else stop if trails else "", end
    return sentences
