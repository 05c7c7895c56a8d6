"""Train a tagger or a classifier on a labelled file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import add_columns, add_push, columns, push
from .options import add_options, given, settings

GROUPS = settings.Finetuning, settings.FinetuningRun


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("train", metavar="TRAIN", help="CoNLL, CoNLL-U, CSV, TSV, or JSON with words or spans")
    add("--dev", metavar="DEV", help="chooses the best epoch (default: a tenth of TRAIN)")
    add("--output", required=True, type=Path, metavar="DIR", help="for the model and checkpoints")
    add_options(parser, *GROUPS)
    add_columns(parser)
    add_push(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import finetune

    output, options = arguments.output, columns(arguments) | given(arguments, *GROUPS)
    record = finetune(arguments.train, arguments.dev, output, **options)
    if weights := record["layer_weights"]:
        listed = ", ".join(f"{weight:.3f}" for weight in weights)
        print(f"Layer weights: {listed}; gamma {record['gamma']:.3f}")
    key, name = ("f1", "F1") if "f1" in record else ("accuracy", "accuracy")
    epoch = record[f"{key}_by_epoch"].index(record[key]) + 1
    print(f"Saved {output}: dev {name} {100 * record[key]:.1f}, at epoch {epoch}")
    push(arguments, output)
