"""One word a row, and a blank row after each sentence: CoNLL, Universal NER, CoNLL-U and CSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..tag_schemes import OUTSIDE, marks_entities

WORD_NAMES = ["tokens", "words", "token", "word", "form", "text"]
LABEL_NAMES = ["ner_tags", "ner", "tags", "labels", "tag", "label", "upos", "pos_tags", "pos"]
CONLL_U = ["id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"]
_POSITION = re.compile(r"\d+([-.]\d+)?")  # a range or a decimal is CoNLL-U's, and not a word

Line = tuple[int, str]  # with its number
Cells = tuple[int, list[str]]


class Row(NamedTuple):
    line: int
    word: str
    label: str


class LineError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


def mostly_entities(labels: Sequence[str]) -> bool:
    """Whether a column is in BIO or the like, even if some labels are mistyped."""
    fitting = {name: n for name, n in Counter(labels).items() if marks_entities([name])}
    return set(fitting) != {OUTSIDE} and 2 * sum(fitting.values()) > len(labels)


def read_columns(
    lines: list[Line], word_column: str | None, label_column: str | None
) -> Iterator[list[Row]]:
    delimiter = _delimiter(lines)
    table = [(number, _split(text, delimiter)) for number, text in lines]
    table = [(n, [] if "-DOCSTART-" in cells[:2] else cells) for n, cells in table]
    plain = [row for row in table if row[1] and not row[1][0].startswith("#")]
    if not (plain := plain or [row for row in table if len(row[1]) > 1]):
        return
    headings = [cell.lower() for cell in plain[0][1]]
    if set(headings) & set(WORD_NAMES) and set(headings) & set(LABEL_NAMES) and plain[1:]:
        table.remove(plain.pop(0))
    else:
        headings = []
    width = Counter(len(cells) for _, cells in plain).most_common(1)[0][0]
    if width < 2:
        raise LineError(plain[0][0], "one column, where a word and its label are needed")

    columns = list(zip(*(cells for _, cells in plain if len(cells) == width), strict=True))
    numbered = width > 2 and all(map(_POSITION.fullmatch, columns[0]))
    if numbered and width == len(CONLL_U):
        headings = headings or CONLL_U
    word, label = (
        _named(name, headings, width, plain[0][0]) for name in (word_column, label_column)
    )
    if label is None:
        label = _label_column(columns, headings, word)
    if word is None:
        named = [i for i, heading in enumerate(headings) if heading in WORD_NAMES]
        word = next(i for i in [*named, *range(numbered, width)] if i != label)

    texts, labels, sentence = dict(lines), set(columns[label]), list[Row]()
    for number, cells in [*table, (0, [])]:
        if not cells:
            if sentence:
                yield sentence
            sentence = []
            continue
        fits = len(cells) == width
        if cells[0].startswith("#"):  # a comment, unless it is the word "#" or a hashtag
            spaced = re.match(r"#+ +\S", texts[number])
            is_label = fits and (cells[label] in labels or marks_entities([cells[label]]))
            is_word = is_label or (fits and (sentence or not spaced))
            if numbered or (not is_word and (spaced or not sentence)):
                continue
        if not fits:
            raise LineError(number, f"{len(cells)} columns, where the other rows have {width}")
        if not numbered or cells[0].isdigit():
            sentence.append(Row(number, cells[word], cells[label]))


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
    return [cell.strip(" ") or cell for cell in text.split("\t" if "\t" in text else " ") if cell]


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
