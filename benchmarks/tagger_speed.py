"""Time the bundled tagger beside spaCy's en_core_web_sm, from raw text to entities on one thread.

"One sentence" gives each line in a call of its own, as a service would, and "bulk" gives many in
one call. spaCy runs only its NER, which has an encoder of its own. A shared machine's speed drifts,
so the taggers take turns, and every round has lines that no tagger has seen.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
import spacy
import torch
from threadpoolctl import threadpool_limits

import elmo_hf
from elmo_hf.io.text import read_lines

SPACY = "en_core_web_sm"
SINGLE_LINES, TURN_LINES = 200, 25  # in a round, and before the next tagger takes its turn
BULK_LINES = 1000


class Contender(NamedTuple):
    one: Callable[[str], object]
    many: Callable[[list[str]], object]


def spacy_contender(name: str) -> Contender:
    nlp = spacy.load(name, enable=["ner"])
    return Contender(lambda text: nlp(text).ents, lambda texts: [x.ents for x in nlp.pipe(texts)])


def our_contender(precision: str) -> Contender:
    tagger = elmo_hf.load_tagger(device="cpu", precision=precision)

    def many(texts: list[str]) -> object:
        return [result.entities for result in tagger.tag(texts)]

    return Contender(lambda text: many([text]), many)


def seconds(clock: Callable[[], float], function: Callable[..., object], argument: object) -> float:
    began = clock()
    function(argument)
    return clock() - began


def race(contenders: dict[str, Contender], lines: list[str], clock: Callable[[], float]) -> None:
    """Time a round for each run of lines, and print a Markdown table."""
    timed, tokenizer = partial(seconds, clock), elmo_hf.ElmoTokenizer()
    alone: dict[str, list[float]] = {name: [] for name in contenders}
    speeds: dict[str, list[float]] = {name: [] for name in contenders}
    single_words = []
    for start in range(0, len(lines), SINGLE_LINES + BULK_LINES):
        single = lines[start : start + SINGLE_LINES]
        bulk = lines[start + SINGLE_LINES : start + SINGLE_LINES + BULK_LINES]
        single_words += [len(tokenizer.tokenize(line)) for line in single]
        for first in range(0, len(single), TURN_LINES):
            for name, contender in contenders.items():
                alone[name] += [timed(contender.one, x) for x in single[first : first + TURN_LINES]]
        words = sum(len(tokenizer.tokenize(line)) for line in bulk)
        for name, contender in contenders.items():
            speeds[name].append(words / timed(contender.many, bulk))

    print(f"{len(single_words):,} single lines, of median length {np.median(single_words):.0f}")
    print("| | One sentence | Of spaCy's time | 99th percentile | Words a second | Against spaCy |")
    print("|---|---|---|---|---|---|")
    for name in contenders:
        median, slowest = 1000 * np.percentile(alone[name], [50, 99])
        share = np.median(alone[name]) / np.median(alone[SPACY])
        ratios = np.divide(speeds[name], speeds[SPACY])
        single_cells = f"{median:.1f} ms | {share:.2f} | {slowest:.1f} ms"
        against = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
        print(f"| {name} | {single_cells} | {np.median(speeds[name]):,.0f} | {against} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="one raw sentence a line")
    parser.add_argument("--spacy", default=SPACY, help=f"the folder of {SPACY}, if not installed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--engine", default="auto", help="as for elmo_hf.set_engine")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    arguments = parser.parse_args()
    wanted = arguments.rounds * (SINGLE_LINES + BULK_LINES)
    lines = list(islice(filter(str.strip, read_lines(arguments.text)), wanted))
    if len(lines) < wanted:
        raise SystemExit(f"{arguments.rounds} rounds need {wanted:,} lines: ask for fewer --rounds")

    torch.set_num_threads(1)
    contenders = {SPACY: spacy_contender(arguments.spacy)}
    contenders |= {f"bundled, {x}": our_contender(x) for x in ("fp32", "int8")}
    with threadpool_limits(1), elmo_hf.set_engine(arguments.engine):
        for contender in contenders.values():
            contender.one("This sentence warms up the taggers.")
            contender.many(["So do these, in London."] * 50)
        race(contenders, lines, time.process_time if arguments.cpu_time else time.perf_counter)


if __name__ == "__main__":
    main()
