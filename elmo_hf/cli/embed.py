"""Write the vectors of each line of a text to a file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..embedding.embedder import LAYERS, load
from ..embedding.writers import WRITERS, write_embeddings
from .common import add_input, add_model, input_sentences


def configure(parser: ArgumentParser) -> None:
    add_input(parser)
    add_model(parser)
    parser.add_argument(
        "--output", required=True, type=Path, metavar="OUT", help=", ".join(WRITERS)
    )
    parser.add_argument("--layers", choices=LAYERS, default="all", help="default: all")


def run(arguments: Namespace) -> None:
    if arguments.output.resolve() == Path(arguments.input).resolve():
        raise ValueError(f"{arguments.output} is the input: choose another output")
    embedder = load(arguments.model)
    with input_sentences(arguments) as sentences:
        write_embeddings(arguments.output, embedder.stream(sentences, arguments.layers))
