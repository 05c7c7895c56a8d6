"""This module renders the results of any task as marked text, a page or rows, piece by piece."""

import zlib
from collections.abc import Iterable, Iterator
from html import escape

from elmo_hf.io.documents import Document
from elmo_hf.io.results import Row, as_rows
from elmo_hf.io.text import printable

from .result import FileRow, Mark, Result, View

COLOURS = ["#ffd6d6", "#d3f2cf", "#fff0b8", "#d2e3ff", "#f3d6f7", "#c9f1f1"]  # as ANSI's 31 to 36
_USUAL_COLOURS = {"PER": 4, "ORG": 3, "LOC": 1, "MISC": 2}
STYLE = """<style>
.marked { white-space: pre-wrap; font: 1rem/2 sans-serif }
.marked mark { padding: 0.2em; border-radius: 0.3em; color: black }
.marked mark[data-type]::after { content: " " attr(data-type) }
.marked mark::after, .marked small { font-size: 0.7em; font-weight: bold; color: black }
</style>"""
_HEAD = f"""<!DOCTYPE html>
<meta charset="utf-8">
<title>Marked text</title>
{STYLE}
<body class="marked" style="max-width: 50rem; margin: 2rem auto">"""


def render(
    results: Iterable[tuple[Document, Result]], kind: str, names_files: bool = False
) -> Iterator[str]:
    """Yield the text of an output format. With `names_files`, each result says where it is from."""
    if kind in ("jsonl", "tsv", "csv"):
        yield from as_rows(_rows(results, is_table=kind != "jsonl"), kind)
        return
    if kind == "html":
        yield _HEAD
    for document, result in results:
        is_named = names_files or document.is_record
        name = ":".join(map(str, document.origin.values())) if is_named else ""
        if kind == "conll":
            yield _as_conll(result, name)
        elif is_named:  # on lines of their own, which begin as grep's do
            for text, marks in result.views():
                yield marked(View(f"{name}: "), kind) + marked(View(text.rstrip(), marks), kind)
                yield "\n"
        else:
            yield from (marked(view, kind) for view in result.views())
    if kind == "html":
        yield "</body>\n"


def marked(view: View, kind: str) -> str:
    """Render a view as "text", "colour", "html" or "labelled html".

    In "html" the style sheet shows the labels, so that they are not copied with the text.
    """
    parts: list[str] = []
    inside: list[Mark] = []
    done = 0

    def advance(end: int) -> None:
        nonlocal done
        text = _without_controls(view.text[done:end])
        parts.append(escape(text) if kind.endswith("html") else text.replace("\r\n", "\n"))
        done = max(done, end)

    def close_up_to(position: int) -> None:
        while inside and inside[-1].end <= position:
            advance(inside[-1].end)
            parts.append(_closing(inside.pop(), kind))

    for mark in sorted(view.marks, key=lambda mark: (mark.start, -mark.end)):
        close_up_to(mark.start)
        advance(mark.start)
        parts.append(_opening(mark, kind))
        inside.append(mark)
    close_up_to(len(view.text))
    advance(len(view.text))
    return "".join(parts)


def _rows(results: Iterable[tuple[Document, Result]], is_table: bool) -> Iterator[Row]:
    offset = 0  # the characters of a plain text file before this document
    for document, result in results:
        if document.is_record:
            rows = [FileRow(result.to_dict())]
        else:
            if document.place.number == 1:
                offset = 0
            rows = result.file_rows(offset)
            offset += len(document.text)
        for row, lines_before in rows:
            origin = document.origin
            if lines_before:
                origin = {**origin, "line": document.place.number + lines_before}
            yield {**(result.table_row(row) if is_table else row), **origin}


def _as_conll(result: Result, name: str) -> str:
    sentences = result.labelled_words()
    lines = [f"# id = {printable(name)}\n"] if name and sentences else []
    for sentence in sentences:
        lines += [f"{printable(word)}\t{printable(label)}\n" for word, label in sentence]
        lines.append("\n")
    return "".join(lines)


def _opening(mark: Mark, kind: str) -> str:
    colour = _USUAL_COLOURS.get(mark.label, zlib.crc32(mark.label.encode()) % len(COLOURS))
    if kind == "html":
        label = escape(printable(mark.label))
        return f'<mark data-type="{label}" style="background: {COLOURS[colour]}">'
    if kind == "labelled html":
        return f'<mark style="background: {COLOURS[colour]}">'
    return f"\x1b[1;{31 + colour}m[" if kind == "colour" else "["


def _closing(mark: Mark, kind: str) -> str:
    if kind == "html":
        return "</mark>"
    if kind == "labelled html":
        return f" <small>{escape(printable(mark.label))}</small></mark>"
    return f" {printable(mark.label)}]" + ("\x1b[0m" if kind == "colour" else "")


def _without_controls(text: str) -> str:
    """Escape control characters, except tabs and line endings."""
    return "\r\n".join(printable(part, keep="\n\t") for part in text.split("\r\n"))
