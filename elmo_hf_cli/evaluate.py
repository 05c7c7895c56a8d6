"""Print a tagger's precision, recall and F1 on a labelled file."""

import json
from argparse import ArgumentParser, Namespace

from .common import add_columns, add_model, columns


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("test", metavar="TEST", help="a labelled file, as for finetune")
    add_model(parser, tagger=True)
    parser.add_argument("--json", action="store_true", help="print JSON, with scores from 0 to 1")
    add_columns(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import evaluate
    from elmo_hf.files.text import printable

    running = {"device": arguments.device, "precision": arguments.precision}
    scores = evaluate(arguments.test, arguments.model, **running, **columns(arguments))
    if arguments.json:
        print(json.dumps(scores, ensure_ascii=False))
        return
    rows = [(printable(name), row) for name, row in [*scores["types"].items(), ("overall", scores)]]
    width = max(len(name) for name, _ in rows)
    print(f"{'':{width}}{'precision':>11}{'recall':>11}{'F1':>11}{'support':>11}")
    for name, row in rows:
        figures = "".join(f"{100 * row[key]:11.2f}" for key in ("precision", "recall", "f1"))
        print(f"{name:{width}}{figures}{row['support']:11}")
