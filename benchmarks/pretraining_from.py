"""Compare `pretrain --from bundled` with training from nothing, on the same text.

The text has a sentence on each line, or is a file of fortunes, whose sayings end with a line "%".
It is shuffled, and its distinct sentences are split into a test, a development and a training part.
"""

import argparse
import random
import tempfile
from itertools import accumulate
from pathlib import Path

from workload import read_sentences

import elmo_hf

HELD_OUT = 300  # sentences, in each of the test and development parts


def read(path: str) -> list[str]:
    lines = list(read_sentences([path]))
    if "%" in lines:
        sayings = " ".join(x for x in lines if not x.startswith("--"))  # without their authors
        lines = [x.strip() for x in f"{sayings} ".split(" % ") if x.strip()]
    distinct = list(dict.fromkeys(lines))
    random.Random(0).shuffle(distinct)
    return distinct


def first_words(sentences: list[str], words: int) -> list[str]:
    totals = accumulate(len(sentence.split()) for sentence in sentences)
    return [x for x, total in zip(sentences, totals, strict=True) if total <= words]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("text")
    add("--words", type=int, nargs="+", default=[20_000, 100_000], help="the sizes of the corpus")
    add("--epochs", type=float, default=1)
    add("--start", nargs="+", default=["nothing", "bundled"], help="the models to start from")
    add("--learning-rate", type=float)
    add("--general", help="also score a sample of this text, to see what is forgotten")
    add("--dev", action="store_true", help="measure on the development part, to choose a default")
    arguments = parser.parse_args()
    sentences = read(arguments.text)
    test, dev = sentences[:HELD_OUT], sentences[HELD_OUT : 2 * HELD_OUT]
    general = read(arguments.general)[:HELD_OUT] if arguments.general else []
    if general:
        print(f"general text, by the bundled model: {elmo_hf.score(general).perplexity:,.1f}")
    for words in arguments.words:
        for start in arguments.start:
            with tempfile.TemporaryDirectory() as folder:
                record = elmo_hf.pretrain(
                    first_words(sentences[2 * HELD_OUT :], words),
                    Path(folder),
                    validation=dev if arguments.dev else test,
                    start_from=None if start == "nothing" else start,
                    epochs=arguments.epochs,
                    learning_rate=arguments.learning_rate,
                )
                if general:
                    print(f"general text: {elmo_hf.score(general, folder).perplexity:,.1f}")
            print(
                f"{words:,} words, from {start}: perplexity {record['held_out_perplexity']:,.1f}, "
                f"{record['starting_perplexity']:,.1f} before training and "
                f"{record['first_step_perplexity']:,.1f} at the first step; "
                f"{record['unknown_share']:.1%} of the words are unknown",
                flush=True,
            )


if __name__ == "__main__":
    main()
