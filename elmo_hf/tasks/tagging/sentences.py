"""Every format of labelled words is read into these sentences."""

from collections.abc import Sequence
from typing import NamedTuple

from elmo_hf.io.records import Place
from elmo_hf.runtime.batching import MAX_SENTENCE_WORDS
from elmo_hf.tasks.interface import Raw


class LabelledWord(NamedTuple):
    place: Place
    word: str
    label: str | int  # as it was written


class Sentence(NamedTuple):
    words: list[LabelledWord]
    raw: Raw | None = None


def pair_up(
    place: Place, words: Sequence[str], labels: Sequence[str | int], raw: Raw | None = None
) -> Sentence:
    """Make a sentence from its words and their labels."""
    require_length(place, len(words))
    if len(words) != len(labels):
        advice = "; for one label a text, use --task classification" if len(labels) == 1 else ""
        raise place.error(f"{len(words)} words but {len(labels)} labels{advice}")
    pairs = zip(words, labels, strict=True)
    return Sentence([LabelledWord(place, word, label) for word, label in pairs], raw)


def require_length(place: Place, words: int) -> None:
    if words > MAX_SENTENCE_WORDS:
        raise place.error(f"a sentence of over {MAX_SENTENCE_WORDS:,} words begins")
