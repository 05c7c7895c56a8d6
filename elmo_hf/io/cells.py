"""These functions cut lines into cells: CSV, TSV, and columns between spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from .files import File, Line
from .records import SAMPLE, peek
from .text import MAX_LINE_CHARACTERS

MAX_COLUMNS = 10_000
SEPARATORS = "\t;,| "  # of two that fit a file equally well, the first is the less likely by chance
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)([eE][-+]?\d+)?")
_NO_ROW = re.compile(r"sep=.|\|( *:?-{3,}:? *\|)+")  # Excel's note, and Markdown's rule


class Cells(NamedTuple):
    line: int  # the first, if a quoted cell has several
    cells: list[str]  # a blank row has none


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def separator_of(file: File) -> str | None:
    """Find the separator that cuts most rows into equally many cells. A single column has none."""
    sample = [text[: 10 * MAX_COLUMNS] for text in file.data_sample]
    if not sample:
        return None
    if stated := re.fullmatch(r"sep=(.)", sample[0]):  # Excel's own note
        return stated[1]
    if sample[0].strip('" ').lower() in file.wanted.names:  # the heading of a single column
        return None
    fits = {separator: _fit(sample, separator) for separator in SEPARATORS}
    if "columns" not in file.wanted.formats:
        del fits[" "]
    best = max(fits, key=fits.__getitem__)
    needed = 1 if ".tsv" in file.suffixes and best not in "\t " else 0.5
    return best if fits[best] >= needed else None


def _fit(sample: list[str], separator: str, quote: str = '"') -> float:
    """Measure the share of the rows that a separator cuts into the usual number of cells."""
    if separator == " ":
        widths = [len(text.split()) for text in sample]
    else:
        rows = _parsed([text.rstrip(" ") for text in sample], separator, quote)
        widths = [len(cells) for cells in rows if any(cells)]
    several = [width for width in widths if width > 1]
    if separator == "\t":  # which is never there by chance, and may not heed quotation marks
        unquoted = sum("\t" in text for text in sample) / len(sample)
        return max(unquoted, len(several) / max(1, len(widths)))
    if not several:
        return 0
    usual = Counter(several).most_common(1)[0][1]
    if separator == " ":  # in CoNLL-2009 and 2012 each sentence has a width of its own
        runs = (len(list(run)) for _, run in groupby(several))
        usual = max(usual, sum(length for length in runs if length > 2))
    return usual / len(widths)


def read_cells(file: File, separator: str) -> Iterator[Cells]:
    lines = (line for line in file.lines() if not _NO_ROW.fullmatch(line.text))
    rows: Iterator[Cells]
    if separator == " ":
        rows = (Cells(number, _between_spaces(text)) for number, text in lines)
    elif separator == "\t":
        rows = _between_tabs(file, lines)
    else:
        rows = _quoted(file, lines, separator, _quotation_mark(file, separator))
    for line, cells in rows:
        if len(cells) > MAX_COLUMNS:
            raise file.place(line).error(f"more than {MAX_COLUMNS:,} columns")
        is_blank = cells != [""] and not "".join(cells).strip(" \t")  # pandas writes one as ""
        yield Cells(line, [] if is_blank else [cell.strip(" \t") or cell for cell in cells])


def usual_width(rows: Iterable[Cells]) -> int:
    widths = Counter(len(cells) for _, cells in rows if cells and not cells[0].startswith("#"))
    return max(widths, key=widths.__getitem__, default=0)


def require_width(file: File, row: Cells, width: int) -> None:
    if len(row.cells) != width:
        cause = f"{len(row.cells)} columns, where the other rows have {width}"
        raise file.place(row.line).error(cause + file.other_formats)


def _quotation_mark(file: File, separator: str) -> str:
    """Return the apostrophe if only with that all rows are equally wide, and else the usual one."""
    if not any(f"{separator}'" in line for line in file.data_sample):
        return '"'
    with_apostrophes, usual = (_fit(file.data_sample, separator, mark) for mark in "'\"")
    return "'" if with_apostrophes == 1 > usual else '"'


def _between_spaces(text: str) -> list[str]:
    if not text.strip(" \t"):
        return []
    cells = re.split("[ \t]+", text.strip(" \t"), maxsplit=MAX_COLUMNS)
    is_quoted = len(cells) > 1 and _all_quoted(cells)
    return [_parsed([cell], " ")[0][0] for cell in cells] if is_quoted else cells


def _between_tabs(file: File, lines: Iterator[Line]) -> Iterator[Cells]:
    """Read quoted cells if Excel or pandas wrote them, and else take quotation marks as text."""
    for line in lines:
        row = _split_at_tabs(line)
        if any(cell.startswith('"') for cell in row.cells):
            ahead, lines_again = peek(chain([line], lines))
            if _has_quoted_cells(file, [text for _, text in ahead]):
                yield from _quoted(file, lines_again, "\t")
            else:
                yield from map(_split_at_tabs, lines_again)
            return
        yield row


def _split_at_tabs(line: Line) -> Cells:
    return Cells(line.number, line.text.split("\t", MAX_COLUMNS) if line.text else [])


def _has_quoted_cells(file: File, texts: list[str]) -> bool:
    """Tell whether the csv module reads these lines, and could have written them."""
    rows = [text for text in file.data_sample if "\t" in text]
    if rows and all(re.fullmatch(r'"\w+"', cell) for cell in rows[0].split("\t")):
        return True  # as its heading shows
    tabs = Counter(text.count("\t") for text in [x for x in rows if '"' not in x] or rows)
    usual = max(tabs, key=tabs.__getitem__, default=0)
    reader = csv.reader((f"{text}\n" for text in texts), "excel-tab", strict=True)
    done = 0
    while True:
        try:
            cells = _next_row(reader)
        except csv.Error:
            return reader.line_num == SAMPLE and done > 0  # the sample may end inside a cell
        if cells is None:
            return True
        lines, done = texts[done : reader.line_num], reader.line_num
        filled = [text for text in lines if text.strip() and not text.startswith("# ")]
        were_rows = usual > 0 and all(text.count("\t") == usual for text in filled)
        if filled and were_rows and (len(lines) > 1 or len(cells) != usual + 1):
            return False  # a quotation mark has swallowed whole cells
        if filled and len(lines) == 1 and not _is_as_written(lines[0].split("\t"), cells):
            return False


def _is_as_written(raw: list[str], cells: list[str]) -> bool:
    """A program quotes every text, or only those that hold a quotation mark or a separator."""
    if len(raw) != len(cells) or _all_quoted(raw):
        return True
    pairs = zip(raw, cells, strict=True)
    return all('"' not in x if text == x else re.search('[",;]', x) for text, x in pairs)


def _all_quoted(cells: Sequence[str]) -> bool:
    texts = [cell for cell in cells if cell and not is_number(cell)]
    return bool(texts) and all(re.fullmatch('"(?:[^"]|"")*"', text) for text in texts)


def _quoted(file: File, lines: Iterator[Line], separator: str, quote: str = '"') -> Iterator[Cells]:
    for number, text in lines:
        is_remark = text.startswith("# ") and text.count(quote) % 2 == 1
        if quote not in text or is_remark:
            yield Cells(number, text.split(separator, MAX_COLUMNS) if text.strip(" ") else [])
            continue
        texts = (f"{x}\n" for x in chain([text], (later.text for later in lines)))
        reader = csv.reader(
            texts, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
        )
        try:
            yield Cells(number, _next_row(reader) or [])
        except csv.Error as error:
            advice = 'a quotation mark in a quoted cell is written twice, as in """"'
            cause = f"a quoted cell does not end rightly ({error}): {advice}"
            raise file.place(number).error(cause) from None


def _parsed(texts: list[str], separator: str, quote: str = '"') -> list[list[str]]:
    reader = csv.reader(texts, delimiter=separator, quotechar=quote)
    return list(iter(lambda: _next_row(reader), None))


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    """Read a row, whose cells may be long. The csv module's limit is global, so it is put back."""
    limit = csv.field_size_limit(MAX_LINE_CHARACTERS)
    try:
        return next(reader, None)
    finally:
        csv.field_size_limit(limit)
