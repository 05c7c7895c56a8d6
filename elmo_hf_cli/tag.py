"""Find the named entities in a text."""

import os
import sys
from argparse import ArgumentParser, Namespace

from .common import add_encoding, add_model


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default="-", metavar="INPUT", help="raw text (default: standard input)")
    add_model(parser, tagger=True)
    formats = ["text", "colour", "jsonl", "conll", "html"]
    add("--format", choices=formats, help="default: colour on a terminal, and else text")
    add("--lines", action="store_true", help="take each line as one sentence")
    add_encoding(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import load_tagger
    from elmo_hf.files.text import read_lines
    from elmo_hf.tagging.formats import FORMATS
    from elmo_hf.tagging.sentences import passages

    tagger = load_tagger(arguments.model, arguments.device, arguments.precision)
    lines = read_lines(arguments.input, arguments.encoding, endings=True)
    tagged = tagger.tag(lines, split=False) if arguments.lines else tagger.tag(passages(lines))
    usual = "colour" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else "text"
    sys.stdout.writelines(FORMATS[arguments.format or usual](tagged))
