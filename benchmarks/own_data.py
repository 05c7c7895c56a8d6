"""Is a bundled model a good start for a few examples? Train on them from it, and from a new head.

The examples are drawn from data that the bundled model was not trained on, and `finetune` has
every default.
"""

import argparse
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from workload import squad_rows

from elmo_hf import evaluate, finetune, read
from elmo_hf.io.sources import Source

SENTENCES, DOCUMENTS, QUESTIONS, SCORED_QUESTIONS = 200, 3, 300, 1000
NEW_GENRES = ["essay", "letter", "podcast", "speech"]  # of GUM, which the resolver has not seen

Example = TypeVar("Example")


class Row(NamedTuple):
    bundled: str
    task: str
    train: Source
    test: Source
    genre: str = ""


def draw(examples: list[Example], count: int) -> list[Example]:
    return random.Random(0).sample(examples, count)


def rows(data: Path) -> Iterator[Row]:
    sentences = read(data / "roles" / "dev.conll.xz", task="roles").records
    yield Row("roles", "roles", draw(sentences, SENTENCES), data / "roles" / "test.conll.xz")

    ontogum = data / "coreference" / "ontogum"
    documents = read(ontogum / "dev.conll.gz", task="coreference").records
    yield Row("resolver", "coreference", draw(documents, DOCUMENTS), ontogum / "test.conll.gz")

    questions = list(squad_rows(data / "questions" / "dev-v1.1.json.gz"))
    half = len(questions) // 2  # the questions of a passage stand together
    train, test = draw(questions[:half], QUESTIONS), draw(questions[half:], SCORED_QUESTIONS)
    yield Row("answerer", "answering", train, test)


def rows_of_new_genres(gum: Path) -> Iterator[Row]:
    """Train on a few documents of a genre's training split, and score its other documents."""
    _, _, listed = (gum / "splits.md").read_text(encoding="utf-8").partition("## train")
    for genre in NEW_GENRES:
        files = sorted(gum.glob(f"coref/ontogum/conll/GUM_{genre}_*.conll"))
        train = draw([file for file in files if file.stem in listed.split()], DOCUMENTS)
        test = [file for file in files if file not in train]
        yield Row("resolver", "coreference", train, test, genre)


def trained_score(row: Row, start: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        finetune(row.train, None, folder, task=row.task, model=start)
        return evaluate(row.test, folder)["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of all the data sets")
    parser.add_argument("--only", nargs="+", choices=["roles", "resolver", "answerer"])
    parser.add_argument("--gum", type=Path, help="a clone of amir-zeldes/gum, for more genres")
    arguments = parser.parse_args()
    more = rows_of_new_genres(arguments.gum) if arguments.gum else []
    print("| Model | As it is | Going on from it | A new head |\n|---|---|---|---|")
    for row in [*rows(arguments.data), *more]:
        if arguments.only and row.bundled not in arguments.only:
            continue
        as_it_is = evaluate(row.test, row.bundled)["f1"]
        scores = [as_it_is, trained_score(row, row.bundled), trained_score(row, "bundled")]
        print(f"| `{row.bundled}` {row.genre} |", *(f"{100 * x:.1f} |" for x in scores), flush=True)


if __name__ == "__main__":
    main()
