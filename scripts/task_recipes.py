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
from elmo_hf.training.checkpoints import RunRecord

HELD_OUT_ARTICLES = 40  # one in so many, since SQuAD's development split serves as the test


class Student(NamedTuple):
    """A trained model goes on with a teacher's labels and the true ones, then the true alone."""

    with_teacher: Mapping[str, object]
    at_last: Mapping[str, object]


class Recipe(NamedTuple):
    splits: Callable[[Path], tuple[Source, Source | None]]  # to train on, and to choose the epoch
    vectors: int  # the commonest so many words start from word2vec. More would not fit the wheel
    options: Mapping[str, object]
    student: Student | None = None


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
        student=Student(
            {"epochs": 3, "learning_rate": 3e-3, "dropout": 0.1, "cache_mb": 8_000},
            {"epochs": 3, "learning_rate": 5e-4, "dropout": 0.2},
        ),
    ),
    "resolver": Recipe(
        files("coreference/litbank/{}.conll.gz", "coreference/ontogum/{}.conll.gz"),
        vectors=20_000,
        options={"task": "coreference", "epochs": 15, "patience": 15},
        student=Student(
            {"epochs": 4, "learning_rate": 2e-3, "cache_mb": 8_000},
            {"epochs": 3, "learning_rate": 4e-4},
        ),
    ),
    "answerer": Recipe(
        squad,
        vectors=55_000,
        options={"task": "answering", "epochs": 4, "cache_mb": 12_000},
    ),
}


def train(recipe: Recipe, data: Path, output: Path, **options: object) -> RunRecord:
    """Train one model on true labels alone. The word vectors are kept beside its folder."""
    if recipe.vectors:
        options["word_vectors"] = _commonest_vectors(recipe.vectors, data, output.parent)
    return finetune(*recipe.splits(data), output, resume=True, **recipe.options, **options)


def train_with_any_teacher(name: str, data: Path, work: Path) -> Path:
    """Train a bundled model, then go on with any teacher's labels. Return the last folder."""
    recipe, trained = RECIPES[name], work / f"{name}-mix"
    train(recipe, data, trained)
    labels = work / f"{name}-teacher" / "labels.jsonl"
    if recipe.student is None or not labels.exists():
        return trained

    gold, dev = recipe.splits(data)
    taught, last = work / f"{name}-taught", work / f"{name}-student"
    shared = {"task": recipe.options["task"], "resume": True}
    finetune([labels, *gold], dev, taught, model=trained, **shared, **recipe.student.with_teacher)
    finetune(gold, dev, last, model=taught, **shared, **recipe.student.at_last)
    return last


def _commonest_vectors(count: int, data: Path, work: Path) -> Path:
    every, commonest = work / "vectors.txt", work / f"vectors-{count}.txt"
    if not every.exists():
        from word_vectors import train_word_vectors  # which alone needs gensim

        train_word_vectors(sorted((data / "corpus").glob("train-*.xz")), every)
    lines = islice(read_lines(every), 1, 1 + count)  # after word2vec's header
    with staged(commonest) as partial:
        partial.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return commonest
