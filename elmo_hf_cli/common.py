"""The arguments, the input and the last steps that several commands share."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .options import settings


def add_model(parser: ArgumentParser, tagger: bool = False) -> None:
    add, usual = parser.add_argument, " (default: %(default)s)"
    what = f"a {'tagger' if tagger else 'model'}'s folder, Hub name or published name"
    add("--model", default=settings.MODEL, metavar="M", help=what + usual)
    add("--device", default=settings.DEVICE, help="such as cuda, cuda:1 or mps" + usual)
    add("--precision", choices=settings.PRECISIONS, default=settings.PRECISION, help=usual)


def add_encoding(parser: ArgumentParser) -> None:
    def encoding(name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ArgumentTypeError(f"{name} is not a text encoding") from None
        return name

    parser.add_argument("--encoding", type=encoding, help="such as cp1252 (default: UTF-8)")


def add_input(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="one sentence a line; - for standard input")
    parser.add_argument("--pretokenized", action="store_true", help="split at white space alone")
    add_encoding(parser)


def add_columns(parser: ArgumentParser) -> None:
    add, how = parser.add_argument, "a number from 1, a heading or a JSON key (default: detected)"
    add("--word-column", metavar="C", help=how)
    add("--label-column", metavar="C", help=how)
    add("--allow-unknown-labels", action="store_true", help="such as the model cannot give")
    add_encoding(parser)


def add_push(parser: ArgumentParser) -> None:
    parser.add_argument("--push-to-hub", metavar="REPO", help="then upload it, as user/name")
    parser.add_argument("--private", action="store_true", help="if that repository is new")


def push(arguments: Namespace, folder: Path) -> None:
    from elmo_hf.sharing.hub import push_folder

    if arguments.push_to_hub:
        print(f"Pushed to {push_folder(folder, arguments.push_to_hub, arguments.private or None)}")


def columns(arguments: Namespace) -> dict[str, Any]:
    names = ["word_column", "label_column", "allow_unknown_labels", "encoding"]
    return {name: getattr(arguments, name) for name in names}


@contextmanager
def input_sentences(arguments: Namespace, progress: bool = True) -> Iterator[Iterator[Any]]:
    """The lines of INPUT, under a progress bar."""
    from tqdm import tqdm

    from elmo_hf.batching import SentenceTooLongError
    from elmo_hf.files.text import read_lines, source_name

    path, total = arguments.input, None
    # Reading a file twice gives the bar its end, and finds a bad byte before any work is done.
    if path != "-" and Path(path).is_file():
        total = sum(1 for _ in read_lines(path, arguments.encoding))
    interval, source = 0.2 if sys.stderr.isatty() else 30, read_lines(path, arguments.encoding)
    with tqdm(
        source, total=total, unit=" lines", mininterval=interval, disable=not progress
    ) as lines:
        try:
            yield (line.split() if arguments.pretokenized else line for line in lines)
        except SentenceTooLongError as error:
            place = f"{source_name(path)}, line {error.index + 1}"
            raise ValueError(f"{place}: {error.cause}") from None
