"""The arguments, the input and the last steps that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from .options import settings


def add_model(parser: ArgumentParser, kind: str = "model", required: bool = False) -> None:
    add, usual = parser.add_argument, " (default: %(default)s)"
    what = f"a {kind}'s folder, Hub name or published name" + usual * (not required)
    add("--model", default=settings.MODEL, required=required, metavar="M", help=what)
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


def add_text_column(parser: ArgumentParser) -> None:
    how = "of a classifier's text; twice for a pair (default: detected)"
    parser.add_argument("--text-column", action="append", metavar="C", help=how)


def add_columns(parser: ArgumentParser) -> None:
    add, how = parser.add_argument, "a number from 1, a heading or a JSON key"
    add("--word-column", metavar="C", help=f"{how} (default: detected)")
    add("--label-column", metavar="C", help="the same, or a key in CoNLL-U's last column")
    add_text_column(parser)
    add(
        "--scheme", choices=settings.SCHEMES, help="io joins each run of a bare type into an entity"
    )
    add("--label-names", metavar="A,B,...", help="the labels that the numbers from 0 stand for")
    add("--allow-unknown-labels", action="store_true", help="such as the model cannot give")
    add_encoding(parser)


def add_push(parser: ArgumentParser) -> None:
    parser.add_argument("--push-to-hub", metavar="REPO", help="then upload it, as user/name")
    parser.add_argument("--private", action="store_true", help="if that repository is new")


def push(arguments: Namespace, folder: Path) -> None:
    from elmo_hf.sharing.hub import push_folder

    if arguments.push_to_hub:
        print(f"Pushed to {push_folder(folder, arguments.push_to_hub, arguments.private or None)}")


def named(arguments: Namespace, names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names.split()}


def columns(arguments: Namespace) -> dict[str, Any]:
    where = named(arguments, "word_column text_column label_column")
    return where | named(arguments, "scheme label_names allow_unknown_labels encoding")
