"""Does ELMo help? Train the same head by `finetune`, with the bundled model and without any.

Both twins start from the same word vectors. Runs are kept in the work folder, and resume there.
"""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

from environments import HERE

from elmo_hf import evaluate

sys.path.append(str(HERE.parent / "scripts"))
from task_recipes import RECIPES, Recipe, files, train

VECTORS = 55_000
# A classifier's usual bag of n-grams and its sentence encoder would hide ELMo's part.
CLASSIFIER = {"task": "classification", "head": "attention"}


class Row(NamedTuple):
    recipe: Recipe
    tests: list[str]
    measure: str = "f1"
    goes_on_from: str | None = None  # the row whose model it trains further


ROWS = {
    "answerer": Row(RECIPES["answerer"], ["questions/dev-v1.1.json.gz"]),
    "entailment": Row(  # SNLI's training split is not at hand
        Recipe(
            lambda data: (data / "entailment/dev.tsv.xz", None),
            VECTORS,
            {**CLASSIFIER, "epochs": 20},
        ),
        ["entailment/test.tsv.xz"],
        measure="accuracy",
    ),
    "roles": Row(RECIPES["roles"], ["roles/test.conll.xz"]),
    "resolver": Row(
        RECIPES["resolver"],
        ["coreference/litbank/test.conll.gz", "coreference/ontogum/test.conll.gz"],
    ),
    "entities": Row(
        Recipe(files("ner/uner-ewt/{}.iob2"), VECTORS, {"epochs": 20}), ["ner/uner-ewt/test.iob2"]
    ),
    "phrases": Row(Recipe(files("phrases/{}.txt.gz"), VECTORS, {**CLASSIFIER, "epochs": 4}), []),
    "sentiment": Row(
        Recipe(files("sentiment/{}.tsv"), 0, {**CLASSIFIER, "epochs": 5}),
        ["sentiment/test.tsv"],
        measure="accuracy",
        goes_on_from="phrases",
    ),
}


def measure(name: str, elmo: str, data: Path, work: Path) -> None:
    row, output = ROWS[name], work / f"{name}-{elmo}"
    start = {"model": work / f"{row.goes_on_from}-{elmo}"} if row.goes_on_from else {}
    record = train(row.recipe, data, output, elmo=elmo, **start)
    key = record["measure"]
    curve = " ".join(f"{100 * score:.1f}" for score in record[f"{key}_by_epoch"])
    print(f"{name}, {elmo}: development {key} by epoch: {curve}", flush=True)
    for test in row.tests:
        score = evaluate(data / test, output)[row.measure]
        print(f"{name}, {elmo}: {row.measure} {100 * score:.1f} on {test}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--elmo", nargs="+", choices=["mix", "none"], default=["mix", "none"])
    parser.add_argument("--work", type=Path, default=HERE / ".work" / "what-elmo-adds")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for name in arguments.rows:
        for elmo in arguments.elmo:
            measure(name, elmo, arguments.data, arguments.work)


if __name__ == "__main__":
    main()
