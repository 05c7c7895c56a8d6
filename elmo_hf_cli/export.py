"""Write a model in another tool's format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("format", choices=["bilm-tf", "onnx"], help="AllenNLP reads the bilm-tf format too")
    add("model", metavar="MODEL", help="a saved folder, Hub repository or 'bundled'")
    add("out", type=Path, metavar="OUT", help="the folder to create, or the file for onnx")


def run(arguments: Namespace) -> None:
    from elmo_hf import export

    export(arguments.model, arguments.out, arguments.format)
    print(f"Saved {arguments.out}")
