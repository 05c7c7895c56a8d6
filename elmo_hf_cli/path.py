"""Print the folder of a bundled or published model, for a script that takes a model's name."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    what = "bundled (the default), tagger, sentences for the encoder, or a name in `elmo-hf list`"
    parser.add_argument("name", nargs="?", default="bundled", metavar="NAME", help=what)


def run(arguments: Namespace) -> None:
    from elmo_hf import BUNDLED_MODEL, download
    from elmo_hf.runtime.loading import BUNDLED_NAMES

    bundled = {"bundled": BUNDLED_MODEL, **BUNDLED_NAMES}
    print(bundled.get(arguments.name) or download(arguments.name))
