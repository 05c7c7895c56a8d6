"""A table's rows into sentences: CoNLL and its kin, CoNLL-U, and the CSV of data sets."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from ..crf import OUTSIDE
from ..files.tables import Cells, require_width, split_table, usual_width, without_title
from ..files.text import Line, LineError
from .layout import Layout, features, find_layout, heads, names_columns
from .rows import Reading, Row, items, pair_up
from .schemes import are_labels

_NO_WORD = re.compile(r"\d+-\d+|\d+\.[1-9]\d*")  # CoNLL-U's ids of contractions and empty nodes
_END_WORDS = {"<s>", "</s>", "<eos>"}  # in any case, on a row of their own
_END_MARKS = {"EndOfSentence", "EOS"}  # in another column of the last word's row


def read_columns(lines: list[Line], word_column: str | None, label_column: str | None) -> Reading:
    asked = word_column, label_column
    is_heading = partial(names_columns, asked=asked)
    table = split_table(without_title(lines, is_heading), is_heading)
    divided = _is_divided(table)
    table = [(n, [] if _divides(cells, divided) else cells) for n, cells in table]
    table = _with_spaced_types(table)
    plain = [row for row in table if row[1] and not row[1][0].startswith("#")]
    plain = plain or [row for row in table if len(row[1]) > 1]
    headings = plain[0][1] if plain and heads(plain[0][1], plain[1:], asked) else []
    # Files that were joined repeat their heading.
    table, plain = (
        [row for row in x if not headings or row[1] != headings] for x in (table, plain)
    )
    if not plain:
        return Reading([])

    width = usual_width(plain) or len(plain[0][1])
    whole = [row for row in plain if len(row[1]) == width]
    if len(headings) == width - 1 and whole[0][1][0].isdigit():  # R names no column of row numbers
        headings = ["", *headings]
    layout = find_layout(whole, headings[:width], word_column, label_column, divided)
    if _ids_divide(table, layout):
        table = [row for row in table if row[1]]
    read = _sentence_a_row if layout.sentence_a_row else _word_a_row
    return Reading(
        [*filter(None, read(table, layout, dict(lines)))], layout.describe(), layout.notes
    )


def _word_a_row(table: list[Cells], layout: Layout, texts: dict[int, str]) -> Iterator[list[Row]]:
    sentence: list[Row] = []
    first: list[str] = []
    before: list[str] = []
    for number, cells in table:
        if cells and _is_comment(texts[number], cells, layout, inside=bool(sentence)):
            continue
        if cells:
            require_width((number, cells), layout.width)
            if layout.numbered and _NO_WORD.fullmatch(cells[0]):
                continue
        if not cells or (sentence and _begins_a_sentence(cells, before, first, layout)):
            yield sentence
            sentence = []
        if cells:
            sentence.append(_row(number, cells, layout))
            first, before = first or cells, cells
    yield sentence


def _sentence_a_row(table: list[Cells], layout: Layout, _: dict[int, str]) -> Iterator[list[Row]]:
    for number, cells in table:
        if cells and not (cells[0].startswith("#") and len(cells) != layout.width):
            require_width((number, cells), layout.width)
            yield pair_up(
                number, items(cells[layout.word]), items(cells[layout.label], labels=True)
            )


def _row(number: int, cells: list[str], layout: Layout) -> Row:
    word, label = cells[layout.word], cells[layout.label]
    if layout.key:
        label = features(label).get(layout.key, OUTSIDE)
    if not (word and label):
        raise LineError(number, "the word or its label is missing")
    if "\n" in word.strip() + label:
        raise LineError(number, 'a quoted cell runs past its line: write the word " as """"')
    return Row(number, word, label)


def _begins_a_sentence(
    cells: list[str], before: list[str], first: list[str], layout: Layout
) -> bool:
    marks = (x for x in before[layout.word + 1 :] if "E" in x and x != before[layout.word])
    return (
        any(cells[i] and cells[i] != before[i] for i in layout.ids)
        or any(cells[i] == first[i] for i in layout.counters)
        or any(_END_MARKS & {*x.split("|")} - layout.labels for x in marks)
    )


def _ids_divide(table: list[Cells], layout: Layout) -> bool:
    """Whether ids end sentences without the help of blank rows, which are then strays."""
    rows = (cells for _, cells in table)
    return any(
        len(before) == len(cells) == layout.width and cells[i] and cells[i] != before[i]
        for before, cells in (pairwise(rows) if layout.ids else ())
        for i in layout.ids
    )


def _is_comment(text: str, cells: list[str], layout: Layout, inside: bool) -> bool:
    """A row that begins with # may be the word "#" or a hashtag, and if so may be ragged."""
    if not cells[0].startswith("#"):
        return False
    spaced = bool(re.match(r"#+ +\S", text))
    if layout.numbered or len(cells) != layout.width:
        return spaced or not inside
    label = cells[layout.label]
    return spaced and not (inside or label in layout.labels or are_labels([label]))


def _is_divided(table: list[Cells]) -> bool:
    """Whether blank rows end sentences, and do not just follow a heading or a comment."""
    kinds = (bool(cells) for _, cells in table if not (cells and cells[0].startswith("#")))
    return "10" in "".join(map(str, map(int, kinds))).strip("0")[1:]


def _divides(cells: list[str], divided: bool) -> bool:
    alone = len(cells) == 1 or not divided
    ends = bool(cells) and (cells == ["EOS"] or (alone and cells[0].lower() in _END_WORDS))
    return ends or "-DOCSTART-" in cells[:2]


def _with_spaced_types(table: Sequence[Cells]) -> list[Cells]:
    """Where spaces divide the columns, a last label such as `B-Company Name` has been cut up."""
    width = usual_width([row for row in table if row[1][-1:] == [OUTSIDE]]) or usual_width(table)
    endings = Counter(" ".join(cells[width - 1 :])[2:] for _, cells in table if width > 1)

    def is_cut_up(cells: list[str]) -> bool:
        label, *more = cells[width - 1 :]
        one_off = endings[label[2:]] and endings[" ".join([label, *more])[2:]] == 1  # a stray cell
        begins = label[:2].upper() in ("B-", "I-", "E-", "S-", "L-", "U-")
        return begins and not one_off and not any(are_labels([cell]) for cell in more)

    return [
        (
            n,
            [*x[: width - 1], " ".join(x[width - 1 :])]
            if len(x) > width > 1 and is_cut_up(x)
            else x,
        )
        for n, x in table
    ]
