"""Compare the default classifier with balanced regression on TF-IDF, for a class in 7% of texts.

The score is the rare class's F1. Each split is thinned alike, and neither side is tuned.
"""

import argparse
import random
import tempfile
from pathlib import Path

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

from elmo_hf import finetune, load_classifier, read_labelled, read_texts

RARE, USUAL, SHARE = "rare", "usual", 0.07

Rows = list[tuple[str, str]]  # text and class


def dislikes(data: Path, split: str) -> Rows:
    """Take negative reviews as the rare class, and positive ones as the usual class."""
    file = read_texts(data / f"sentiment/{split}.tsv")
    return [(text, RARE if label < "2" else USUAL) for text, label in file if label != "2"]


def organisations(data: Path, split: str) -> Rows:
    """Take the sentences that name an organisation as the rare class."""
    file = read_labelled(data / f"ner/uner-ewt/{split}.iob2")
    pairs = zip(file.words, file.labels, strict=True)
    return [(" ".join(words), RARE if "B-ORG" in labels else USUAL) for words, labels in pairs]


SETS = {"dislikes": dislikes, "organisations": organisations}


def thinned(rows: Rows) -> Rows:
    rare, usual = ([row for row in rows if row[1] == name] for name in (RARE, USUAL))
    draws = random.Random(0)
    kept = usual + draws.sample(rare, min(len(rare), round(len(usual) * SHARE / (1 - SHARE))))
    return draws.sample(kept, len(kept))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds sentiment and ner")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="to score")
    arguments = parser.parse_args()
    for name in arguments.sets:
        train, scored = (thinned(SETS[name](arguments.data, x)) for x in ("train", arguments.split))
        texts, gold = zip(*scored, strict=True)
        peer = make_pipeline(TfidfVectorizer(), LogisticRegression(class_weight="balanced"))
        found = {"TF-IDF": peer.fit(*zip(*train, strict=True)).predict(texts)}
        with tempfile.TemporaryDirectory() as folder:
            finetune(train, None, folder, task="classification")
            found["elmo-hf"] = [x.label for x in load_classifier(folder).classify(texts)]
        scores = (f"{x} {100 * f1_score(gold, y, pos_label=RARE):.1f}" for x, y in found.items())
        sizes = f"{len(train):,} texts, scored on {gold.count(RARE)} rare ones"
        print(f"{name} ({sizes}): {', '.join(scores)}", flush=True)


if __name__ == "__main__":
    main()
