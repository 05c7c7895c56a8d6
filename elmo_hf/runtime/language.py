"""Detect the language of a model's training text. Its rules later split text into sentences."""

from collections.abc import Iterable
from itertools import islice

SAMPLE_TEXTS, SAMPLE_CHARACTERS = 500, 500  # the start of each of the first texts is read
MIN_CHARACTERS, MIN_DISTINCT_WORDS = 1000, 50  # less text does not tell its language


def detect_language(texts: Iterable[str]) -> str | None:
    """Return the texts' ISO 639 code, or None if they do not show a language."""
    sample = " ".join(text[:SAMPLE_CHARACTERS] for text in islice(texts, SAMPLE_TEXTS))
    if len(sample) < MIN_CHARACTERS or len(set(sample.split())) < MIN_DISTINCT_WORDS:
        return None
    import py3langid  # whose model takes a second to load

    language, _ = py3langid.classify(sample.encode(errors="ignore"))
    return None if language == "zxx" else language  # which stands for no language
