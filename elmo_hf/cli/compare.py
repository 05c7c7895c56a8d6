"""Print how alike a word's uses are in each layer."""

from argparse import ArgumentParser, Namespace
from itertools import combinations

from ..embedding.comparison import compare
from ..embedding.embedder import load
from .common import add_model, printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("word", metavar="WORD")
    parser.add_argument("sentences", nargs="+", metavar="SENTENCE", help="text that holds WORD")
    add_model(parser)


def run(arguments: Namespace) -> None:
    uses, cosines = compare(load(arguments.model), arguments.word, arguments.sentences)
    for number, use in enumerate(uses, start=1):
        words = (f"[{word}]" if i == use.position else word for i, word in enumerate(use.words))
        print(f"{number}: {printable(' '.join(words))}")
    print(f"\n{'cosine':<9}" + "".join(f"{f'layer {layer}':>9}" for layer in range(len(cosines))))
    for a, b in combinations(range(len(uses)), 2):
        print(f"{f'{a + 1} and {b + 1}':<9}" + "".join(f"{x:9.3f}" for x in cosines[:, a, b]))
