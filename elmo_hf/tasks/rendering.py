"""This module renders the results of any task as marked text, a page or rows, piece by piece."""

import re
from collections.abc import Iterable, Iterator
from html import escape

from elmo_hf.io.documents import Document
from elmo_hf.io.records import peek
from elmo_hf.io.results import Row, as_rows
from elmo_hf.io.text import printable

from .legend import Legend
from .result import FileRow, Mark, Result, View

NO_TEXT = "There is no text."
LONE_RETURN = re.compile("\r(?!\n)")  # it ends a line, but a terminal would write over that line
# The black is important, or a dark theme around the marks would put white on their pale colours.
STYLE = """<style>
.results { display: flex; flex-direction: column; gap: 1rem; overflow-wrap: anywhere }
.marked { white-space: pre-wrap; font: 1rem/2 sans-serif }
.marked mark { padding: 0.2em; border-radius: 0.3em }
.marked mark[data-type]::after { content: "\\a0" attr(data-type) }
.marked mark::after, .marked small { font-size: 0.7em; font-weight: bold }
.marked mark, .marked small, .legend dt { color: black !important }
.results .legend, .results .message { order: -1; margin: 0; font: 0.9rem/1.5 sans-serif }
.legend { display: flex; flex-wrap: wrap; gap: 0.3em 1em }
.results .legend :is(dt, dd) { display: inline; margin: 0 0.3em 0 0; padding: 0 }
.results .legend dt { padding: 0.1em 0.4em; border-radius: 0.3em; font-weight: bold }
.results > :is(h1, h2) { margin: 0.5rem 0 0; font: bold 1.2rem sans-serif }
.results > h1 { font-size: 1.5rem }
</style>"""
_HEAD = f"""<!DOCTYPE html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Marked text</title>
{STYLE}
<body class="results" style="max-width: 50rem; margin: 1rem auto; padding: 0 1rem">"""


def render(
    results: Iterable[tuple[Document, Result]], kind: str, names_files: bool = False
) -> Iterator[str]:
    """Yield the text of an output format. With `names_files`, each result says where it is from."""
    if kind in ("jsonl", "tsv", "csv"):
        yield from as_rows(_rows(results, is_table=kind != "jsonl"), kind)
        return
    named: Iterator[tuple[str, Result]]
    named = ((_name(document, names_files), result) for document, result in results)
    if kind == "conll":
        yield from (_as_conll(result, name) for name, result in named)
    elif kind == "resolved":
        rewritten = ((name, View(result.rewritten())) for name, result in named)
        yield from (marked(x, "text") for name, view in rewritten for x in _named([view], name))
    elif kind == "html":
        first, named = peek(named, 1)
        has_sections = any(result.sections() for _, result in first)
        yield _HEAD
        yield from _as_html_sections(named) if has_sections else as_html(named, kind)
        yield "</body>\n"
    else:
        legend = Legend()
        for name, result in named:
            views = result.views() or _section_views(result)
            yield from (marked(view, kind, legend) for view in _named(views, name))


def _as_html_sections(results: Iterable[tuple[str, Result]]) -> Iterator[str]:
    for name, result in results:
        if name:
            yield f"<h1>{escape(printable(name))}</h1>"
        for title, section in result.sections().items():
            yield f'<h2>{escape(title)}</h2><section class="results">'
            yield from as_html([("", section)], "html")
            yield "</section>"


def _section_views(result: Result) -> list[View]:
    views = []
    for title, section in result.sections().items():
        views += [View(f"# {title}\n"), *(view.as_line() for view in section.views())]
    return views


def as_html(results: Iterable[tuple[str, Result]], kind: str) -> Iterator[str]:
    """Yield the marked texts of named results, and then their legend or why there is none.

    Inside an element of the class "results", the style sheet shows that last part first.
    """
    legend, remark = Legend(), NO_TEXT
    yield '<div class="marked">'
    for name, result in results:
        views = result.views()
        if any(view.text.strip() for view in views):
            remark = result.nothing_found
        for view in _named(views, name):
            for mark in view.marks:
                legend.add(result, mark.key)
            yield marked(view, kind, legend)
    yield "</div>"
    yield legend.as_html() if legend.meanings else message(remark)


def message(text: str) -> str:
    return f'<p class="message" role="status">{escape(printable(text))}</p>'


def marked(view: View, kind: str, legend: Legend | None = None) -> str:
    """Render a view as "text", "colour", "html" or "labelled html".

    In "html" the style sheet shows the labels, so that they are not copied with the text.
    """
    legend = legend or Legend()
    parts: list[str] = []
    inside: list[Mark] = []
    done = 0

    def advance(end: int) -> None:
        nonlocal done
        text = printable(LONE_RETURN.sub("\n", view.text[done:end]), keep="\r\n\t")
        parts.append(escape(text) if kind.endswith("html") else text.replace("\r\n", "\n"))
        done = max(done, end)

    def close_up_to(position: int) -> None:
        while inside and inside[-1].end <= position:
            advance(inside[-1].end)
            parts.append(_closing(inside.pop(), kind))
            if inside and kind == "colour":
                parts.append(_terminal_colour(inside[-1], legend))

    for mark in sorted(view.marks, key=lambda mark: (mark.start, -mark.end)):
        close_up_to(mark.start)
        advance(mark.start)
        parts.append(_opening(mark, kind, legend))
        inside.append(mark)
    close_up_to(len(view.text))
    advance(len(view.text))
    return "".join(parts)


def _name(document: Document, names_files: bool) -> str:
    is_named = names_files or document.is_record
    return ":".join(map(str, document.origin.values())) if is_named else ""


def _named(views: list[View], name: str) -> Iterator[View]:
    """With a name, put each view on a line of its own, which begins as grep's do."""
    for view in views:
        yield from (View(f"{name}: "), view.as_line()) if name else [view]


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


def _opening(mark: Mark, kind: str, legend: Legend) -> str:
    if kind == "html":
        label = escape(printable(mark.label))
        return f'<mark data-type="{label}" style="background: {legend.background(mark.key)}">'
    if kind == "labelled html":
        return f'<mark style="background: {legend.background(mark.key)}">'
    return f"{_terminal_colour(mark, legend)}[" if kind == "colour" else "["


def _terminal_colour(mark: Mark, legend: Legend) -> str:
    return f"\x1b[1;{legend.terminal_colour(mark.key)}m"


def _closing(mark: Mark, kind: str) -> str:
    if kind == "html":
        return "</mark>"
    if kind == "labelled html":
        return f" <small>{escape(printable(mark.label))}</small></mark>"
    return f" {printable(mark.label)}]" + ("\x1b[0m" if kind == "colour" else "")
