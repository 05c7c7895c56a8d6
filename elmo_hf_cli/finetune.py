"""Train a tagger on a labelled file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import add_columns, add_push, columns, push
from .options import add_options, given, settings

GROUPS = settings.Finetuning, settings.FinetuningRun


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("train", metavar="TRAIN", help="CoNLL, Universal NER, CoNLL-U, CSV or JSON lines")
    add("--dev", required=True, metavar="DEV", help="labelled text that chooses the best epoch")
    add("--output", required=True, type=Path, metavar="DIR", help="for the tagger and checkpoints")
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
    epoch = record["f1_by_epoch"].index(record["f1"]) + 1
    print(f"Saved {output}: dev F1 {100 * record['f1']:.1f}, at epoch {epoch}")
    push(arguments, output)
