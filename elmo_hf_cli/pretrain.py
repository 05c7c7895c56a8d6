"""Train a bidirectional language model on plain text."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from elmo_hf_settings.pretraining import RECIPE_OPTIONS, RUN_OPTIONS
from elmo_hf_settings.reading import FILE_OPTIONS

from .common import add_push, end_process_group, push
from .options import add_options, keywords

OPTIONS = RECIPE_OPTIONS + RUN_OPTIONS + FILE_OPTIONS


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    corpus = "train on these files, plain or compressed, with a sentence a line, or FASTA"
    add("corpus", nargs="+", type=Path, metavar="CORPUS", help=corpus)
    output = "save the model and its checkpoints in this folder"
    add("--output", required=True, type=Path, metavar="DIR", help=output)
    validation = "measure perplexity on this text (default: a held-out sample of the corpus)"
    add("--validation", metavar="FILE", help=validation)
    add_options(parser, *OPTIONS)
    add_push(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import pretrain

    record = pretrain(
        arguments.corpus,
        arguments.output,
        validation=arguments.validation,
        **keywords(arguments, *OPTIONS),
    )
    if end_process_group():
        before, after = record["starting_perplexity"], record["held_out_perplexity"]
        change = f" after training, and {before:.1f} before" if before else ""
        unknown = f"; {record['unknown_share']:.1%} of the held-out words are unknown"
        print(f"Saved {arguments.output}: held-out perplexity {after:.1f}{change}{unknown}")
        if not record["finished"]:
            print("Stopped early; add --resume to continue.", file=sys.stderr)
        push(arguments, arguments.output)
