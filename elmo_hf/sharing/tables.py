"""The demo shows numbers in HTML tables, which stay legible at any width and in either theme."""

from collections.abc import Iterable, Sequence
from html import escape

import numpy as np

from elmo_hf.io.results import Row
from elmo_hf.io.text import printable

from .pictures import WordInContext, context_of

TABLE_STYLE = """<style>
.results .layers { display: flex; flex-wrap: wrap; gap: 1rem 1.5rem }
.results .scrolling { max-width: 100%; overflow-x: auto }
.results .scrolling :is(th, td) { padding: 0.4em; text-align: center; white-space: nowrap }
.results .scrolling td { color: black !important }
.results th { overflow-wrap: normal; word-break: normal }
.results :is(ol, p) { margin: 0 }
</style>"""
_ABOUT_COSINES = (
    "Each cell is the cosine between two uses, which is 1 if they are alike. "
    "Layer 0 sees only the spelling, and the others see the sentence too."
)


def row_table(row: Row) -> str:
    """Show each value of a row beside its name."""
    lines = (f"<tr><th>{_text(name)}</th><td>{_text(x)}</td></tr>" for name, x in row.items())
    return f"<table>{''.join(lines)}</table>"


def uses_tables(uses: Sequence[WordInContext], cosines: np.ndarray) -> str:
    """List a word's uses, and show their cosines as one shaded table for each layer."""
    items = "".join(f"<li>{escape(context_of(use))}</li>" for use in uses)
    lowest = min(float(cosines.min()), 0.99)
    tables = "".join(_layer_table(layer, square, lowest) for layer, square in enumerate(cosines))
    return f'<ol>{items}</ol><p>{_ABOUT_COSINES}</p><div class="layers">{tables}</div>'


def _layer_table(layer: int, cosines: np.ndarray, lowest: float) -> str:
    def cell(cosine: float) -> str:
        lightness = 97 - 32 * (cosine - lowest) / (1 - lowest)
        return f'<td style="background: hsl(210 80% {lightness:.0f}%)">{cosine:.2f}</td>'

    numbers = [f"<th>{number}</th>" for number in range(1, 1 + len(cosines))]
    rows = [_line([f"<th>Layer {layer}</th>", *numbers])]
    rows += [_line([number, *map(cell, row)]) for number, row in zip(numbers, cosines, strict=True)]
    return f'<div class="scrolling"><table>{"".join(rows)}</table></div>'


def _line(cells: Iterable[str]) -> str:
    return f"<tr>{''.join(cells)}</tr>"


def _text(value: object) -> str:
    return escape(printable(str(value), keep="\n\t"))
