"""Label texts or pairs, with the probability of each label."""

from argparse import ArgumentParser, Namespace
from itertools import tee

from .common import add_encoding, add_model, add_text_column


def configure(parser: ArgumentParser) -> None:
    what = "a text a line, or CSV, TSV or JSON lines (default: standard input)"
    parser.add_argument("input", nargs="?", default="-", metavar="INPUT", help=what)
    add_model(parser, "classifier", required=True)
    add_text_column(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines instead of a table")
    add_encoding(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import load_classifier
    from elmo_hf.classification.texts import read_unlabelled
    from elmo_hf.files.text import printable, to_json

    classifier = load_classifier(arguments.model, arguments.device, arguments.precision)
    reading = arguments.input, arguments.text_column, arguments.encoding, classifier.text_columns
    ahead, behind = tee(read_unlabelled(*reading))
    names = classifier.model.config.label_names
    for number, (result, texts) in enumerate(zip(classifier.classify(ahead), behind, strict=True)):
        shown = dict(zip(["text", "text_pair"], texts, strict=False))
        if arguments.json:
            print(to_json({**vars(result), **shown}))
            continue
        if not number:
            print(*map(printable, ["label", *(f"P({x})" for x in names), *shown]), sep="\t")
        figures = (f"{share:.4f}" for share in result.probabilities.values())
        print(*map(printable, [result.label, *figures, *texts]), sep="\t")
