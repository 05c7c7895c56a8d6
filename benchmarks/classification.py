"""Does ELMo help a classifier? Test accuracy of `finetune --task classification`, by default.

SNLI's development split is its training data here, and a tenth of that chooses the epoch.
"""

import argparse
from pathlib import Path

from environments import HERE

from elmo_hf import evaluate, finetune

SETS = {
    "sentiment": ("sentiment/train.tsv", "sentiment/dev.tsv", "sentiment/test.tsv"),
    "entailment": ("entailment/dev.tsv.xz", None, "entailment/test.tsv.xz"),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds sentiment and entailment")
parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
parser.add_argument("--work", type=Path, default=HERE / ".work" / "classification")
arguments = parser.parse_args()
for name in arguments.sets:
    train, dev, test = (path and arguments.data / path for path in SETS[name])
    for elmo in "mix", "none":
        folder = arguments.work / f"{name}-{elmo}"
        record = finetune(train, dev, folder, task="classification", elmo=elmo, resume=True)
        scores = record["accuracy"], evaluate(test, folder)["accuracy"]
        print(f"{name}, {elmo}: dev {100 * scores[0]:.1f}, test {100 * scores[1]:.1f}", flush=True)
