"""CoNLL-2005 and CoNLL-2012 have a column of brackets, such as `(ARG0*`, for each predicate.

The word is in the first column of CoNLL-2005, and in the fourth of CoNLL-2012 and of PropBank.
"""

import re
from collections.abc import Iterator, Sequence

from elmo_hf.io.files import File
from elmo_hf.io.formats import refusal
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import conll2012
from elmo_hf.tasks.spans import are_brackets, from_brackets, to_iob2

from .frames import NO_PREDICATE, PREDICATE, FramedSentence

_OPENS_A_ROLE = re.compile(r"\((?:[CR]-)?(?:V[*)]|A[0-9A][*)-]|AM-|ARG)")
_OPENS_THE_PREDICATE = re.compile(rf"\({PREDICATE}[*)]")
_A_SENSE = re.compile(r"\w+\.\d\d")  # such as sell.01


def recognise(file: File) -> bool:
    rows = conll2012.sample_rows(file)
    has_brackets = any(are_brackets([cell]) for cells in rows for cell in cells[1:])
    if not has_brackets and _has_roles_on_heads(rows):
        what = "CoNLL-2008, CoNLL-2009 or Universal PropBank, with roles on head words alone"
        raise refusal(file, f"{what}, where ours cover whole phrases")
    return has_brackets


def read(file: File, notes: Notes) -> Iterator[FramedSentence]:
    column = conll2012.word_column(file, _usual_word_column(file), notes)
    for sentence in conll2012.annotated(conll2012.read_sentences(file), _has_roles, notes):
        frames = [
            _labels(sentence, number, cells)
            for number, cells in enumerate(sentence.columns(), start=1)
            if number > column + 1 and any(map(_OPENS_A_ROLE.search, cells))
        ]
        whole = [labels for labels in frames if f"B-{PREDICATE}" in labels]
        notes.count(NO_PREDICATE, len(frames) - len(whole))
        yield FramedSentence(sentence.place, sentence.words(column), whole)


def _usual_word_column(file: File) -> int | None:
    rows = conll2012.sample_rows(file)
    if conll2012.has_its_first_columns(rows):
        return conll2012.WORD_COLUMN
    # CoNLL-2005's file of propositions alone has a lemma or a dash there. Others count their words.
    no_words = sum(cells[0] == "-" or cells[0].isdigit() for cells in rows)
    has_one_name = len(rows) > 1 and len({cells[0] for cells in rows}) == 1
    return None if 2 * no_words > len(rows) or has_one_name else 0


def _labels(sentence: conll2012.Sentence, number: int, cells: Sequence[str]) -> list[str]:
    whole = "".join(cells)
    if not are_brackets(cells) or whole.count("(") != whole.count(")"):
        raise sentence.place.error(f"in column {number}, a bracket such as (ARG0* is not whole")
    labels = from_brackets(cells)
    if f"B-{PREDICATE}" not in labels:  # it may lie inside one of its own arguments
        for index, cell in enumerate(cells):
            if _OPENS_THE_PREDICATE.search(cell):
                labels[index] = f"B-{PREDICATE}"
    return to_iob2(labels)


def _has_roles(sentence: conll2012.Sentence) -> bool:
    return any(_OPENS_A_ROLE.search(cell) for cells in sentence.rows for cell in cells)


def _has_roles_on_heads(rows: list[list[str]]) -> bool:
    return any(cells[0].isdigit() and any(map(_A_SENSE.fullmatch, cells[2:])) for cells in rows)
