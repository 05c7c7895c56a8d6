"""Write a model in another tool's format, or as a folder that runs without torch."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    what = "standalone is a folder with its own run.py; AllenNLP reads the bilm-tf format too"
    add("format", choices=["standalone", "onnx", "bilm-tf"], help=what)
    add("model", metavar="MODEL", help="a saved folder, Hub repository or 'bundled'")
    add("out", type=Path, metavar="OUT", help="the folder to create, or the file for onnx")


def run(arguments: Namespace) -> None:
    from elmo_hf import export

    export(arguments.model, arguments.out, arguments.format)
    print(f"Saved {arguments.out}")
