"""These functions find a table's heading, and pass over the title above it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from .cells import Cells, is_number, require_width, usual_width
from .files import File
from .records import Record, peek

TITLE_ROWS = 10
NAME_WORDS, NAME_CHARACTERS = 3, 40  # at most, in a column's name
INDEX = "index"  # pandas and R leave the first column, their row numbers, without a name

Row = list[str]


def find_heading(
    file: File, rows: Iterable[Cells], is_data: Callable[[str], bool] = is_number
) -> tuple[Row, Iterator[Cells]]:
    """Return the heading, if the file proves that it has one, and the rows below it.

    A cell that `is_data` is no column's name.
    """
    sample, rows = peek(rows)
    filled = [index for index, row in enumerate(sample) if row.cells]
    has_columns = any(len(_filled(row.cells)) > 1 for row in sample)
    for position, index in enumerate(filled[: 1 + TITLE_ROWS]):
        cells = sample[index].cells
        below = [sample[i].cells for i in filled[position + 1 :] if sample[i].cells != cells]
        is_title = cells[0].startswith("# ") or (has_columns and len(_filled(cells)) < 2)
        is_a_series = cells[0] == "" and len(cells) == 2  # as pandas writes one, after its index
        if (is_a_series or not is_title) and _is_heading(file, cells, below, is_data):
            # Files that were joined repeat their heading. One word alone may be a text.
            rest = islice(rows, index + 1, None)
            return cells, (row for row in rest if len(cells) == 1 or row.cells != cells)
        if not is_title and not cells[0].startswith("#"):
            break
    return [], rows


def table_records(file: File, rows: Iterable[Cells]) -> Iterator[Record]:
    heading, rows = find_heading(file, rows)
    sample, rows = peek(_with_blanks(rows) if len(heading) == 1 else (x for x in rows if x.cells))
    if not heading and sample and not file.reading.columns:
        _require_no_heading(file, sample)
    width = len(heading) or usual_width(sample) or max((len(x.cells) for x in sample), default=0)
    names = column_names(heading, width)
    # A separator may end each row, which gives a last column without a name or a value.
    needed = len(_trimmed(heading)) or width
    for row in rows:
        fits = len(_trimmed(row.cells)) <= needed <= len(row.cells)
        if not fits:
            require_width(file, row, width)
        cells = row.cells[:needed] if fits else row.cells
        yield Record(file.place(row.line), dict(zip(names, cells, strict=False)))


def column_names(heading: Row, width: int) -> Row:
    """Name each column by its heading. One without a heading of its own goes by its number."""
    if heading and not heading[0]:
        heading = [INDEX, *heading[1:]]
    names = heading[:width] + [""] * (width - len(heading))
    return [x if x and x not in names[:i] else str(i + 1) for i, x in enumerate(names)]


def _is_heading(file: File, cells: Row, below: list[Row], is_data: Callable[[str], bool]) -> bool:
    """A heading is proved by names that we or the user know, or by standing over numbers."""
    if _filled(cells) == [str(number) for number in range(len(_filled(cells)))]:  # from pandas
        return len(cells) > 1 and not any(all(map(is_number, row)) for row in below)
    asked = {name.lower() for name in file.reading.columns if not name.isdigit()}
    known = {*file.wanted.names, *asked} & {cell.lower() for cell in cells}
    if len(known) > 1 or (known and len(cells) == 1) or (asked and asked <= known):
        return True
    columns = _columns(below, len(cells))
    if any(map(is_data, _filled(cells))) or not _may_be_names(cells, columns):
        return False
    return bool(known) or any(map(_is_numbers, columns))


def _require_no_heading(file: File, rows: list[Cells]) -> None:
    """Refuse a first row of short names over longer texts, which may be a heading or a record."""
    first, *others = [row for row in rows if len(_filled(row.cells)) > 1] or rows
    columns = _columns([row.cells for row in others], len(first.cells))
    if any(map(is_number, first.cells)) or not _may_be_names(first.cells, columns):
        return
    for number, (name, column) in enumerate(zip(first.cells, columns, strict=False), start=1):
        if (len(columns) > 1 or name.isidentifier()) and _are_longer(column, name):
            labels = ", and likewise --label-column" if len(columns) > 1 else ""
            raise file.place(first.line).error(
                f"{name!r} may be a heading or a text: give --text-column {name!r} if it is a "
                f"heading, and else --text-column {number}{labels}"
            )


def _may_be_names(cells: Row, columns: Sequence[Sequence[str]]) -> bool:
    recurs = any(cell and cell in column for cell, column in zip(cells, columns, strict=False))
    are_short = all(len(x) <= NAME_CHARACTERS and len(x.split()) <= NAME_WORDS for x in cells)
    return are_short and not recurs


def _with_blanks(rows: Iterable[Cells]) -> Iterator[Cells]:
    """Keep the blank lines within a single column, since a spreadsheet writes empty cells so."""
    blanks: list[Cells] = []
    for row in rows:
        if row.cells:
            yield from (*blanks, row)
            blanks = []
        else:
            blanks.append(Cells(row.line, [""]))


def _columns(rows: list[Row], width: int) -> list[tuple[str, ...]]:
    return list(zip(*(row for row in rows if len(row) == width), strict=True))


def _is_numbers(column: Sequence[str]) -> bool:
    return any(column) and all(map(is_number, _filled(column)))


def _are_longer(column: Sequence[str], name: str) -> bool:
    longer = sum(len(x.split()) > len(name.split()) or len(x) > NAME_CHARACTERS for x in column)
    return longer >= 0.9 * len(column)


def _filled(cells: Sequence[str]) -> Row:
    return [cell for cell in cells if cell]


def _trimmed(cells: Row) -> Row:
    end = max((index + 1 for index, cell in enumerate(cells) if cell), default=0)
    return cells[:end]
