"""The `elmo-hf` command: arguments, progress and error messages. Each module is one command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from transformers.utils import logging

from . import compare, convert, embed, pretrain, score

COMMANDS = {
    "convert": convert,
    "embed": embed,
    "compare": compare,
    "pretrain": pretrain,
    "score": score,
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="elmo-hf", description="ELMo for Transformers.")
    parser.add_argument("--version", action="version", version=f"elmo-hf {version('elmo-hf')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        module.configure(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    arguments = parser.parse_args(argv)

    if isinstance(sys.stdout, io.TextIOWrapper):  # results hold any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.set_verbosity_error()  # what matters in its warnings, we raise
    logging.disable_progress_bar()
    try:
        COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (OSError, ValueError) as error:
        print(f"elmo-hf: error: {_describe(error)}", file=sys.stderr)
        return 1
    return 0


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
