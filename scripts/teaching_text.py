"""Choose the raw text for the bundled tagger's teacher, favouring sentences that hold names."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from train_teacher import other_sets, sentences_of

from elmo_hf.io.text import read_lines

# A weight makes a sentence likelier to be drawn. News and letters are nearest to what people tag.
SOURCE_WEIGHTS = {"current-events": 10, "wikinews": 6, "oanc": 3, "state-union": 2}
WITH_AN_ORGANISATION, WITH_A_NAME = 8, 3
CAPITALISED = re.compile(r"(?<= )[A-Z]\w+")  # after a space, so never a sentence's first word


def tweets(sets: Path) -> list[list[str]]:
    """Read the tweets that have no handle, which would enter the table of words."""
    files = sets / "btc" / "train.conll.xz", sets / "wnut17" / "train.conll"
    sentences = (words for path in files for words, _ in sentences_of(path))
    return [words for words in sentences if not any(word.startswith("@") for word in words)]


def corpus_sentences(corpus: Path, sets: Path, count: int) -> list[str]:
    """Draw sentences without replacement. A smaller count gives the first of the same ones."""
    generator = random.Random(0)
    weighted = _weighted(corpus, _words_of_organisations(sets))
    # Each line waits a random time, which is shorter for a greater weight, and the earliest win.
    waits = sorted((generator.expovariate(weight), line) for line, weight in weighted)
    return [line for _, line in waits[:count]]


def _weighted(corpus: Path, organisations: set[str]) -> Iterator[tuple[str, int]]:
    for path in sorted(corpus.glob("train-*.txt.xz")):
        weight = SOURCE_WEIGHTS.get(path.name.removeprefix("train-").removesuffix(".txt.xz"), 1)
        for line in read_lines(path):
            names = CAPITALISED.findall(line)
            if not organisations.isdisjoint(names):
                yield line, weight * WITH_AN_ORGANISATION
            else:
                yield line, weight * (WITH_A_NAME if names else 1)


def _words_of_organisations(sets: Path) -> set[str]:
    """Find the words that the training sets have in an organisation's name more often than not."""
    pairs = [pair for words, labels in other_sets(sets) for pair in zip(words, labels, strict=True)]
    uses = Counter(word for word, _ in pairs)
    inside = Counter(word for word, label in pairs if label.endswith("ORG"))
    return {word for word, count in inside.items() if 2 * count > uses[word]}
