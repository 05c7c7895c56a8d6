"""Write the vectors of each line of a text, or of each protein of a FASTA file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import add_input, add_model, named
from .options import settings


def configure(parser: ArgumentParser) -> None:
    add_input(parser)
    add_model(parser)
    add = parser.add_argument
    kinds, usual = ".hdf5, .safetensors, .npz, .jsonl", "default: %(default)s"
    add("--output", required=True, type=Path, metavar="OUT", help=kinds)
    add("--layers", choices=settings.LAYER_CHOICES, default=settings.LAYERS, help=usual)
    add("--pooling", choices=settings.POOLING_CHOICES, help="one vector for a line or a protein")
    add("--input-format", choices=settings.INPUT_FORMATS, help="default: detected")


def run(arguments: Namespace) -> None:
    from elmo_hf import embed_file

    options = named(arguments, "layers pooling input_format pretokenized encoding device precision")
    embed_file(arguments.input, arguments.output, arguments.model, **options)
