"""Train a bidirectional language model on plain text."""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from ..pretraining.recipe import SIZES, Recipe


def configure(parser: ArgumentParser) -> None:
    positive = _number(float, lambda x: 0 < x < math.inf, "a number above 0")
    add = parser.add_argument
    add("corpus", nargs="+", metavar="CORPUS", help="text, plain, gzip or xz; one sentence a line")
    add("--output", required=True, type=Path, metavar="DIR", help="for the model and checkpoints")
    start = parser.add_mutually_exclusive_group().add_argument
    start("--size", choices=SIZES, help=f"shape of a new model (default: {Recipe.size})")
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
        type=_number(int, lambda n: n >= 4, "a whole number of at least 4"),
        metavar="N",
        help="words in a new softmax (default: by size)",
    )
    add(
        "--batch-words",
        type=_number(int, lambda n: n >= 1, "a whole number above 0"),
        metavar="N",
        help=f"per step and process (default: {Recipe.batch_words})",
    )
    add(
        "--dropout",
        type=_number(float, lambda x: 0 <= x < 1, "a number from 0 to below 1"),
        metavar="P",
        help="default: 0.1 for more than one pass, else 0",
    )
    add("--seed", type=_number(int, lambda n: 0 <= n < 2**32, "a 32-bit whole number"), metavar="N")


def run(arguments: Namespace) -> None:
    from accelerate import PartialState

    from ..pretraining.run import pretrain  # Trainer is slow to import

    given = {field.name: getattr(arguments, field.name) for field in fields(Recipe)}
    record = pretrain(
        arguments.corpus,
        arguments.output,
        {name: value for name, value in given.items() if value is not None},
        validation=arguments.validation,
        resume=arguments.resume,
        max_minutes=arguments.max_minutes,
        checkpoint_minutes=arguments.checkpoint_minutes,
    )
    processes = PartialState()
    if processes.is_main_process:
        perplexity = record["held_out_perplexity"]
        print(f"Saved {arguments.output}: held-out perplexity {perplexity:.1f}")
        if not record["finished"]:
            print("Stopped early; add --resume to continue.", file=sys.stderr)
    processes.destroy_process_group()


def _number(kind: type, allowed: Callable[[float], bool], wanted: str) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not allowed(value := kind(text)):
            raise ArgumentTypeError(f"{text} is not {wanted}")
        return value

    return number
