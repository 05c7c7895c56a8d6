"""Score a tagger or a classifier on a labelled file."""

from argparse import ArgumentParser, Namespace
from typing import Any

from .common import add_columns, add_model, columns, named


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("test", metavar="TEST", help="a labelled file, as for finetune")
    add_model(parser, "tagger's or classifier")
    parser.add_argument("--json", action="store_true", help="print JSON, with scores from 0 to 1")
    add_columns(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import evaluate
    from elmo_hf.files.text import to_json

    options = named(arguments, "device precision") | columns(arguments)
    scores = evaluate(arguments.test, arguments.model, **options)
    if arguments.json:
        print(to_json(scores))
        return
    rows = [*scores["types"].items(), *([] if "confusion" in scores else [("overall", scores)])]
    measures = "precision", "recall", "f1"
    figures = [
        [name, *(f"{100 * x[key]:.2f}" for key in measures), x["support"]] for name, x in rows
    ]
    _print_table([["", "precision", "recall", "F1", "support"], *figures])
    if table := scores.get("confusion"):
        print(
            f"\naccuracy {100 * scores['accuracy']:.2f}, macro F1 {100 * scores['macro_f1']:.2f}\n"
        )
        _print_table(
            [["true \\ predicted", *table], *([x, *row.values()] for x, row in table.items())]
        )


def _print_table(rows: list[list[Any]]) -> None:
    from elmo_hf.files.text import printable

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *row in cells:
        print(
            name.ljust(first),
            *(x.rjust(max(9, n)) for x, n in zip(row, widths, strict=True)),
            sep="  ",
        )
