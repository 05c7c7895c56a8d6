"""Convert an original checkpoint into a folder that Transformers loads."""

from argparse import ArgumentParser, Namespace

from ..conversion import convert


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="folder with *options.json and *.hdf5")
    add("out", metavar="OUT", help="folder to create")
    add("--options", metavar="FILE", help="the options file, if SOURCE does not settle it")
    add("--weights", metavar="FILE", help="the weights file, if SOURCE does not settle it")


def run(arguments: Namespace) -> None:
    config = convert(
        arguments.source, arguments.out, options=arguments.options, weights=arguments.weights
    )
    print(
        f"Saved {arguments.out}: a bilm-tf ELMo, "
        f"{config.num_hidden_layers}x{config.cell_size}/{config.projection_size}, "
        f"giving {config.num_hidden_layers + 1} layers of {config.hidden_size} numbers a word"
    )
