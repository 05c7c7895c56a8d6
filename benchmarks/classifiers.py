"""Compare the default classifier with logistic regression on TF-IDF and on MiniLM's vectors.

The score is macro F1. Every side gets the same texts, and none is tuned for a set.
"""

import argparse
import random
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import torch
from environments import HERE
from sentence_transformers import SentenceTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

from elmo_hf import finetune, load_classifier, read_labelled, read_texts

RARE, USUAL, SHARE = "rare", "usual", 0.07
SCORED = 1000  # texts at most

Rows = list[tuple[str, str]]  # text and class
Classify = Callable[[Sequence[str]], Sequence[str]]


def table(pattern: str, data: Path, split: str) -> Rows:
    return list(read_texts(data / pattern.format(split)))


def dislikes(data: Path, split: str) -> Rows:
    """Take negative reviews as the rare class, and positive ones as the usual class."""
    rows = table("sentiment/{}.tsv", data, split)
    return thinned([(text, RARE if label < "2" else USUAL) for text, label in rows if label != "2"])


def organisations(data: Path, split: str) -> Rows:
    """Take the sentences that name an organisation as the rare class."""
    file = read_labelled(data / f"ner/uner-ewt/{split}.iob2")
    pairs = zip(file.words, file.labels, strict=True)
    return thinned([(" ".join(x), RARE if "B-ORG" in labels else USUAL) for x, labels in pairs])


def thinned(rows: Rows) -> Rows:
    rare, usual = ([row for row in rows if row[1] == name] for name in (RARE, USUAL))
    return usual + sample(rare, round(len(usual) * SHARE / (1 - SHARE)))


def sample(rows: Rows, count: int, seed: int = 0) -> Rows:
    return random.Random(seed).sample(rows, min(count, len(rows)))


def ten_of_each(rows: Rows, seed: int = 0) -> Rows:
    classes = defaultdict(list)
    for row in rows:
        classes[row[1]].append(row)
    return [row for members in classes.values() for row in sample(members, 10, seed)]


SETS = {
    "intents": partial(table, "classes/intents/{}.csv.xz"),
    "citations": partial(table, "classes/citations/{}.csv.xz"),
    "reviews": partial(table, "classes/reviews/{}.csv.xz"),
    "SST-5": partial(table, "sentiment/{}.tsv"),
    "dislikes": dislikes,
    "organisations": organisations,
}
SIZES = {"10": ten_of_each, "1000": partial(sample, count=1000)}


def regression(features: object, rows: Rows) -> Classify:
    model = LogisticRegression(C=10, class_weight="balanced", max_iter=300)
    return make_pipeline(features, model).fit(*map(list, zip(*rows, strict=True))).predict


def tf_idf(rows: Rows) -> Classify:
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return regression(make_union(words, characters), rows)


@cache
def transformer() -> SentenceTransformer:
    return SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")


def minilm(rows: Rows) -> Classify:
    return regression(FunctionTransformer(lambda texts: transformer().encode(texts)), rows)


def ours(rows: Rows) -> Classify:
    """A finished model is kept, so that scoring another split does not train it again."""
    folder = HERE / ".work" / "classifiers" / f"{zlib.crc32(repr(rows).encode()):x}"
    finetune(rows, None, folder, task="classification", device="cpu", resume=True)
    classifier = load_classifier(folder, "cpu")
    return lambda texts: [x.label for x in classifier.classify(texts)]


SIDES = {"TF-IDF": tf_idf, "MiniLM": minilm, "elmo-hf": ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds classes, sentiment and ner")
    for name, choices in {"sets": SETS, "sizes": SIZES, "sides": SIDES}.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="to score")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name in arguments.sets:
        train, scored = (SETS[name](arguments.data, x) for x in ("train", arguments.split))
        texts, gold = map(list, zip(*sample(scored, SCORED), strict=True))
        for size in arguments.sizes:
            for side in arguments.sides:
                classify = SIDES[side](SIZES[size](train))
                began = time.process_time()
                score = 100 * f1_score(gold, classify(texts), average="macro")
                speed = len(texts) / (time.process_time() - began)
                print(f"{name}, {size}, {side}: {score:.1f}, {speed:,.0f} texts/s", flush=True)


if __name__ == "__main__":
    main()
