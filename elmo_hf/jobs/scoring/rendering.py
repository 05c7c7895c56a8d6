"""This module renders scores as text, JSON lines or a table. Lines and words count from 0."""

from collections.abc import Iterable, Iterator

from elmo_hf.io.documents import Document
from elmo_hf.io.results import Row, as_rows
from elmo_hf.io.text import printable

from .scores import Score, perplexity

FORMATS = ("text", "jsonl", "csv", "tsv", "words")

Scored = Iterable[tuple[Document, Score]]


def render_scores(
    results: Scored, kind: str, surprisal: bool, several_files: bool
) -> Iterator[str]:
    if kind == "text":
        return _as_text(results, surprisal, several_files)
    if kind == "words":
        return as_rows(_word_rows(results, several_files), "tsv")
    return as_rows((_row(document, result, surprisal) for document, result in results), kind)


def _origin(document: Document) -> dict[str, object]:
    others = {key: value for key, value in document.origin.items() if key != "line"}
    return {"line": document.place.number - 1, **others}


def _row(document: Document, result: Score, surprisal: bool) -> Row:
    row = _origin(document) | {
        "words": result.words,
        "unknown": result.unknown,
        "forward_perplexity": perplexity(result.forward),
        "backward_perplexity": perplexity(result.backward),
        "perplexity": result.perplexity,
        "bilm_tf_perplexity": result.bilm_tf_perplexity,
    }
    if surprisal:
        row["forward_surprisal"], row["backward_surprisal"] = result.surprisal.T.tolist()
    return row


def _word_rows(results: Scored, several_files: bool) -> Iterator[Row]:
    for document, result in results:
        origin = _origin(document)
        line = origin.pop("line")
        for position, (forward, backward) in enumerate(result.surprisal):
            yield {
                "line": line,
                "position": position,
                "word": result.words[position],
                "forward_surprisal": f"{forward:.4f}",
                "backward_surprisal": f"{backward:.4f}",
                **(origin if several_files or document.id is not None else {}),
            }


def _as_text(results: Scored, surprisal: bool, several_files: bool) -> Iterator[str]:
    for number, (document, result) in enumerate(results):
        if number == 0:
            yield f"{'line':>6} {'forward':>9} {'backward':>9} {'mean':>9}  words\n"
        line = document.place.number - 1
        name = f"{document.place.source}:{line}" if several_files else line
        figures = perplexity(result.forward), perplexity(result.backward), result.perplexity
        columns = " ".join(f"{figure:9.1f}" for figure in figures)
        label = name if document.id is None else document.id
        yield printable(f"{label:>6} {columns}  {' '.join(result.words)}") + "\n"
        if surprisal:
            yield from _surprisal_lines(result)


def _surprisal_lines(result: Score) -> Iterator[str]:
    for position, (forward, backward) in enumerate(result.surprisal):
        word = result.words[position] + (" (unknown)" if position in result.unknown else "")
        yield printable(f"{'bits':>6} {forward:9.2f} {backward:9.2f} {'':9}    {word}") + "\n"
