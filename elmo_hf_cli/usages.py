"""Find a word's uses in corpora, group them into senses, and measure how they differ."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from elmo_hf_settings import LAYER_CHOICES
from elmo_hf_settings.options import WHOLE
from elmo_hf_settings.reading import TEXT_OPTIONS

from .common import add_model
from .options import add_options, keywords, parser_for


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("word", metavar="WORD", help="the word to find, in upper or lower case")
    add("files", nargs="+", metavar="FILE", help="a corpus: a sentence or a paragraph a line")
    add("--output", type=Path, metavar="DIR", help="a new folder (default: usages-WORD)")
    add("--senses", type=parser_for(WHOLE), metavar="N", help="default: chosen from 2 to 6")
    add("--layers", choices=LAYER_CHOICES, default="top", help="the layers to save (default: top)")
    add_options(parser, *TEXT_OPTIONS)
    add_model(parser)


def run(arguments: Namespace) -> None:
    from elmo_hf import usages
    from elmo_hf.io.text import printable

    output = arguments.output or Path("usages-" + re.sub(r"\W", "_", arguments.word))
    summary = usages(
        arguments.word,
        arguments.files,
        output,
        arguments.model,
        senses=arguments.senses,
        layers=arguments.layers,
        device=arguments.device,
        precision=arguments.precision,
        **keywords(arguments, *TEXT_OPTIONS),
    )

    def counts(uses: list[int]) -> str:
        return ", ".join(f"{n:,} in {name}" for n, name in zip(uses, summary["files"], strict=True))

    lines = [f"Uses of {arguments.word}: {counts(summary['uses'])}"]
    for number, sense in enumerate(summary["senses"]):
        lines += ["", f"Sense {number}: {counts(sense['uses'])}"]
        for use in sense["typical"]:
            text, start, end = use["sentence"], use["start"], use["end"]
            lines.append(f"  {text[:start]}[{text[start:end]}]{text[end:]}")
    for change in summary["change"]:
        lines += [
            "",
            f"From {' to '.join(change['files'])}:",
            f"  cosine distance between the mean vectors {change['distance_of_means']:.4f}",
            f"  mean cosine distance between pairs {change['mean_distance_of_pairs']:.4f}",
        ]
    print(*map(printable, [*lines, "", f"Saved {output}"]), sep="\n")
