"""CoNLL-2012 and its kin have a word a row, and a number of columns that varies by sentence."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes, Place
from elmo_hf.tasks.spans import are_brackets

WORD_COLUMN = 3  # from 0, after the document's name, its part and the word's number
UNANNOTATED = "documents left out as never annotated for this task"
TELLING_WORDS = 200  # a document of so many words has a name and a verb, if anyone marked them

_BOUNDARY = re.compile(r"#\s*(begin|end) document\s*(\(?(?P<name>[^);]*))?", re.IGNORECASE)


class Sentence(NamedTuple):
    document: str | int  # its name, or else its number
    part: tuple[object, ...]  # the same for all sentences of one part of a document
    place: Place  # of its first word
    rows: list[list[str]]  # without empty cells

    def place_of(self, row: int) -> Place:
        return self.place._replace(number=self.place.number + row)

    def columns(self) -> list[tuple[str, ...]]:
        for index, cells in enumerate(self.rows):
            if len(cells) != len(self.rows[0]):
                cause = f"{len(cells)} columns, where this sentence has {len(self.rows[0])}"
                raise self.place_of(index).error(cause)
        return list(zip(*self.rows, strict=True))

    def words(self, column: int) -> list[str]:
        """Read the words, and refuse a column that plainly holds something else."""
        for index, cells in enumerate(self.rows):
            if len(cells) <= column:
                raise self.place_of(index).error(
                    f"{len(cells)} columns, where the word is in column {column + 1}; "
                    "--word-column names another"
                )
        words = [cells[column] for cells in self.rows]
        if set(words) == {"[WORD]"}:
            raise self.place.error(
                "every word is [WORD]: this is a _skel file, which OntoNotes' script "
                "skeleton2conll.sh turns into a _conll file with the words"
            )
        if are_brackets(words) and any(word.startswith("(") for word in words):
            cause = f"column {column + 1} holds brackets, and not words: give --word-column"
            raise self.place.error(cause)
        return words


def sample_rows(file: File) -> list[list[str]]:
    return [_cells(line) for line in file.data_sample]


def has_its_first_columns(rows: Sequence[Sequence[str]]) -> bool:
    """Tell whether the rows begin as in CoNLL-2012: a name, a part, a number and a word."""
    return bool(rows) and all(
        len(cells) > WORD_COLUMN and cells[1].lstrip("-").isdigit() and cells[2].isdigit()
        for cells in rows
    )


def word_column(file: File, usual: int | None, notes: Notes) -> int:
    """Give the column from 0 that the user has named, or else the format's."""
    asked = file.reading.word_column
    if asked is not None and (not asked.isdigit() or int(asked) < 1):
        raise ValueError(f"{file.name} has no heading: give --word-column as a number from 1")
    column = usual if asked is None else int(asked) - 1
    if column is None:
        raise ValueError(
            f"{file.name}: nothing says which column has the words, as in "
            f"{file.data_sample[0]!r:.60}: give --word-column as a number from 1"
        )
    notes.choose(f"words from column {column + 1}")
    return column


def annotated(
    sentences: Iterable[Sentence],
    has_labels: Callable[[Sentence], bool],
    notes: Notes,
    min_words: int = TELLING_WORDS,
) -> Iterator[Sentence]:
    """Leave out whole documents without labels, since OntoNotes has each layer for only some."""
    for _, group in groupby(sentences, key=lambda sentence: sentence.document):
        document = list(group)
        if any(map(has_labels, document)) or sum(len(x.rows) for x in document) < min_words:
            yield from document
        else:
            notes.count(UNANNOTATED)


def read_sentences(file: File) -> Iterator[Sentence]:
    names_its_document = has_its_first_columns(sample_rows(file))
    begun, name, first = 0, "", 0
    rows: list[list[str]] = []

    def sentence() -> Sentence:
        if begun or not names_its_document:
            return Sentence(name or begun, (begun,), file.place(first), rows)
        return Sentence(rows[0][0], tuple(rows[0][:2]), file.place(first), rows)

    for number, line in file.lines():
        boundary = _BOUNDARY.match(line)
        is_a_comment = line.startswith("#") and not rows and not _is_a_row(line)
        if line.strip() and not boundary and not is_a_comment:
            first = first if rows else number
            rows.append(_cells(line))
        elif rows:
            yield sentence()
            rows = []
        if boundary and boundary[1].lower() == "begin":
            begun, name = begun + 1, boundary["name"].strip()
    if rows:
        yield sentence()


def _cells(line: str) -> list[str]:
    cells = line.split("\t") if "\t" in line.strip() else line.split()
    return [cell.strip(" ") for cell in cells if cell.strip(" ")]


def _is_a_row(line: str) -> bool:
    """Tell a row for the word "#", which has columns of brackets, from a comment."""
    cells = _cells(line)
    return cells[0] == "#" and len(cells) > 2 and are_brackets(cells[-1:])
