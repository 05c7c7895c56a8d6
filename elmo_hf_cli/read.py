"""Print labelled data as a task's plain records, to check them or to convert them."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from elmo_hf_settings.finetuning import Finetuning
from elmo_hf_settings.options import options_of
from elmo_hf_settings.reading import LABELLED_OPTIONS

from .options import add_options, keywords

OPTIONS = options_of(Finetuning, "task") + LABELLED_OPTIONS


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="labelled files, or a folder")
    add("--output", type=Path, metavar="FILE", help="for the JSON lines (default: standard output)")
    add_options(parser, *OPTIONS)
    parser.set_defaults(task=Finetuning.task)


def run(arguments: Namespace) -> None:
    from elmo_hf import read
    from elmo_hf.io.atomic import require_replaceable
    from elmo_hf.io.results import as_rows, write_text

    if arguments.output:
        require_replaceable(arguments.output, reads=arguments.files)
    data = read(arguments.files, **keywords(arguments, *OPTIONS))
    print(data.summary(), file=sys.stderr)
    write_text(as_rows(data.records, "jsonl"), arguments.output, reads=[])
