"""Convert an original checkpoint into a folder that Transformers loads."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .common import add_push, push


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="a folder, file, archive, URL or name in `elmo-hf list`")
    add("out", nargs="?", metavar="OUT", help="folder to create (default: a release's name)")
    for name in ("options", "weights", "vocabulary"):
        add(f"--{name}", metavar="FILE", help=f"the {name} file, if SOURCE does not settle it")
    splits = "what raw text is split into (default: words; proteins need characters)"
    add("--split", choices=["words", "characters"], help=splits)
    add("--bilm-only", action="store_true", help="leave out a softmax or a task's head")
    add_push(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf.conversion import convert_checkpoint
    from elmo_hf.conversion.catalogue import releases
    from elmo_hf.io.text import printable

    source, out = arguments.source, arguments.out
    if out is None and source in releases():
        out = f"elmo-{source}"
    elif out is None and arguments.weights:  # the files stand for SOURCE
        source, out = None, source
    elif out is None:
        raise ValueError(f"{source} is not in `elmo-hf list`: give both SOURCE and OUT")
    files = {name: getattr(arguments, name) for name in ("options", "weights", "vocabulary")}
    found = convert_checkpoint(source, Path(out), files, arguments.split, arguments.bilm_only)
    config, layers = found.config, found.config.num_hidden_layers
    lines = [
        f"Found: {found.kind}, {layers}x{config.cell_size}/{config.projection_size}",
        *found.notes,
        f"Saved {out}: an {found.model_class.__name__}, "
        f"with {layers + 1} layers of {config.hidden_size} numbers a word",
    ]
    print(*map(printable, lines), sep="\n")
    push(arguments, Path(out))
