"""Train a bidirectional language model on plain text."""

import math
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import add_encoding, add_push, fraction, given, number, positive, push, seed, whole


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", nargs="+", metavar="CORPUS", help="text, plain, gzip or xz; one sentence a line")
    add("--output", required=True, type=Path, metavar="DIR", help="for the model and checkpoints")
    start = parser.add_mutually_exclusive_group().add_argument
    start("--size", choices=["tiny", "small", "medium", "original"], help="default: tiny")
    start(
        "--from",
        dest="start_from",
        metavar="MODEL",
        help="a saved model to go on from, or 'bundled'",
    )
    add("--validation", metavar="FILE", help="held-out text (default: a sample of the corpus)")
    add("--pretokenized", action="store_true", default=None, help="split at white space alone")
    add("--epochs", type=positive, metavar="N", help="passes, whole or not (default: 1)")
    add("--max-minutes", type=positive, default=math.inf, metavar="N", help="then save and stop")
    add("--checkpoint-minutes", type=positive, default=10, metavar="N", help="default: 10")
    add("--resume", action="store_true", help="continue from the last checkpoint in DIR")
    add("--learning-rate", type=positive, metavar="RATE", help="peak rate (default: by size)")
    add(
        "--vocab-size",
        type=number(int, lambda n: n >= 4, "a whole number of at least 4"),
        metavar="N",
        help="words in a new softmax (default: by size)",
    )
    add("--batch-words", type=whole, metavar="N", help="per step and process (default: 2048)")
    add("--dropout", type=fraction, metavar="P", help="default: 0.1 for more than one pass, else 0")
    add("--seed", type=seed, metavar="N")
    add_encoding(parser)
    add_push(parser)


def run(arguments: Namespace) -> None:
    from accelerate import PartialState

    from elmo_hf.pretraining.recipe import Recipe
    from elmo_hf.pretraining.run import pretrain

    record = pretrain(
        arguments.corpus,
        arguments.output,
        given(arguments, Recipe),
        validation=arguments.validation,
        encoding=arguments.encoding,
        resume=arguments.resume,
        max_minutes=arguments.max_minutes,
        checkpoint_minutes=arguments.checkpoint_minutes,
    )
    processes = PartialState()
    processes.destroy_process_group()
    if processes.is_main_process:
        perplexity = record["held_out_perplexity"]
        print(f"Saved {arguments.output}: held-out perplexity {perplexity:.1f}")
        if not record["finished"]:
            print("Stopped early; add --resume to continue.", file=sys.stderr)
        push(arguments, arguments.output)
