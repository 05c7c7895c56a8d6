"""These are the recipes of the bundled models for parts of speech, roles, coreference and answers.

Each stage leaves its result in the work folder, so a stopped run goes on where it was.
"""

import gzip
import json
from collections.abc import Callable, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from elmo_hf import finetune
from elmo_hf.io.atomic import staged
from elmo_hf.io.sources import Source
from elmo_hf.io.text import read_lines

HELD_OUT_ARTICLES = 40  # one in so many, since SQuAD's development split serves as the test


class Recipe(NamedTuple):
    splits: Callable[[Path], tuple[Source, Source]]  # for training, and for choosing the epoch
    vectors: int  # the commonest so many words start from word2vec. More would not fit the wheel
    options: Mapping[str, object]


def files(*patterns: str) -> Callable[[Path], tuple[Source, Source]]:
    return lambda data: (
        [data / pattern.format("train") for pattern in patterns],
        [data / pattern.format("dev") for pattern in patterns],
    )


def squad(data: Path) -> tuple[Source, Source]:
    with gzip.open(data / "questions" / "train-v1.1.json.gz") as file:
        articles = json.load(file)["data"]
    train, dev = [], []
    for index, article in enumerate(articles):
        rows = train if index % HELD_OUT_ARTICLES else dev
        for paragraph in article["paragraphs"]:
            rows += [{**asked, "context": paragraph["context"]} for asked in paragraph["qas"]]
    return train, dev


RECIPES = {
    "pos": Recipe(
        files("pos/{}.conllu.xz"),
        vectors=15_000,
        options={"label_column": "upos", "head": "bilstm", "lstm_size": 64, "epochs": 10},
    ),
    "roles": Recipe(
        files("roles/{}.conll.xz"),
        vectors=20_000,
        options={"task": "roles", "dropout": 0.25, "epochs": 12},
    ),
    "resolver": Recipe(
        files("coreference/litbank/{}.conll.gz", "coreference/ontogum/{}.conll.gz"),
        vectors=20_000,
        options={"task": "coreference", "epochs": 15, "patience": 15},
    ),
    "answerer": Recipe(
        squad,
        vectors=55_000,
        options={"task": "answering", "epochs": 4, "cache_mb": 12_000},
    ),
}


def train(name: str, data: Path, work: Path, elmo: str = "mix") -> Path:
    """Train one model, and return its folder."""
    recipe, output = RECIPES[name], work / f"{name}-{elmo}"
    vectors = _commonest_vectors(recipe.vectors, data, work)
    options = {**recipe.options, "elmo": elmo, "word_vectors": vectors}
    finetune(*recipe.splits(data), output, resume=True, **options)
    return output


def _commonest_vectors(count: int, data: Path, work: Path) -> Path:
    every, commonest = work / "vectors.txt", work / f"vectors-{count}.txt"
    if not every.exists():
        from word_vectors import train_word_vectors  # which alone needs gensim

        train_word_vectors(sorted((data / "corpus").glob("train-*.xz")), every)
    lines = islice(read_lines(every), 1, 1 + count)  # after word2vec's header
    with staged(commonest) as partial:
        partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return commonest
