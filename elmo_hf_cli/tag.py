"""Find the named entities in a text."""

import os
import sys
from argparse import ArgumentParser, Namespace

from .common import add_encoding, add_model


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("input", nargs="?", default="-", metavar="INPUT", help="raw text (default: standard input)")
    add_model(parser, "tagger")
    formats = ["text", "colour", "jsonl", "conll", "html"]
    add("--format", choices=formats, help="default: colour on a terminal, and else text")
    breaks = parser.add_mutually_exclusive_group().add_argument
    breaks("--lines", action="store_true", help="take each line as one sentence")
    breaks("--wrapped", action="store_true", help="no line break ends a sentence, but a blank line")
    add_encoding(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import load_tagger
    from elmo_hf.batching import naming_long_sentences
    from elmo_hf.files.text import read_lines, source_name
    from elmo_hf.tagging.formats import FORMATS
    from elmo_hf.tagging.sentences import passages

    tagger = load_tagger(arguments.model, arguments.device, arguments.precision)
    lines = read_lines(arguments.input, arguments.encoding, endings=True)
    texts = lines if arguments.lines else passages(lines, arguments.wrapped)
    usual = "colour" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else "text"
    show = FORMATS[arguments.format or usual]
    with naming_long_sentences(source_name(arguments.input), first=1):
        sys.stdout.writelines(show(tagger.tag(texts, split=not arguments.lines)))
