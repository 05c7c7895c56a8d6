"""Teach a classifier SST-2 without any label, and compare it with its teacher and with TF-IDF."""

import argparse
import random
import re
import time
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import pipeline

from elmo_hf import finetune, load_classifier, read_texts

TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
LONGEST_PHRASE, LONG_PHRASES = 6, 15_000  # longer ones overlap much, so only so many are drawn
REVIEW_SENTENCES = 8_000


def unlabelled_text(data: Path) -> list[str]:
    draws, trees = random.Random(0), read_texts(data / "phrases/train.txt.gz")
    phrases = list(dict.fromkeys(as_text(x) for tree in trees.phrases for x, _ in tree))
    short = [x for x in phrases if len(x.split()) <= LONGEST_PHRASE]
    long = [x for x in phrases if len(x.split()) > LONGEST_PHRASE]
    reviews = read_texts(data / "classes/reviews/train.csv.xz").texts
    sentences = [x for text in reviews for x in re.split(r"(?<=[.!?])\s+|<br />", text) if x]
    texts = [
        *map(as_text, trees.texts),
        *draws.sample(short, len(short) // 2),
        *draws.sample(long, LONG_PHRASES),
        *draws.sample(sentences, REVIEW_SENTENCES),
    ]
    return list(dict.fromkeys(texts))


def as_text(words: object) -> str:
    return " ".join(words) if isinstance(words, list) else str(words)


def measure(name: str, classify: Callable[[list[str]], list[str]], rows: list) -> None:
    texts, gold = map(list, zip(*rows, strict=True))
    classify(texts[:32])
    began = time.perf_counter()
    found = classify(texts)
    speed = len(texts) / (time.perf_counter() - began)
    accuracy = 100 * sum(x == y for x, y in zip(gold, found, strict=True)) / len(gold)
    print(f"{name}: {accuracy:.1f}% of {len(gold)}, {speed:.0f} texts a second", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds phrases and classes")
    parser.add_argument("work", type=Path, help="a folder for the run, which goes on if it stops")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    student, texts = arguments.work / "student", unlabelled_text(arguments.data)
    print(f"{len(texts):,} texts, {sum(len(x.split()) for x in texts):,} words", flush=True)
    options = {"teacher": TEACHER, "unlabelled": texts, "epochs": 2, "resume": True}
    finetune(None, None, student, task="classification", **options)

    dev = read_texts(arguments.data / "sentiment/dev.tsv")
    rows = [
        (text, "NEGATIVE" if label < "2" else "POSITIVE") for text, label in dev if label != "2"
    ]
    rows.sort(key=lambda row: len(row[0]))  # so that the teacher's batches have little padding
    teacher = pipeline("text-classification", TEACHER, device="cpu", batch_size=32)
    measure("teacher", lambda texts: [x["label"] for x in teacher(texts)], rows)
    for precision in "fp32", "int8":
        classify = load_classifier(student, "cpu", precision).classify
        measure(precision, lambda texts, f=classify: [x.label for x in f(texts)], rows)


if __name__ == "__main__":
    main()
