"""Write the vectors of each line of a text to a file."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import add_input, add_model, input_sentences
from .options import settings


def configure(parser: ArgumentParser) -> None:
    add_input(parser)
    add_model(parser)
    add = parser.add_argument
    kinds, usual = ".hdf5, .safetensors, .npz, .jsonl", "default: %(default)s"
    add("--output", required=True, type=Path, metavar="OUT", help=kinds)
    add("--layers", choices=settings.LAYER_CHOICES, default=settings.LAYERS, help=usual)


def run(arguments: Namespace) -> None:
    from elmo_hf import load
    from elmo_hf.embedding.job import embed_to_file

    if arguments.output.resolve() == Path(arguments.input).resolve():
        raise ValueError(f"{arguments.output} is the input: choose another output")
    if arguments.input == "-" and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise ValueError("several processes cannot share standard input: give a file")
    embedder = load(arguments.model, arguments.device, arguments.precision)
    with input_sentences(arguments, progress=os.environ.get("RANK", "0") == "0") as sentences:
        embed_to_file(embedder, sentences, arguments.output, arguments.layers)
