"""Print the perplexity of each line of a text, or the surprisal of each word."""

import sys
from argparse import ArgumentParser, Namespace

from elmo_hf_settings.options import warn_of_no_effect
from elmo_hf_settings.reading import SURPRISAL_OPTIONS

from .common import add_inputs, add_model, add_output
from .options import add_options, keywords


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser, "a sentence a line, FASTA")
    add_options(parser, *SURPRISAL_OPTIONS)
    add_model(parser)
    add_output(parser, ["text", "jsonl", "csv", "tsv", "words"])
    add = parser.add_argument
    tsv = "print a table with each word and its surprisal in a row, as --format words does"
    add("--tsv", action="store_const", const="words", dest="format", help=tsv)
    add("--surprisal", action="store_true", help="add each word's surprisal, in bits")


def run(arguments: Namespace) -> None:
    from elmo_hf import score_file

    if arguments.format == "words" and arguments.surprisal:
        warn_of_no_effect("surprisal", "with --tsv, which always has it")
    total = score_file(
        arguments.inputs,
        arguments.output,
        arguments.model,
        output_format=arguments.format,
        surprisal=arguments.surprisal,
        device=arguments.device,
        precision=arguments.precision,
        **keywords(arguments, *SURPRISAL_OPTIONS),
    )
    if total.words:  # on standard error, since programs read the rows
        print(
            f"Whole text: perplexity {total.perplexity:.1f}, over {total.words:,} words, of which "
            f"{total.unknown:,} are unknown; as bilm-tf counts, {total.bilm_tf_perplexity:.1f}",
            file=sys.stderr,
        )
