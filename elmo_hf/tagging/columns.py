"""One word a row, and a blank row after each sentence: CoNLL, Universal NER, CoNLL-U and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..crf import OUTSIDE, marks_entities

WORD_NAMES = ["tokens", "words", "token", "word", "form", "text"]
LABEL_NAMES = ["ner_tags", "ner", "tags", "labels", "tag", "label", "upos", "pos_tags", "pos"]
CONLL_U = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_NO_WORD = re.compile(r"\d+-\d+|\d+\.[1-9]\d*")  # CoNLL-U's ids of contractions and empty nodes

Line = tuple[int, str]  # with its number
Cells = tuple[int, list[str]]


class Row(NamedTuple):
    line: int
    word: str
    label: str


class LineError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"{line}: {cause}")


def mostly_entities(labels: Sequence[str]) -> bool:
    """Whether a column is in BIO or the like, even if some labels are mistyped."""
    fitting = {name: n for name, n in Counter(labels).items() if marks_entities([name])}
    return set(fitting) != {OUTSIDE} and 2 * sum(fitting.values()) > len(labels)


class Layout(NamedTuple):
    width: int
    numbered: bool  # whether the first column counts the words
    word: int
    label: int
    labels: set[str]  # those of the rows that cannot be comments


def read_columns(
    lines: list[Line], word_column: str | None, label_column: str | None
) -> Iterator[list[Row]]:
    delimiter = _delimiter(lines)
    table = [(n, _split(text, delimiter)) for n, text in lines if not re.fullmatch("sep=.", text)]
    table = [(n, [] if "-DOCSTART-" in cells[:2] else cells) for n, cells in table]
    plain = [row for row in table if row[1] and not row[1][0].startswith("#")]
    plain = plain or [row for row in table if len(row[1]) > 1]
    headings = [cell.lower() for cell in plain[0][1]] if plain else []
    if set(headings) & set(WORD_NAMES) and set(headings) & set(LABEL_NAMES):
        table.remove(plain.pop(0))
    else:
        headings = []
    if not plain:
        return

    layout, texts = _layout(plain, headings, word_column, label_column), dict(lines)
    sentence: list[Row] = []
    for number, cells in [*table, (0, [])]:
        if not cells:
            if sentence:
                yield sentence
            sentence = []
        elif _is_comment(texts[number], cells, layout, inside=bool(sentence)):
            continue
        elif len(cells) != layout.width:
            raise LineError(
                number, f"{len(cells)} columns, where the other rows have {layout.width}"
            )
        elif not (cells[layout.word] and cells[layout.label]):
            raise LineError(number, "the word or its label is missing")
        elif not (layout.numbered and _NO_WORD.fullmatch(cells[0])):
            sentence.append(Row(number, cells[layout.word], cells[layout.label]))


def _layout(
    rows: list[Cells], headings: list[str], word_column: str | None, label_column: str | None
) -> Layout:
    line, width = rows[0][0], Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    if width < 2:
        raise LineError(line, "one column, where a word and its label are needed")
    columns = list(zip(*(cells for _, cells in rows if len(cells) == width), strict=True))
    numbers = sum(bool(re.fullmatch(r"\d[-+.\dE]*", cell)) for cell in columns[0])
    numbered = width > 2 and numbers > 0.9 * len(columns[0])
    if numbered and width == len(CONLL_U):
        headings = headings or CONLL_U
    word, label = (_named(name, headings, width, line) for name in (word_column, label_column))
    if label is None:
        label = _label_column(columns, headings, word)
    if word is None:
        named = [i for i, heading in enumerate(headings[:width]) if heading in WORD_NAMES]
        word = next(i for i in [*named, *range(numbered, width)] if i != label)
    return Layout(width, numbered, word, label, set(columns[label]))


def _is_comment(text: str, cells: list[str], layout: Layout, inside: bool) -> bool:
    """A row that begins with # may be the word "#" or a hashtag, and if so may be ragged."""
    if not cells[0].startswith("#"):
        return False
    spaced = bool(re.match(r"#+ +\S", text))
    if layout.numbered or len(cells) != layout.width:
        return spaced or not inside
    label = cells[layout.label]
    return spaced and not (inside or label in layout.labels or marks_entities([label]))


def _delimiter(lines: list[Line]) -> str | None:
    """That of a spreadsheet's export; None for tabs and spaces."""
    texts = [text.strip() for _, text in lines if text.strip() and not text.startswith("#")]
    counts = {mark: sum(mark in text for text in texts) for mark in ",;|"}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > sum(" " in text or "\t" in text for text in texts) else None


def _split(text: str, delimiter: str | None) -> list[str]:
    if delimiter and len(text) < csv.field_size_limit():
        cells = [cell.strip(" \t") for cell in next(csv.reader([text], delimiter=delimiter), [])]
        return cells if any(cells) else []
    text = text.rstrip(" \t")
    cells = [cell.strip(" ") or cell for cell in text.split("\t" if "\t" in text else " ") if cell]
    if all(re.fullmatch('".+"', cell) for cell in cells):  # as spreadsheets may save them
        return [cell[1:-1].replace('""', '"') for cell in cells]
    return cells


def _named(name: str | None, headings: list[str], width: int, line: int) -> int | None:
    if name is None:
        return None
    names = {
        **{x: i for i, x in enumerate(headings[:width])},
        **{str(i + 1): i for i in range(width)},
    }
    if name.lower() not in names:
        raise LineError(line, f"no column {name!r}: choose from {', '.join(names)}")
    return names[name.lower()]


def _label_column(columns: list[tuple[str, ...]], headings: list[str], word: int | None) -> int:
    """The first column of entities, or else of chunks; or else by its heading, or the last."""
    others = [i for i in range(len(columns)) if i != word]
    spans = [i for i in others if mostly_entities(columns[i]) or set(columns[i]) == {OUTSIDE}]
    entities = [i for i in spans if not {"B-NP", "I-NP"} & set(columns[i])]
    named = [headings.index(name) for name in LABEL_NAMES if name in headings[: len(columns)]]
    return [*entities, *spans, *named, others[-1]][0]
