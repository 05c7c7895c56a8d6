"""Print the folder of a bundled or published model, for a script that takes a model's name."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    what = (
        "bundled (the default), tagger, pos, sentences, answerer, roles, resolver, or a name in "
        "`elmo-hf list`"
    )
    parser.add_argument("name", nargs="?", default="bundled", metavar="NAME", help=what)


def run(arguments: Namespace) -> None:
    from elmo_hf import download
    from elmo_hf.runtime.bundles import NAMES, lasting_folder

    print(lasting_folder(arguments.name) if arguments.name in NAMES else download(arguments.name))
