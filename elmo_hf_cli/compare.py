"""Print how alike a word's uses are in each layer."""

from argparse import ArgumentParser, Namespace
from itertools import combinations
from pathlib import Path

from .common import add_model


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("word", metavar="WORD")
    parser.add_argument("sentences", nargs="+", metavar="SENTENCE", help="text that holds WORD")
    add_model(parser)
    parser.add_argument(
        "--plot",
        nargs="?",
        const="compare.png",
        type=Path,
        metavar="FILE",
        help="draw the table too, as .png, .svg or .pdf (default: compare.png)",
    )


def run(arguments: Namespace) -> None:
    from elmo_hf import load
    from elmo_hf.io.text import printable
    from elmo_hf.jobs.embedding.comparison import compare
    from elmo_hf.sharing.pictures import plot_uses, save_figure

    embedder = load(arguments.model, arguments.device, arguments.precision)
    embedder.model.drop_pooler()  # uses need the vectors of words
    uses, cosines = compare(embedder, arguments.word, arguments.sentences)
    for number, use in enumerate(uses, start=1):
        words = (f"[{word}]" if i == use.position else word for i, word in enumerate(use.words))
        print(f"{number}: {printable(' '.join(words))}")
    print(f"\n{'cosine':<9}" + "".join(f"{f'layer {layer}':>9}" for layer in range(len(cosines))))
    for a, b in combinations(range(len(uses)), 2):
        print(f"{f'{a + 1} and {b + 1}':<9}" + "".join(f"{x:9.3f}" for x in cosines[:, a, b]))
    if arguments.plot:
        save_figure(plot_uses(uses, cosines), arguments.plot)
        print(f"\nSaved {arguments.plot}")
