"""Time `analyse` beside spaCy's en_core_web_sm, from raw documents to results on one thread.

The documents are runs of consecutive lines. A shared machine's speed drifts, so the sides take
turns, and every round has documents that none has seen.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
import spacy
import torch
from threadpoolctl import threadpool_limits

import elmo_hf
from elmo_hf.io.text import read_lines

SPACY = "en_core_web_sm"
DOCUMENT_LINES, ROUND_DOCUMENTS = 25, 40
RACES = {  # our tasks, and spaCy's components
    "Parts of speech and entities": (
        ["pos", "entities"],
        ["tok2vec", "tagger", "attribute_ruler", "ner"],
    ),
    "Everything": (None, ["tok2vec", "tagger", "parser", "attribute_ruler", "lemmatizer", "ner"]),
}

Run = Callable[[list[str]], Iterable[object]]


def one_by_one(tasks: list[str] | None) -> Run:
    """Run each task by itself, so that each has its own pass of the biLM."""
    analysers = [elmo_hf.load_analyser([x]) for x in tasks or elmo_hf.load_analyser().predictors]
    return lambda texts: [x for analyser in analysers for x in analyser.analyse(texts)]


def race(sides: dict[str, Run], rounds: list[list[str]]) -> None:
    tokenizer = elmo_hf.ElmoTokenizer()
    speeds: dict[str, list[float]] = {name: [] for name in sides}
    for run in sides.values():
        list(run(["This sentence warms up the models in London. So does this one."] * 50))
    for texts in rounds:
        words = sum(len(tokenizer.tokenize(text)) for text in texts)
        for name, run in sides.items():
            began = time.perf_counter()
            list(run(texts))
            speeds[name].append(words / (time.perf_counter() - began))
    for name, found in speeds.items():
        ratios = np.divide(found, speeds[SPACY])
        against = f"{np.median(ratios):.2f} ({ratios.min():.2f} to {ratios.max():.2f})"
        print(f"| {name} | {np.median(found):,.0f} | {against} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="one raw sentence a line, in the order of their documents")
    parser.add_argument("--spacy", default=SPACY, help=f"the folder of {SPACY}, if not installed")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    lines = filter(str.strip, read_lines(arguments.text))
    rounds = [
        [" ".join(islice(lines, DOCUMENT_LINES)) for _ in range(ROUND_DOCUMENTS)]
        for _ in range(arguments.rounds)
    ]
    if not rounds[-1][-1]:
        raise SystemExit("the text is too short: ask for fewer --rounds")

    torch.set_num_threads(1)
    for title, (tasks, components) in RACES.items():
        print(f"\n| {title} | Words a second | Against spaCy |\n|---|---|---|")
        sides: dict[str, Run] = {SPACY: spacy.load(arguments.spacy, enable=components).pipe}
        for precision in ("fp32", "int8"):
            sides[f"analyse, {precision}"] = elmo_hf.load_analyser(
                tasks, (), "cpu", precision
            ).analyse
        sides["each task by itself, fp32"] = one_by_one(tasks)
        with threadpool_limits(1):
            race(sides, rounds)


if __name__ == "__main__":
    main()
