"""The raw text that the bundled tagger's teacher labels: mostly sentences that hold names."""

import random
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from train_teacher import other_sets, sentences_of

from elmo_hf.io.text import read_lines

# How much likelier a sentence is to be drawn. News and letters are nearest to what people tag.
SOURCE_WEIGHTS = {"current-events": 10, "wikinews": 6, "oanc": 3, "state-union": 2}
WITH_AN_ORGANISATION, WITH_A_NAME = 8, 3
CAPITALISED = re.compile(r"(?<= )[A-Z]\w+")  # and not the first word


def tweets(sets: Path) -> list[list[str]]:
    """The most casual text at hand. Those with handles would put them in the table of words."""
    files = sets / "btc" / "train.conll.xz", sets / "wnut17" / "train.conll"
    sentences = (words for path in files for words, _ in sentences_of(path))
    return [words for words in sentences if not any(word.startswith("@") for word in words)]


def corpus_sentences(corpus: Path, sets: Path, count: int) -> list[str]:
    """Drawn without replacement. A smaller count gives the first of the same sentences."""
    draw = random.Random(0).expovariate
    weighted = _weighted(corpus, _words_of_organisations(sets))
    return [line for _, line in sorted((draw(weight), line) for line, weight in weighted)[:count]]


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
    """Those that the training sets have in an organisation's name more often than not."""
    pairs = list(chain.from_iterable(zip(*x, strict=True) for x in other_sets(sets)))
    uses = Counter(word for word, _ in pairs)
    inside = Counter(word for word, label in pairs if label.endswith("ORG"))
    return {word for word, count in inside.items() if 2 * count > uses[word]}
