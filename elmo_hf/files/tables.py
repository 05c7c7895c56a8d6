"""Lines into rows of cells, whatever divides and quotes them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from .text import Line, LineError

Cells = tuple[int, list[str]]  # with the number of their first line

MAX_COLUMNS = 10_000
SAMPLE_LINES = 1000  # from which the delimiter is told
TITLE_LINES = 10


def without_title(lines: Sequence[Line], is_heading: Callable[[list[str]], bool]) -> Sequence[Line]:
    """Above its heading, a spreadsheet may have a title and remarks, in one cell each."""
    for index, (_, text) in enumerate(lines[:TITLE_LINES]):
        cells = re.findall(r'[^,;|\t" ][^,;|\t"]*', text[:MAX_COLUMNS])
        if len(cells) > 1 and not text.startswith("# "):
            return lines[index:] if is_heading(cells) else lines
    return lines


def split_table(
    lines: Sequence[Line], is_heading: Callable[[list[str]], bool], words: bool = True
) -> list[Cells]:
    """A blank row has no cells. In a table of `words`, spaces may divide the columns, empty cells
    may only line the others up, and # may begin a comment."""
    lines = [(number, text) for number, text in lines if not re.fullmatch("sep=.", text)]
    written = (text for _, text in lines if text.strip() and not (words and text[0] == "#"))
    sample = [text[: MAX_COLUMNS * 10] for text in islice(written, SAMPLE_LINES)]
    if not words and sample and "\t" in sample[0]:
        return _trimmed(_split_lines(lines, "\t" if _quotes_between_tabs(lines) else None, True))
    if delimiter := _delimiter(sample, is_heading) or ("" if words else ","):
        return _trimmed(_split_lines(lines, delimiter))
    rows = _split_lines(lines, "\t" if _quotes_between_tabs(lines) else None)
    squeezed = [(number, [cell for cell in cells if cell]) for number, cells in rows]
    return min(_without_empty_columns(_trimmed(rows)), squeezed, key=_ragged)


def usual_width(rows: Sequence[Cells]) -> int:
    widths = Counter(len(cells) for _, cells in rows if cells and not cells[0].startswith("#"))
    return max(widths, key=widths.__getitem__, default=0)


def column_named(name: str, headings: Sequence[str], width: int, line: int) -> int:
    """By its heading, in any case, or by its number from 1."""
    names = {heading.lower(): index for index, heading in enumerate(headings) if heading}
    names |= {str(index + 1): index for index in range(width)}
    if name.lower() not in names:
        raise LineError(line, f"no column {name!r}: choose from {', '.join(names)}")
    return names[name.lower()]


def require_width(row: Cells, width: int) -> None:
    if len(row[1]) != width:
        raise LineError(row[0], f"{len(row[1])} columns, where the other rows have {width}")


def _delimiter(sample: list[str], is_heading: Callable[[list[str]], bool]) -> str | None:
    """That of a spreadsheet's export; None for tabs and spaces."""
    counts = {mark: sum(mark in text for text in sample) for mark in ",;|"}
    if not sample or all("\t" in text.strip() for text in sample):
        return None
    for mark in sorted(counts, key=lambda mark: -sample[0].count(mark)):
        if "\t" not in sample[0] and is_heading(next(csv.reader(sample[:1], delimiter=mark))):
            return mark
    mark = max(counts, key=counts.__getitem__)
    spaced = [text for text in sample if len(text.replace(f"{mark} ", mark).split()) > 1]
    uneven = len({len(text.split()) for text in sample}) > 2  # as sentences are
    return mark if counts[mark] > len(spaced) or (counts[mark] == len(sample) and uneven) else None


def _quotes_between_tabs(lines: Sequence[Line]) -> bool:
    """In CoNLL a quotation mark is a word. It quotes if the csv module would write these lines."""
    texts, written = [f"{text}\n" for _, text in lines], io.StringIO()
    if not (any('"' in text for text in texts) and any("\t" in text.strip() for text in texts)):
        return False
    try:
        rows = list(csv.reader(texts, "excel-tab"))
    except csv.Error:
        return False
    csv.writer(written, "excel-tab", lineterminator="\n").writerows(rows)
    swallowed = (x for row in rows for x in row if "\t" in x and (x[0] == "\t" or "\n" in x))
    return written.getvalue() == "".join(texts) and not any(swallowed)


def _split_lines(lines: Sequence[Line], delimiter: str | None, tabs: bool = False) -> list[Cells]:
    rows, remaining = [], iter(lines)
    for number, text in remaining:
        if delimiter is None:
            tabbed = "\t" in text.rstrip(" \t") or (tabs and "\t" in text)
            cells = text.split("\t", MAX_COLUMNS) if tabbed else _between_spaces(text)
            cells = _unquoted(cells) if '"' in text else cells
        elif '"' in text and not (text.startswith("# ") and text.count('"') % 2):
            cells = _read_quoted(number, text, remaining, delimiter)
        else:
            cells = text.split(delimiter, MAX_COLUMNS)
        if len(cells) > MAX_COLUMNS:
            raise LineError(number, f"more than {MAX_COLUMNS:,} columns")
        blank = not "".join(cells).strip(" \t")
        rows.append((number, [] if blank else [cell.strip(" \t") or cell for cell in cells]))
    return rows


def _between_spaces(text: str) -> list[str]:
    return re.split(" +", text.strip(" \t"), maxsplit=MAX_COLUMNS)


def _unquoted(cells: list[str]) -> list[str]:
    """R and some spreadsheets quote every cell that is not a number."""
    texts = [cell.strip(" ") for cell in cells if not re.fullmatch(r"[-\d.]*", cell.strip(" "))]
    if len(cells) < 2 or not all(re.fullmatch('"(?:[^"]|"")+"|"{2,3}', text) for text in texts):
        return cells
    return [cell.strip(" ")[1:-1].replace('""', '"') if '"' in cell else cell for cell in cells]


def _read_quoted(number: int, text: str, remaining: Iterator[Line], delimiter: str) -> list[str]:
    """A quoted cell may run on into the remaining lines."""
    texts = (f"{x}\n" for x in chain([text], (later for _, later in remaining)))
    try:
        return next(csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        advice = 'a quotation mark in a quoted cell is written twice, as in """"'
        raise LineError(number, f"a quoted cell does not end rightly ({error}): {advice}") from None


def _trimmed(rows: list[Cells]) -> list[Cells]:
    width = usual_width(rows)
    return [(n, cells if any(cells[width:]) else cells[:width]) for n, cells in rows]


def _without_empty_columns(rows: list[Cells]) -> list[Cells]:
    width = usual_width(rows)
    whole = [cells for _, cells in rows if len(cells) == width]
    kept = [index for index in range(width) if any(cells[index] for cells in whole)]
    return [(n, [cells[i] for i in kept] if len(cells) == width else cells) for n, cells in rows]


def _ragged(rows: list[Cells]) -> int:
    width = usual_width(rows)
    return sum(len(cells) != width for _, cells in rows if cells and not cells[0].startswith("#"))
