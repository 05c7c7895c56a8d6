"""Choose varied sentences for the bundled encoder's teacher, and none that it is scored on."""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from teaching_text import tweets

from elmo_hf import read, read_texts
from elmo_hf.io.text import read_lines

CORPUS_COUNTS = {
    "simplewiki": 40_000,
    "wikinews": 30_000,
    "oanc": 15_000,
    "wikipedia-core": 12_000,
    "wikipedia-general": 8_000,
    "current-events": 5_000,
    "state-union": 3_000,
}
QUESTIONS, TURNS = 45_000, 25_000
MAX_WORDS = 24  # a short sentence costs the teacher less, and says more of each word


def training_sentences(data: Path) -> list[str]:
    generator = random.Random(0)
    barred = set(map(_letters, _scored_sentences(data)))
    chosen: list[str] = []
    for sentences, count in _sources(data):
        short = dict.fromkeys(x for x in sentences if len(x.split()) <= MAX_WORDS)
        allowed = [x for x in short if _letters(x) not in barred]
        chosen += generator.sample(allowed, min(count or len(allowed), len(allowed)))
    return generator.sample(chosen, len(chosen))


def _sources(data: Path) -> Iterator[tuple[Iterable[str], int | None]]:
    """Yield each source's sentences, and how many to draw if not all."""
    for name, count in CORPUS_COUNTS.items():
        yield read_lines(data / f"corpus/train-{name}.txt.xz"), count
    yield read_lines(data / "dialogue/train.txt.xz"), TURNS
    questions = read(data / "questions/train-v1.1.json.gz", task="answering")
    yield (row["question"].strip() for row in questions), QUESTIONS
    # SNLI's premises are left out: they are captions from Flickr, as some of STS's sentences are.
    yield (pair[1] for pair in read_texts(data / "entailment/dev.tsv.xz").texts), None
    treebank = read_lines(data / "pos/train.conllu.xz")
    yield (x.removeprefix("# text = ") for x in treebank if x.startswith("# text = ")), None
    yield map(" ".join, tweets(data / "ner")), None


def _scored_sentences(data: Path) -> Iterator[str]:
    for path in [*data.glob("similarity/*.xz"), *data.glob("classes/*/*.xz")]:
        for texts in read_texts(path).texts:
            for text in [texts] if isinstance(texts, str) else texts:
                yield text
                yield from re.split(r"(?<=[.!?])\s+|<br />", text)


def _letters(sentence: str) -> str:
    return re.sub(r"\W+", "", sentence.casefold())
