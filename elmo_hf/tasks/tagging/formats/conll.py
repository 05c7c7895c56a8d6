"""CoNLL-2003 and its kin, and the CSV files of data sets, are tables with comments and blank rows.

This module makes a clean table of one, in which a blank row is a record without values.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from elmo_hf.io.cells import Cells, is_number, read_cells, require_width, separator_of, usual_width
from elmo_hf.io.conllu import NO_WORD
from elmo_hf.io.files import File
from elmo_hf.io.formats import refusal
from elmo_hf.io.headings import column_names, find_heading
from elmo_hf.io.records import Notes, Record
from elmo_hf.io.table import Table
from elmo_hf.model.label_schemes import OUTSIDE
from elmo_hf.tasks.tagging.schemes import are_labels
from elmo_hf.tasks.tagging.sentences import Sentence

from . import lists, residues, spans, word_rows

SEPARATORS = {"tsv": "\t", "csv": ",;|", "columns": " "}  # by the name of the format
END_WORDS = {"<s>", "</s>", "<eos>"}  # in any case, on a row of their own
FEW_FAULTS, FAULTY_SHARE = 2, 0.2  # with more rows of a wrong width, a file is no table at all


def recognise(file: File) -> bool:
    return separator_of(file) is not None


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    given = (
        Cells(x.line, []) if "-DOCSTART-" in " ".join(x.cells[:2]) else x for x in _cells(file)
    )
    heading, rows = find_heading(file, given, is_data=lambda x: is_number(x) or are_labels([x]))
    cleaned = _without_end_words(list(rows))
    cleaned = _with_spaced_types(_without_empty_cells(cleaned, has_heading=bool(heading)))
    table = Table(_records(file, heading, cleaned), file.reading, False, sample_size=None)
    if len(table.keys) == 1:
        raise table.sample[0].place.error("one column, where a word and its label are needed")
    if table.keys:
        layout = next(x for x in (spans, residues, word_rows, lists) if x.recognise(table))
        yield from layout.read(table, notes)


def _cells(file: File) -> Iterator[Cells]:
    found, allowed = separator_of(file), SEPARATORS.get(file.reading.input_format or "")
    if allowed and not (found and found in allowed):
        return read_cells(file, allowed[0])
    return read_cells(file, found or " ")


def _records(file: File, heading: list[str], rows: list[Cells]) -> Iterator[Record]:
    plain = [row.cells for row in rows if row.cells and not row.cells[0].startswith("#")]
    width = usual_width(rows) or max((len(row.cells) for row in rows), default=0)
    faults = sum(len(cells) != width for cells in plain)
    is_no_table = (
        faults > max(FEW_FAULTS, FAULTY_SHARE * len(plain)) or 0 < len(plain) <= 2 * faults
    )
    if is_no_table and not file.reading.input_format:
        raise refusal(file)
    if len(heading) == width - 1 and plain and plain[0][0].isdigit():  # R names no row numbers
        heading = ["", *heading]
    names, last_cells = column_names(heading, width), {cells[-1] for cells in plain}
    is_numbered = width > 2 and bool(plain) and all(x[0][:1].isdigit() for x in plain)
    may_have_wide_comments = not heading or _is_divided(rows)

    def is_a_comment(cells: list[str], is_in_a_sentence: bool) -> bool:
        """A row that begins with # may also be the word "#" or a hashtag."""
        is_spaced = re.match(r"#+ +\S", " ".join(cells[:2])) is not None
        if is_numbered or len(cells) != width:
            return is_spaced or not is_in_a_sentence
        has_a_label = cells[-1] in last_cells or any(are_labels([x]) for x in cells[1:])
        return is_spaced and may_have_wide_comments and not (is_in_a_sentence or has_a_label)

    is_in_a_sentence = has_begun = False
    for row in rows:
        first = row.cells[0] if row.cells else ""
        if first.startswith("#") and is_a_comment(row.cells, is_in_a_sentence):
            continue
        is_in_a_sentence = bool(row.cells)
        has_begun |= is_in_a_sentence
        if row.cells:
            require_width(file, row, width)
        if has_begun and not (is_numbered and NO_WORD.fullmatch(first) and width > 3):
            yield Record(file.place(row.line), dict(zip(names, row.cells, strict=False)))


def _is_divided(rows: list[Cells]) -> bool:
    """Tell whether blank rows end sentences, and do not just follow a heading or a comment."""
    kinds = (bool(cells) for _, cells in rows if not (cells and cells[0].startswith("#")))
    return sum(is_filled for is_filled, _ in groupby(kinds)) > 1


def _without_end_words(rows: list[Cells]) -> list[Cells]:
    """Put a blank row for each that ends a sentence, such as MeCab's EOS."""
    is_divided = _is_divided(rows)

    def ends_a_sentence(cells: list[str]) -> bool:
        may_end_one = len(cells) == 1 or (bool(cells) and not is_divided)
        return cells in (["EOS"], [""]) or (may_end_one and cells[0].lower() in END_WORDS)

    return [Cells(row.line, []) if ends_a_sentence(row.cells) else row for row in rows]


def _without_empty_cells(rows: list[Cells], has_heading: bool) -> list[Cells]:
    """Drop the empty cells that end a row, or that only line the other cells up."""
    if not has_heading:
        squeezed = [x if all(x.cells) else Cells(x.line, [*filter(None, x.cells)]) for x in rows]
        widths = {len(cells) for _, cells in squeezed if cells and not cells[0].startswith("#")}
        if len(widths) == 1 and widths != {1}:
            return squeezed
    width = usual_width(rows) or None
    return [Cells(n, cells if any(cells[width:]) else cells[:width]) for n, cells in rows]


def _with_spaced_types(rows: Sequence[Cells]) -> list[Cells]:
    """Join a last label such as `B-Company Name`, which spaces between the columns have cut up."""
    width = usual_width(row for row in rows if row.cells[-1:] == [OUTSIDE]) or usual_width(rows)
    if width < 2:
        return list(rows)
    types = Counter(" ".join(cells[width - 1 :])[2:] for _, cells in rows)

    def joined(cells: list[str]) -> list[str]:
        label, *more = cells[width - 1 :]
        whole = " ".join([label, *more])
        is_a_stray = types[label[2:]] and types[whole[2:]] == 1
        is_of_an_entity = label[:2].upper() in ("B-", "I-", "E-", "S-", "L-", "U-")
        is_cut_up = is_of_an_entity and not is_a_stray and not any(are_labels([x]) for x in more)
        return [*cells[: width - 1], whole] if is_cut_up else cells

    return [Cells(x.line, joined(x.cells)) if len(x.cells) > width else x for x in rows]
