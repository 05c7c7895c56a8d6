"""Write the vectors of each line of a text, each record of a table, or each protein."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from elmo_hf_settings import LAYER_CHOICES, LAYERS, POOLING_CHOICES
from elmo_hf_settings.reading import TEXT_OPTIONS

from .common import add_inputs, add_model
from .options import add_options, keywords


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser, "a sentence a line, FASTA, CoNLL-U")
    add_options(parser, *TEXT_OPTIONS)
    add_model(parser)
    add = parser.add_argument
    kinds = "a .hdf5, .safetensors, .npz or .jsonl file"
    add("--output", required=True, type=Path, metavar="OUT", help=kinds)
    add("--layers", choices=LAYER_CHOICES, default=LAYERS, help="default: %(default)s")
    add("--pooling", choices=POOLING_CHOICES, help="give one vector for each line or protein")


def run(arguments: Namespace) -> None:
    from elmo_hf import embed_file

    embed_file(
        arguments.inputs,
        arguments.output,
        arguments.model,
        layers=arguments.layers,
        pooling=arguments.pooling,
        device=arguments.device,
        precision=arguments.precision,
        **keywords(arguments, *TEXT_OPTIONS),
    )
