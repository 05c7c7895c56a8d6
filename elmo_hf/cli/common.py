"""The arguments and the input that several commands share."""

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from ..batching import Sentence, SentenceTooLongError
from ..files.text import read_lines, source_name
from ..loading import BUNDLED_MODEL


def add_model(parser: ArgumentParser) -> None:
    description = "a saved folder or Hub repository (default: the bundled English model)"
    parser.add_argument("--model", default=BUNDLED_MODEL, metavar="M", help=description)


def add_input(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="one sentence a line; - for standard input")
    parser.add_argument("--pretokenized", action="store_true", help="split at white space alone")


@contextmanager
def input_sentences(arguments: Namespace, progress: bool = True) -> Iterator[Iterator[Sentence]]:
    """The lines of INPUT, under a progress bar."""
    path = arguments.input
    # Reading a file twice gives the bar its end, and finds a bad byte before any work is done.
    total = sum(1 for _ in read_lines(path)) if path != "-" and Path(path).is_file() else None
    interval = 0.2 if sys.stderr.isatty() else 30
    with tqdm(
        read_lines(path), total=total, unit=" lines", mininterval=interval, disable=not progress
    ) as lines:
        try:
            yield (line.split() if arguments.pretokenized else line for line in lines)
        except SentenceTooLongError as error:
            raise ValueError(
                f"{source_name(path)}, line {error.index + 1}: {error.cause}"
            ) from None


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)
