"""The `elmo-hf` command reads arguments, calls a public function, and prints its errors.

It stands outside `elmo_hf`, whose import takes seconds, and imports that only inside each `run`.
"""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

from elmo_hf_settings.options import warn_of_no_effect
from elmo_hf_settings.tasks import TASKS

from . import (
    analyse,
    compare,
    convert,
    demo,
    embed,
    env,
    evaluate,
    export,
    finetune,
    likeliest,
    path,
    pretrain,
    read,
    releases,
    score,
    usages,
    verify,
)
from .predict import TaskCommand


class Command(Protocol):
    """A command is a module or an object with these two functions. Its docstring is its help."""

    def configure(self, parser: argparse.ArgumentParser) -> None: ...

    def run(self, arguments: argparse.Namespace) -> None: ...


COMMANDS: dict[str, Command] = {
    "embed": embed,
    "compare": compare,
    "usages": usages,
    **{task.command: TaskCommand(task) for task in TASKS.values()},
    "analyse": analyse,
    "read": read,
    "finetune": finetune,
    "evaluate": evaluate,
    "pretrain": pretrain,
    "score": score,
    "likeliest": likeliest,
    "convert": convert,
    "list": releases,
    "verify": verify,
    "path": path,
    "export": export,
    "demo": demo,
    "env": env,
}


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="elmo-hf", description="ELMo for Transformers.")
    parser.add_argument("--version", action="version", version=f"elmo-hf {version('elmo-hf')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        summary = command.__doc__
        command.configure(commands.add_parser(name, help=summary, description=summary))
    argv = list(argv)
    arguments, unread = parser.parse_known_args(argv)
    if unread:  # argparse loses an optional positional that follows a flag, unless asked like this
        argv.remove(arguments.command)
        chosen = argparse.Namespace(command=arguments.command)
        arguments = commands.choices[chosen.command].parse_intermixed_args(argv, chosen)
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
    try:
        _prepare()
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            if getattr(arguments, "private", False) and not arguments.push_to_hub:
                warn_of_no_effect("private", "without --push-to-hub")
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
    except RuntimeError as error:
        from elmo_hf.runtime.devices import describe_gpu_failure

        if not (message := describe_gpu_failure(error)):
            raise
        print(f"elmo-hf: error: {message}", file=sys.stderr)
        return 1
    return 0


def _prepare() -> None:
    atexit.register(gc.freeze)  # or a last collection would spend a second on torch's objects
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        # torch maps each large tensor anew. In huge pages, that costs far fewer page faults.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # results hold any script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")

    from transformers.utils import logging

    logging.set_verbosity_error()  # what matters in its warnings, we raise
    logging.disable_progress_bar()


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    from elmo_hf.io.text import printable

    print(f"elmo-hf: warning: {printable(str(message))}", file=sys.stderr)


def _describe(error: Exception) -> str:
    from elmo_hf.io.text import printable

    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}")
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:  # the jobs name their own files
        return f"standard output: {error.strerror}. Make room on its disk, then run it again"
    return printable(str(error), keep="\n")
