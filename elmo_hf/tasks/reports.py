"""These functions lay out scores as tables for a terminal."""

from collections.abc import Mapping, Sequence

from elmo_hf.io.text import printable

from .spans import Scores


def score_table(rows: Mapping[str, Scores]) -> list[str]:
    """Tabulate each name's precision, recall and F1, and its support if all have one."""
    has_support = all("support" in scores for scores in rows.values())
    lines: list[list[object]] = [["", "precision", "recall", "F1"]]
    for name, scores in rows.items():
        lines.append([name, *(percent(scores[key]) for key in ("precision", "recall", "f1"))])
    if has_support:
        supports = ["support", *(scores["support"] for scores in rows.values())]
        lines = [[*line, support] for line, support in zip(lines, supports, strict=True)]
    return table(lines)


def table(rows: Sequence[Sequence[object]]) -> list[str]:
    """Align the first column on the left, and the others on the right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    name_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = []
    for name, *row in cells:
        figures = (cell.rjust(max(9, width)) for cell, width in zip(row, widths, strict=True))
        lines.append("  ".join([name.ljust(name_width), *figures]))
    return lines


def percent(share: float) -> str:
    return f"{100 * share:.2f}"
