"""This module renders scores as text or as rows. Lines and words count from 0."""

import warnings
from collections.abc import Iterable, Iterator

from elmo_hf.io.documents import Document
from elmo_hf.io.records import peek
from elmo_hf.io.results import Row, as_rows, with_all_keys
from elmo_hf.io.text import printable

from .scores import Score

FORMATS = ("text", "jsonl", "csv", "tsv", "words")
LONG_CELL = 1000  # characters. Repeated for each word, a longer one would take quadratic room

Scored = Iterable[tuple[Document, Score]]


def render_scores(
    results: Scored, kind: str, surprisal: bool, several_files: bool
) -> Iterator[str]:
    if kind == "text":
        yield from _as_text(results, surprisal, several_files)
        return
    first, results = peek(results, 1)
    rows = _word_rows(results, several_files) if kind == "words" else text_rows(results, surprisal)
    keys_may_vary = several_files or any(document.is_record for document, _ in first)
    yield from render_rows(rows, kind, keys_may_vary)


def render_rows(rows: Iterable[Row], kind: str, keys_may_vary: bool) -> Iterator[str]:
    if kind == "jsonl":
        return as_rows(rows, kind)
    rows = with_all_keys(rows) if keys_may_vary else rows
    return as_rows(rows, "csv" if kind == "csv" else "tsv", keeps_signs=True)


def text_rows(results: Scored, surprisal: bool) -> Iterator[Row]:
    for document, result in results:
        row = _origin(document) | {
            "words": result.words,
            "unknown": result.unknown,
            "forward_perplexity": result.log_prob(result.forward).perplexity,
            "backward_perplexity": result.log_prob(result.backward).perplexity,
            "perplexity": result.perplexity,
            "bilm_tf_perplexity": result.bilm_tf_perplexity,
        }
        if surprisal:
            row["forward_surprisal"], row["backward_surprisal"] = result.surprisal.T.tolist()
        yield beside(document.columns, row) | row


def beside(columns: Row, results: Row) -> dict[str, object]:
    """Return the user's columns, and rename any that a result would overwrite."""
    kept = {}
    for key, value in columns.items():
        name = key
        if key in results and key != "id":  # a result's id is that column
            while name in results or name in columns:
                name = f"input_{name}"
            warnings.warn(f"the results have a column {key!r}, so yours is {name!r}", stacklevel=2)
        kept[name] = value
    return kept


def _origin(document: Document) -> dict[str, object]:
    others = {key: value for key, value in document.origin.items() if key != "line"}
    return {"line": document.place.number - 1, **others}


def _word_rows(results: Scored, several_files: bool) -> Iterator[Row]:
    for document, result in results:
        origin = _origin(document)
        line, unknown = origin.pop("line"), set(result.unknown)
        long = {key: None for key, x in document.columns.items() if len(str(x)) > LONG_CELL}
        repeated = {**document.columns, **long}
        for position, (forward, backward) in enumerate(result.surprisal):
            start, end = result.offsets[position] if result.offsets else (None, None)
            row = {
                "line": line,
                "position": position,
                "word": result.words[position],
                "forward_surprisal": f"{forward:.4f}",
                "backward_surprisal": f"{backward:.4f}",
                **(origin if several_files or document.id is not None else {}),
                "unknown": position in unknown,
                "start": start,
                "end": end,
            }
            yield row | beside(repeated if position else document.columns, row)


def _as_text(results: Scored, surprisal: bool, several_files: bool) -> Iterator[str]:
    for number, (document, result) in enumerate(results):
        if number == 0:
            yield f"{'line':>6} {'forward':>9} {'backward':>9} {'mean':>9}  words\n"
        line = document.place.number - 1
        name = f"{document.place.source}:{line}" if several_files else line
        figures = [result.log_prob(x).perplexity for x in (result.forward, result.backward)]
        columns = " ".join(f"{figure:9.1f}" for figure in [*figures, result.perplexity])
        label = name if document.id is None else document.id
        words = " ".join(result.words)
        yield printable(f"{label:>6} {columns}  {words}{_other_columns(document)}") + "\n"
        if surprisal:
            yield from _surprisal_lines(result)


def _other_columns(document: Document) -> str:
    others = [
        f"{key}={value}"
        for key, value in document.columns.items()
        if value != document.text and key != "id"
    ]
    return f"  [{', '.join(others)}]" if others else ""


def _surprisal_lines(result: Score) -> Iterator[str]:
    for position, (forward, backward) in enumerate(result.surprisal):
        word = result.words[position] + (" (unknown)" if position in result.unknown else "")
        yield printable(f"{'bits':>6} {forward:9.2f} {backward:9.2f} {'':9}    {word}") + "\n"
