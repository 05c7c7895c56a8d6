"""A column of words or labels is chosen by an option, else by its heading, else by its place.

What its cells hold never chooses a column, but it may show that a choice is wrong.
"""

import re
from collections import Counter
from itertools import pairwise

from elmo_hf.io.cells import is_number
from elmo_hf.io.records import SAMPLE
from elmo_hf.io.table import Table
from elmo_hf.model.label_schemes import OUTSIDE
from elmo_hf.tasks.spans import are_brackets
from elmo_hf.tasks.tagging.schemes import holds_entities

WORD_NAMES = ["tokens", "words", "token", "word", "form", "text", "sentence", "sequence", "seq"]
LABEL_RANKS = [  # of two columns, that of the earlier rank is taken
    ["gold", "gold_label", "gold_tag", "true_label"],
    ["ner_tags", "ner", "ner_tag", "ne-coarse-lit"],
    ["tags", "labels", "tag", "label", "word_labels"],
    ["entity", "bio", "iob"],
    ["upos"],
    ["pos_tags", "pos"],
    ["secondary_structure", "structure", "ss", "ss3", "sst3", "dssp3", "q3"],
    ["ss8", "sst8", "dssp8", "q8"],
]
LABEL_NAMES = [name for names in LABEL_RANKS for name in names]
HEADINGS = {*WORD_NAMES, *LABEL_NAMES, "sentence #", "sentence_id"}
CHUNKS = {"B-NP", "I-NP", "B-NC", "I-NC"}  # which CoNLL-2003 has before its English or German names
MAX_LABELS = 1000  # a column with more different cells holds words
UNER_WIDTH, UNER_LABELS = 5, "3"


def choose_columns(table: Table) -> tuple[str, str]:
    """Choose the columns of the words and of the labels."""
    reading = table.reading
    word = table.named(reading.word_column, "--word-column") if reading.word_column else None
    label = (
        table.named(reading.label_columns[0], "--label-column") if reading.label_columns else None
    )
    if table.has_heading:
        label = label or _label_by_heading(table)
        return word or _word_by_heading(table, label), label
    word = word or _word_by_place(table, label)
    return word, label or _label_by_place(table, word)


def describe(table: Table, word: str, label: str) -> str:
    def column(key: str) -> str:
        number = table.keys.index(key) + 1
        if table.is_typed:
            return repr(key)
        return f"column {number}" if key == str(number) else f"column {number} ({key})"

    return f"words from {column(word)}, labels from {column(label)}"


def require_the_best_labels(table: Table, chosen: str) -> None:
    """Refuse labels that mark no entities if another column does."""
    if not holds_entities(_labels(table, chosen)):
        _require_no_other_entities(table, chosen)


def _label_by_heading(table: Table) -> str:
    key = table.choose(LABEL_RANKS, "the labels", "--label-column")
    if key is None:
        raise table.unclear("no column has a usual name for labels", "--label-column")
    if not (table.reading.label_names or table.reading.scheme):
        require_the_best_labels(table, key)
    return key


def _word_by_heading(table: Table, label: str) -> str:
    keys = [key for key in table.usual(WORD_NAMES) if key != label and table.values(key)]
    others = table.others([label])
    if not keys and len(others) != 1:
        raise table.unclear("no column has a usual name for words", "--word-column")
    key = (keys or others)[0]
    if len(others) > 1:
        _require_words(table, key)
    return key


def _word_by_place(table: Table, label: str | None) -> str:
    """The word comes first, or second if the rows are numbered."""
    keys = [key for key in table.keys if key != label]
    is_numbered = len(table.keys) > 2 and all(is_number(str(x)) for x in _labels(table, keys[0]))
    key = keys[1] if is_numbered else keys[0]
    if len(table.keys) > 2:
        _require_words(table, key)
    return key


def _label_by_place(table: Table, word: str) -> str:
    """The label comes last, as in CoNLL-2003, except in Universal NER's five columns."""
    keys = [key for key in table.keys if key != word and table.values(key)]
    if not keys:
        raise table.sample[0].place.error("the word or its label is missing")
    is_uner = (
        len(table.keys) == UNER_WIDTH and word == "2" and _are_iob(_labels(table, UNER_LABELS))
    )
    key = UNER_LABELS if is_uner else keys[-1]
    _require_no_other_entities(table, key)
    is_declared = table.reading.label_names or table.reading.scheme
    has_rivals = len([x for x in keys if table.keys.index(x) > table.keys.index(word)]) > 1
    if has_rivals and not is_declared and not _are_iob(_labels(table, key)):
        raise table.unclear("nothing says which column has the labels", "--label-column")
    return key


def _require_no_other_entities(table: Table, chosen: str) -> None:
    for key in table.keys:
        labels = _labels(table, key) if key != chosen else Counter[str]()
        are_chunks = bool(CHUNKS & labels.keys())
        if 0 < len(labels) <= MAX_LABELS and not are_chunks and holds_entities(labels):
            raise table.unclear(
                f"column {key} marks entities, so column {chosen} may not be the labels",
                f"--label-column {key} or --label-column {chosen}",
            )


def _require_words(table: Table, key: str) -> None:
    """Refuse a column of ids, numbers or brackets."""
    cells = [x for x in table.values(key)[:SAMPLE] if isinstance(x, str | int)]
    with_digits = sum(re.fullmatch(r"\S*\d\S*", str(cell)) is not None for cell in cells)
    repeats = sum(cell == following for cell, following in pairwise(cells))
    are_ids = with_digits > 0.9 * len(cells) or (2 * repeats > len(cells) and cells[0] == cells[1])
    if len(cells) > 2 and (are_ids or are_brackets(map(str, cells))):
        raise table.unclear(f"column {key} does not hold words", "--word-column")


def _labels(table: Table, key: str) -> Counter[str]:
    """Count a column's labels, whether a row has one or a list of them."""
    values = table.values(key)
    if values and isinstance(values[0], list):
        values = [label for labels in values if isinstance(labels, list) for label in labels]
    return Counter(map(str, values))


def _are_iob(labels: Counter[str]) -> bool:
    return set(labels) == {OUTSIDE} or holds_entities(labels)
