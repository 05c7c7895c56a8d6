"""Find a document's words, parts of speech, entities, frames and clusters."""

from argparse import ArgumentParser, Namespace

from elmo_hf_settings.analysis import ANALYSIS_FORMATS, ANALYSIS_OPTIONS, PARTS

from .common import add_hardware, add_inputs, add_output
from .options import add_options, keywords


def configure(parser: ArgumentParser) -> None:
    add_inputs(parser, "a document")
    parser.add_argument(
        "--tasks", metavar="A,B,...", help=f"any of {', '.join(PARTS)} (default: all)"
    )
    what = "a model of your own, in place of the bundled one of its task; may be repeated"
    parser.add_argument("--model", action="append", default=[], metavar="M", help=what)
    add_options(parser, *ANALYSIS_OPTIONS)
    add_hardware(parser)
    add_output(parser, ANALYSIS_FORMATS)


def run(arguments: Namespace) -> None:
    from elmo_hf import analyse_file

    analyse_file(
        arguments.inputs,
        arguments.output,
        arguments.tasks,
        arguments.model,
        output_format=arguments.format,
        device=arguments.device,
        precision=arguments.precision,
        **keywords(arguments, *ANALYSIS_OPTIONS),
    )
