"""Print the versions, the device and the engine in use, for a bug report."""

from argparse import ArgumentParser, Namespace

from .common import add_model


def configure(parser: ArgumentParser) -> None:
    add_model(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import describe_environment

    found = describe_environment(arguments.model, arguments.device, arguments.precision)
    print(*(f"{name}: {value}" for name, value in found.items()), sep="\n")
