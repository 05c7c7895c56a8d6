"""This script measures how well wrapped text is told from lines that are meant to stay apart.

It wraps real prose, and counts the bundled tagger's entities that survive. It then counts the line
breaks of real headlines, lists and single sentences that are wrongly taken for wrapping.
"""

import argparse
import csv
import json
import textwrap
from pathlib import Path

from elmo_hf import Tagger, load_tagger
from elmo_hf.io.text import read_lines
from elmo_hf.runtime.wrapping import group_lines

WIDTHS = [40, 60, 72, 100]
BLOCKS = [2, 5, 20]  # lines between two blank ones
HEADLINE_ROWS = 250  # with which the STS Benchmark's development set ends


def read_squad(data: Path) -> list[dict]:
    return json.loads("".join(read_lines(data / "questions/dev-v1.1.json.gz")))["data"]


def read_web_paragraphs(data: Path) -> list[list[str]]:
    paragraphs: list[list[str]] = []
    for line in read_lines(data / "pos/dev.conllu.xz"):
        if line.startswith("# newpar"):
            paragraphs.append([])
        elif line.startswith("# text = "):
            paragraphs[-1].append(line.removeprefix("# text = "))
    return paragraphs


def read_prose(data: Path) -> dict[str, list[str]]:
    wikipedia = [x["context"] for article in read_squad(data) for x in article["paragraphs"]]
    web = [" ".join(sentences) for sentences in read_web_paragraphs(data)]
    samples = {"Wikipedia": wikipedia[::20], "Web text": web[::2]}
    return {name: [" ".join(x.split()) for x in texts] for name, texts in samples.items()}


def read_lists(data: Path) -> dict[str, list[str]]:
    pairs = list(csv.reader(read_lines(data / "similarity/dev.csv.xz")))[-HEADLINE_ROWS:]
    headlines = [pair[side] for side in (0, 1) for pair in pairs]
    _, *queries = csv.reader(read_lines(data / "classes/intents/dev.csv.xz"))
    return {
        "Headlines": headlines,
        "Headlines with bullets": [f"- {headline}" for headline in headlines],
        "Titles of articles": [x["title"].replace("_", " ") for x in read_squad(data)],
        "Queries in lower case": [row[0] for row in queries],
        "Edited sentences": list(read_lines(data / "corpus/valid.txt.xz")),
        "Sentences of web text": [x for paragraph in read_web_paragraphs(data) for x in paragraph],
    }


def entities(tagger: Tagger, texts: list[str], wrapped: bool | None = None) -> set[tuple]:
    results = enumerate(tagger.tag(texts, wrapped=wrapped))
    return {(index, x.start, x.end, x.type) for index, result in results for x in result.entities}


def wrap(text: str, width: int) -> str:
    """Turn spaces into line breaks, so that every offset stays the same."""
    return textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)


def wrong_joins(lines: list[str], block: int) -> str:
    blocks = [lines[start : start + block] for start in range(0, len(lines), block)]
    joins = sum(len(group) - 1 for x in blocks for group in group_lines(x))
    return f"{joins} of {len(lines) - len(blocks):,}"


def joined_headings(headlines: list[str], paragraphs: list[str]) -> str:
    """Count the headlines that join a wrapped paragraph, with no blank line above it."""
    pages = ([x, *wrap(y, 72).splitlines()] for x, y in zip(headlines, paragraphs, strict=False))
    is_joined = [len(next(group_lines(lines))) > 1 for lines in pages]
    return f"{sum(is_joined)} of {len(is_joined)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder with questions, pos, similarity and more"
    )
    data, tagger = parser.parse_args().data, load_tagger()
    prose, lists = read_prose(data), read_lists(data)
    for name, paragraphs in prose.items():
        expected = entities(tagger, paragraphs)
        print(f"{name}: {len(paragraphs)} paragraphs, {len(expected):,} entities unwrapped")
        for width in WIDTHS:
            texts = [wrap(paragraph, width) for paragraph in paragraphs]
            kept, apart = (len(expected & entities(tagger, texts, x)) for x in (None, False))
            print(f"  at {width} columns: {kept:,} kept; {apart:,} if every line ends a sentence")
    for name, lines in lists.items():
        counts = (f"{wrong_joins(lines, block)} in blocks of {block}" for block in BLOCKS)
        print(
            f"{name}, breaks joined:",
            *counts,
            f"{wrong_joins(lines, len(lines))} whole",
            sep="\n  ",
        )
    print(
        "Headlines joined to a paragraph:", joined_headings(lists["Headlines"], prose["Wikipedia"])
    )


if __name__ == "__main__":
    main()
