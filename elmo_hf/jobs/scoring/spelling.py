"""This module estimates how probable the spelling of an unknown word is.

A language model gives all unknown words together one probability, which is high. Each of them has
only its spelling's share of that, or a typing error would make a sentence more likely.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

CONTEXT = 3  # bytes
EDGE = b"\xff"  # marks both ends of a word, since no UTF-8 text has this byte
SYMBOLS = 256
WORDS = 20_000  # the rarest known ones, which unknown words are most like


class Spelling:
    """This model predicts each byte from the three before it, with Witten-Bell smoothing."""

    def __init__(self, vocabulary: Sequence[str], words: int | None = None) -> None:
        """Learn from the vocabulary's last words, and from no more than `words` of them."""
        self.words = vocabulary[-min(WORDS, words or WORDS) :]

    def log_prob(self, word: str) -> float:
        return sum(math.log(self._probability(before, byte)) for before, byte in _steps(word))

    def _probability(self, before: bytes, byte: int) -> float:
        probability = 1 / SYMBOLS
        for start in reversed(range(len(before) + 1)):  # from no context to the longest
            if counts := self._following.get(before[start:]):
                kinds = len(counts)
                probability = (counts[byte] + kinds * probability) / (counts.total() + kinds)
        return probability

    @cached_property
    def _following(self) -> dict[bytes, Counter[int]]:
        """Count the bytes that follow each context, of every length up to `CONTEXT`."""
        table: dict[bytes, Counter[int]] = defaultdict(Counter)
        steps = Counter(step for word in self.words for step in _steps(word))
        for (before, byte), count in steps.items():
            for start in range(len(before) + 1):
                table[before[start:]][byte] += count
        return dict(table)


def _steps(word: str) -> Iterator[tuple[bytes, int]]:
    """Pair each byte of a word, and then its end, with the bytes that come before it."""
    padded = EDGE * CONTEXT + word.encode(errors="replace") + EDGE
    return ((padded[at - CONTEXT : at], padded[at]) for at in range(CONTEXT, len(padded)))
