"""Print the perplexity of each line of a text, and of all of it."""

import csv
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .common import add_input, add_model
from .options import settings


def configure(parser: ArgumentParser) -> None:
    add_input(parser)
    add_model(parser)
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--json", action="store_true", help="print JSON lines instead of a table")
    instead("--tsv", action="store_true", help="print one word a row, with its surprisal")
    parser.add_argument("--surprisal", action="store_true", help="add each word's, in bits")


def run(arguments: Namespace) -> None:
    from elmo_hf import ElmoForLanguageModeling
    from elmo_hf.files.text import printable, to_json
    from elmo_hf.loading import load_model
    from elmo_hf.scoring import Total, score_sentences

    if arguments.tsv and arguments.surprisal:
        settings.warn_of_no_effect("surprisal", "with --tsv, which always has it")
    model = arguments.model, arguments.device, arguments.precision
    loaded, total = load_model(ElmoForLanguageModeling, *model), Total()
    with _sentences(arguments) as sentences:
        results = enumerate(map(total.add, score_sentences(*loaded, sentences)))
        if arguments.tsv:
            _print_words(results)
        for line, result in results:
            row = _row(line, result, arguments.surprisal)
            if arguments.json:
                print(to_json(row))
            else:
                print(*map(printable, _table(row)), sep="\n")
    sys.stdout.flush()
    if total.words:  # apart from the rows, which programs read
        counts = f"{total.words:,} words, of which {total.unknown:,} are unknown"
        print(f"Whole text: perplexity {total.perplexity:.1f}, over {counts}", file=sys.stderr)


@contextmanager
def _sentences(arguments: Namespace) -> Iterator[Iterator[Any]]:
    """The lines of INPUT, under a progress bar."""
    from elmo_hf.batching import naming_long_sentences
    from elmo_hf.files.text import read_lines, source_name
    from elmo_hf.progress import progress_bar

    path, total = arguments.input, None
    # Reading a file twice gives the bar its end, and finds a bad byte before any work is done.
    if path != "-" and Path(path).is_file():
        total = sum(1 for _ in read_lines(path, arguments.encoding))
    bar = progress_bar(
        read_lines(path, arguments.encoding), total, " lines", not sys.stdout.isatty()
    )
    with bar as lines, naming_long_sentences(source_name(path), first=1):
        yield (line.split() if arguments.pretokenized else line for line in lines)


def _print_words(results: Iterable[tuple[int, Any]]) -> None:
    from elmo_hf.files.text import printable

    table = csv.writer(sys.stdout, "excel-tab", lineterminator="\n")
    table.writerow(["line", "position", "word", "forward_surprisal", "backward_surprisal"])
    for line, result in results:
        for position, (word, bits) in enumerate(zip(result.words, result.surprisal, strict=True)):
            figures = ("" if math.isnan(x) else f"{x:.4f}" for x in bits)
            table.writerow([line, position, printable(word), *figures])


def _row(line: int, result: Any, surprisal: bool) -> dict[str, Any]:
    from elmo_hf.scoring import perplexity

    row = {
        "line": line,
        "words": result.words,
        "unknown": result.unknown,
        "forward_perplexity": perplexity(result.forward),
        "backward_perplexity": perplexity(result.backward),
        "perplexity": result.perplexity,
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
