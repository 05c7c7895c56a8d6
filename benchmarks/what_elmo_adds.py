"""Does ELMo help? Train the same head by `finetune`, with the bundled model and without any.

Entities have a benchmark of their own. Runs are kept in the work folder, and stopped ones resume.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

from environments import HERE
from workload import squad_rows

from elmo_hf import evaluate, finetune

QUESTIONS = 40_000  # of SQuAD's 87,599
# These are nearest to the paper's. A classifier's bag and sentence encoder would hide ELMo's part.
HEADS = {
    "classification": "attention",
    "answering": "bidaf",
    "roles": "bilstm",
    "coreference": "spans",
}


class Row(NamedTuple):
    task: str
    train: str
    dev: str | None  # None holds out a part of `train`
    test: str
    measure: str
    epochs: int
    goes_on_from: str | None = None  # the row whose model it trains further


def splits(pattern: str) -> list[str]:
    return [pattern.format(split) for split in ("train", "dev", "test")]


ROWS = {
    "phrases": Row("classification", *splits("phrases/{}.txt.gz"), "accuracy", 2),
    "phrases-then-sentences": Row(
        "classification", *splits("sentiment/{}.tsv"), "accuracy", 3, goes_on_from="phrases"
    ),
    # SNLI's training split is not at hand, and SQuAD's test split is not public.
    "entailment": Row(
        "classification", "entailment/dev.tsv.xz", None, "entailment/test.tsv.xz", "accuracy", 5
    ),
    "answering": Row(
        "answering", "questions/train-v1.1.json.gz", None, "questions/dev-v1.1.json.gz", "f1", 1
    ),
    "roles": Row("roles", *splits("roles/{}.conll.xz"), "f1", 4),
    "coreference": Row("coreference", *splits("coreference/litbank/{}.conll.gz"), "f1", 6),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--elmo", nargs="+", choices=["mix", "none"], default=["mix", "none"])
    parser.add_argument("--work", type=Path, default=HERE / ".work" / "what-elmo-adds")
    arguments = parser.parse_args()
    for name in arguments.rows:
        row = ROWS[name]
        train, dev, test = (x and arguments.data / x for x in (row.train, row.dev, row.test))
        if row.task == "answering":
            train = list(squad_rows(train))[:QUESTIONS]
        for elmo in arguments.elmo:
            folder = arguments.work / f"{name}-{elmo}"
            options = {"task": row.task, "epochs": row.epochs, "elmo": elmo, "resume": True}
            options["head"] = HEADS[row.task]
            if row.goes_on_from:
                options["model"] = arguments.work / f"{row.goes_on_from}-{elmo}"
            record = finetune(train, dev, folder, **options)
            scores = record[row.measure], evaluate(test, folder)[row.measure]
            figures = f"dev {100 * scores[0]:.1f}, test {100 * scores[1]:.1f}"
            print(f"{name}, {elmo}: {figures}", flush=True)


if __name__ == "__main__":
    main()
