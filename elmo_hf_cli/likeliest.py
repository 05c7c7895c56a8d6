"""Print the likeliest next words of a text, or the likeliest words for its gap."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from elmo_hf_settings import TOP_WORDS
from elmo_hf_settings.options import WHOLE

from .common import add_model
from .options import parser_for

if TYPE_CHECKING:
    from elmo_hf.jobs.scoring.likeliest import Candidate

HEADINGS = {"words": "both directions", "forward": "forward", "backward": "backward"}


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    texts = "a sentence with _ for a gap, or its beginning (default: each line of standard input)"
    add("texts", nargs="*", metavar="TEXT", help=texts)
    top = "list this many words (default: %(default)s)"
    add("--top", type=parser_for(WHOLE), default=TOP_WORDS, metavar="N", help=top)
    add("--json", action="store_true", help="print a JSON object for each text")
    add_model(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import likeliest_words
    from elmo_hf.io.text import printable, read_lines, to_json

    results = likeliest_words(
        arguments.texts or read_lines("-"),
        arguments.model,
        top=arguments.top,
        device=arguments.device,
        precision=arguments.precision,
    )
    for result in results:
        if arguments.json:
            lists = {key: [x._asdict() for x in getattr(result, key)] for key in HEADINGS}
            print(to_json({"text": result.text, **lists}))
            continue
        keys = list(HEADINGS) if result.backward else ["forward"]
        columns = [_column(HEADINGS[key], getattr(result, key)) for key in keys]
        rows = ["  " + "    ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        print(*map(printable, [result.text, *rows]), sep="\n")


def _column(heading: str, candidates: "list[Candidate]") -> list[str]:
    cells = [heading, *(f"{x.probability:.4f}  {x.word}" for x in candidates)]
    width = max(map(len, cells))
    return [cell.ljust(width) for cell in cells]
