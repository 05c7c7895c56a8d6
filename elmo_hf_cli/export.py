"""Write a model in another tool's format."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("format", choices=["bilm-tf", "onnx"], help="bilm-tf's is AllenNLP's too")
    parser.add_argument(
        "model", metavar="MODEL", help="a saved folder, Hub repository or 'bundled'"
    )
    parser.add_argument("out", type=Path, metavar="OUT", help="folder to create; for onnx, a file")


def run(arguments: Namespace) -> None:
    if arguments.format == "onnx":
        from elmo_hf.conversion.export_onnx import export_onnx

        export_onnx(arguments.model, arguments.out)
    else:
        from elmo_hf.conversion.export_bilm_tf import export_bilm_tf

        export_bilm_tf(arguments.model, arguments.out)
    print(f"Saved {arguments.out}")
