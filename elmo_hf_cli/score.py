"""Print the perplexity of each line of a text."""

import json
import math
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from .common import add_input, add_model, input_sentences


def configure(parser: ArgumentParser) -> None:
    add_input(parser)
    add_model(parser)
    parser.add_argument("--json", action="store_true", help="print JSON lines instead of a table")
    parser.add_argument("--surprisal", action="store_true", help="add each word's, in bits")


def run(arguments: Namespace) -> None:
    from elmo_hf import ElmoForLanguageModeling
    from elmo_hf.files.text import printable
    from elmo_hf.loading import load_model
    from elmo_hf.scoring import score

    model, tokenizer = load_model(
        ElmoForLanguageModeling, arguments.model, arguments.device, arguments.precision
    )
    vocabulary = set(tokenizer.vocabulary or [])
    with input_sentences(arguments, progress=not sys.stdout.isatty()) as sentences:
        for line, result in enumerate(score(model, tokenizer, sentences)):
            row = _row(line, result, vocabulary, arguments.surprisal)
            if arguments.json:
                print(json.dumps(row, ensure_ascii=False))
            else:
                print(*map(printable, _table(row)), sep="\n")


def _row(line: int, result: Any, vocabulary: set[str], surprisal: bool) -> dict[str, Any]:
    from elmo_hf.scoring import perplexity

    row = {
        "line": line,
        "words": result.words,
        "unknown": [i for i, word in enumerate(result.words) if word not in vocabulary],
        "forward_perplexity": perplexity(result.forward),
        "backward_perplexity": perplexity(result.backward),
        "perplexity": perplexity(result.forward, result.backward),
    }
    if surprisal:
        row["forward_surprisal"] = (-result.forward[:-1] / math.log(2)).tolist()
        row["backward_surprisal"] = (-result.backward[1:] / math.log(2)).tolist()
    return row


def _table(row: dict[str, Any]) -> list[str]:
    lines = (
        [] if row["line"] else [f"{'line':>6} {'forward':>9} {'backward':>9} {'mean':>9}  words"]
    )
    figures = (row[f"{kind}perplexity"] for kind in ("forward_", "backward_", ""))
    lines.append(
        f"{row['line']:6} {' '.join(f'{x:9.1f}' for x in figures)}  {' '.join(row['words'])}"
    )
    for i, forward in enumerate(row.get("forward_surprisal", [])):
        word = row["words"][i] + (" (unknown)" if i in row["unknown"] else "")
        lines.append(
            f"{'bits':>6} {forward:9.2f} {row['backward_surprisal'][i]:9.2f} {'':9}    {word}"
        )
    return lines
