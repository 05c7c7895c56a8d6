"""CoNLL-2012, CoNLL-2009 and CoNLL-2005 add a column for each predicate of a sentence.

CoNLL-2012 gives its entities, and CoNLL-2009 its parts of speech. Other columns take an option.
"""

from collections.abc import Iterator

from elmo_hf.io.files import File
from elmo_hf.io.records import Notes
from elmo_hf.tasks.reading import conll2012
from elmo_hf.tasks.spans import are_brackets, from_brackets
from elmo_hf.tasks.tagging.sentences import LabelledWord, Sentence

FIXED_COLUMNS = 8  # at least, in any of them
ENTITIES_2012 = 10  # columns are counted from 0
WIDTH_2009, WORDS_2009, POS_2009 = 14, 1, 4


def recognise(file: File) -> bool:
    rows = conll2012.sample_rows(file)
    if not rows or any(len(cells) < FIXED_COLUMNS for cells in rows):
        return False
    ends_in_brackets = are_brackets(cells[-1] for cells in rows if cells[-1] != "-")
    has_brackets = any(are_brackets([cell]) for cell in rows[0])
    is_2012 = conll2012.has_its_first_columns(rows)
    widens = all(cells[0][0].isdigit() for cells in rows) and len({*map(len, rows)}) > 1
    is_tabbed = all("\t" in line for line in file.data_sample)
    return (
        _is_2009(rows) or (widens and is_tabbed) or (has_brackets and (is_2012 or ends_in_brackets))
    )


def read(file: File, notes: Notes) -> Iterator[Sentence]:
    usual_words, usual_labels = _usual_columns(conll2012.sample_rows(file))
    word_column = conll2012.word_column(file, usual_words, notes)
    asked = next(iter(file.reading.label_columns), "")
    label_column = int(asked) - 1 if asked.isdigit() and int(asked) else usual_labels
    if label_column is None or (asked and not asked.isdigit()):
        raise ValueError(f"{file.name} has no heading: give --label-column as a number from 1")
    notes.choose(f"labels from column {label_column + 1}")

    def cells_of(sentence: conll2012.Sentence) -> tuple[str, ...]:
        columns = sentence.columns()
        if label_column >= len(columns):
            raise sentence.place.error(f"no column {label_column + 1}, among {len(columns)}")
        return columns[label_column]

    sentences = conll2012.read_sentences(file)
    for sentence in conll2012.annotated(sentences, lambda x: set(cells_of(x)) != {"*"}, notes):
        cells = cells_of(sentence)
        labels = from_brackets(cells) if are_brackets(cells) else cells
        pairs = enumerate(zip(sentence.words(word_column), labels, strict=True))
        yield Sentence([LabelledWord(sentence.place_of(row), *pair) for row, pair in pairs])


def _usual_columns(rows: list[list[str]]) -> tuple[int | None, int | None]:
    if conll2012.has_its_first_columns(rows):
        cells = [row[ENTITIES_2012] for row in rows if len(row) > ENTITIES_2012 + 1]
        has_entities = len(cells) == len(rows) and are_brackets(cells) and "(V*)" not in cells
        return conll2012.WORD_COLUMN, ENTITIES_2012 if has_entities else None
    return (WORDS_2009, POS_2009) if _is_2009(rows) else (None, None)


def _is_2009(rows: list[list[str]]) -> bool:
    return all(len(cells) >= WIDTH_2009 and cells[0].isdigit() for cells in rows)
