"""The arguments, the input and the last steps that several commands share."""

import math
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def number(kind: type, allowed: Callable[[float], bool], wanted: str) -> Callable[[str], float]:
    def number(text: str) -> float:  # argparse shows this name
        if not allowed(value := kind(text)):
            raise ArgumentTypeError(f"{text} is not {wanted}")
        return value

    return number


positive = number(float, lambda x: 0 < x < math.inf, "a number above 0")
fraction = number(float, lambda x: 0 <= x < 1, "a number from 0 to below 1")
whole = number(int, lambda n: n >= 1, "a whole number above 0")
seed = number(int, lambda n: 0 <= n < 2**32, "a 32-bit whole number")


def add_model(parser: ArgumentParser, tagger: bool = False) -> None:
    add, kind = parser.add_argument, "tagger" if tagger else "model"
    what = f"a saved folder or Hub repository (default: the bundled {kind})"
    add("--model", default="bundled", metavar="M", help=what)
    add("--device", default="cpu", help="such as cuda, cuda:1 or mps (default: cpu)")
    precisions = ["fp32", "int8", "fp16", "bf16"]
    add("--precision", choices=precisions, default="fp32", help="default: fp32")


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


def given(arguments: Namespace, recipe: Any) -> dict[str, Any]:
    """The fields of a recipe that the user has set."""
    values = {name: getattr(arguments, name) for name in recipe.__dataclass_fields__}
    return {name: value for name, value in values.items() if value is not None}


def labelled(arguments: Namespace, path: str) -> Any:
    from elmo_hf.tagging.labelled import read_labelled

    return read_labelled(path, arguments.word_column, arguments.label_column, arguments.encoding)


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
