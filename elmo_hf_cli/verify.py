"""Download a published model, and compare it with the outputs that its users have recorded."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a name in `elmo-hf list`")


def run(arguments: Namespace) -> None:
    from elmo_hf import verify

    verification = verify(arguments.name)
    print(verification)
    if not verification.passed:
        raise ValueError(f"{arguments.name} does not give the outputs that it should")
