"""Measure what a tagger learns of products from few labels and a teacher that knows no products.

The labelled sentences are those of WNUT-17's training split that hold a product. The teacher labels
other sentences of that split, and the scores are those of the development split.
"""

import argparse
import tempfile
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

from elmo_hf import evaluate, finetune, read_labelled
from elmo_hf.tasks.tagging.teacher_labels import LabelMatch

TEACHER = "dslim/bert-base-NER"
RAW_SENTENCES = 600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of WNUT-17")
    data = parser.parse_args().data
    train = read_labelled(data / "train.conll")
    rows = list(zip(train.words, train.labels, strict=True))
    gold = [(words, labels) for words, labels in rows if "B-product" in labels]
    raw = [words for words, labels in rows if "B-product" not in labels][:RAW_SENTENCES]
    teaching = {"teacher": TEACHER, "unlabelled": raw}
    print(f"{len(gold)} labelled sentences, and {len(raw)} raw ones")
    believing_o = mock.patch.object(LabelMatch, "alternatives", frozenset())
    for name, options, context in [
        ("no teacher", {}, nullcontext()),
        ("teacher", teaching, nullcontext()),
        ("teacher, whose every O is believed", teaching, believing_o),
    ]:
        with tempfile.TemporaryDirectory() as folder, context:
            finetune(gold, gold[:5], folder, **options)  # too few to choose the epoch
            scores = evaluate(data / "dev.conll", folder)
        types = ", ".join(f"{x} {100 * y['f1']:.1f}" for x, y in scores["types"].items())
        print(f"{name}: F1 {100 * scores['f1']:.1f}; {types}", flush=True)


if __name__ == "__main__":
    main()
