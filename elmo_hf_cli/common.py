"""Several commands share these arguments and last steps."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from elmo_hf_settings import DEVICE, MODEL, PRECISION, PRECISIONS


def add_model(parser: ArgumentParser, kind: str = "model") -> None:
    what = f"a {kind}'s folder, Hub name or published name"
    parser.add_argument("--model", default=MODEL, metavar="M", help=f"{what} (default: {MODEL})")
    add_hardware(parser)


def add_hardware(parser: ArgumentParser) -> None:
    parser.add_argument("--device", help=DEVICE)
    parser.add_argument("--precision", choices=PRECISIONS, default=PRECISION, help="default: fp32")


def add_inputs(parser: ArgumentParser, what: str) -> None:
    """Add the argument for a collection of texts without labels."""
    help_ = f"{what}, a table, JSON or a folder (default: standard input)"
    parser.add_argument(
        "inputs", nargs="*", type=Path, default=[Path("-")], metavar="INPUT", help=help_
    )


def add_output(parser: ArgumentParser, formats: Sequence[str]) -> None:
    parser.add_argument("--output", type=Path, metavar="FILE", help="default: standard output")
    parser.add_argument("--format", choices=formats, help="default: as the extension of FILE says")
    parser.add_argument(
        "--json", action="store_const", const="jsonl", dest="format", help="the format jsonl"
    )


def add_push(parser: ArgumentParser) -> None:
    parser.add_argument("--push-to-hub", metavar="REPO", help="then upload it, as user/name")
    parser.add_argument("--private", action="store_true", help="if that repository is new")


def end_process_group() -> bool:
    """End torchrun's group of processes, if any, and say whether this one reports and pushes."""
    from accelerate import PartialState

    processes = PartialState()
    processes.destroy_process_group()
    return processes.is_main_process


def push(arguments: Namespace, folder: Path) -> None:
    from elmo_hf.sharing.hub import push_folder

    if arguments.push_to_hub:
        print(f"Pushed to {push_folder(folder, arguments.push_to_hub, arguments.private or None)}")
