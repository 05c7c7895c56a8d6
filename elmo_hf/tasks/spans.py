"""These functions turn labels into spans and back, and compare spans as conlleval does."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from elmo_hf.model.label_schemes import OUTSIDE, parse_label
from elmo_hf.model.tokenization_elmo import Offsets

CUT_WORDS = "words cut in two at a span's edge"

Scores = dict[str, Any]  # as JSON has them: numbers, and tables of numbers


class Span(NamedTuple):
    start: int
    end: int  # past the last word
    type: str


class Typed(Protocol):
    """This is a span, or whatever else is right only if it equals a true one."""

    @property
    def type(self) -> str: ...


def type_of(label: str) -> str:
    """Return an entity's type, or else the label itself."""
    return parse_label(label).type or label


def find_spans(labels: Sequence[str]) -> list[Span]:
    """Read IOB1, IOB2, BIOES or BIOUL alike. A plain label is a span of its one word."""
    spans: list[Span] = []
    open_type = None
    for index, label in enumerate(labels):
        if label == OUTSIDE:
            open_type = None
            continue
        position, type_ = parse_label(label)
        if position in "IE" and type_ == open_type:
            spans[-1] = spans[-1]._replace(end=index + 1)
        else:
            spans.append(Span(index, index + 1, type_ or label))
        open_type = type_ if position in "BI" else None
    return spans


def to_iob2(labels: Sequence[str]) -> list[str]:
    return as_labels(find_spans(labels), len(labels))


def as_labels(spans: Iterable[Span], words: int) -> list[str]:
    """Write spans as labels in IOB2."""
    result = [OUTSIDE] * words
    for start, end, type_ in spans:
        result[start:end] = [f"B-{type_}"] + [f"I-{type_}"] * (end - start - 1)
    return result


def from_brackets(cells: Sequence[str]) -> list[str]:
    """Read `(PER*`, `*`, `*)` as B-PER, I-PER, I-PER. Of nested spans, the outer one counts."""
    labels, depth, type_ = [], 0, ""
    for cell in cells:
        opened = re.findall(r"\(([^(*)]+)", cell)
        if depth == 0 and opened:
            type_ = opened[0]
            labels.append(f"B-{type_}")
        else:
            labels.append(f"I-{type_}" if depth else OUTSIDE)
        depth = max(0, depth + len(opened) - cell.count(")"))
    return labels


def are_brackets(cells: Iterable[str]) -> bool:
    """Tell whether cells are as `from_brackets` reads them. CoNLL-2004 closes with `*PER)`."""
    return all(re.fullmatch(r"(\([^(*)]+)*\*([^(*)]*\))*|\([^(*)]+\)", cell) for cell in cells)


def cut_words(words: Sequence[Offsets], spans: Iterable[Offsets]) -> list[Offsets]:
    """Cut each word in which a span of characters begins or ends, so that spans stay exact."""
    edges = sorted({edge for span in spans for edge in span})
    pieces: list[Offsets] = []
    for start, end in words:
        cuts = edges[bisect_left(edges, start + 1) : bisect_left(edges, end)]
        pieces += pairwise([start, *cuts, end])
    return pieces


def words_within(words: Sequence[Offsets], start: int, end: int) -> range:
    """Find the words that begin in a span of characters."""
    return range(bisect_left(words, (start, 0)), bisect_left(words, (end, 0)))


def agreement(gold: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]) -> Scores:
    """Compare the spans of two sets of labels."""
    return span_agreement(map(find_spans, gold), map(find_spans, predicted))


def span_agreement(gold: Iterable[Sequence[Typed]], predicted: Iterable[Sequence[Typed]]) -> Scores:
    """Give precision, recall, F1 and support over all spans, and under "types" for each type."""
    wanted, found, right = Counter[str](), Counter[str](), Counter[str]()
    for truth, guess in zip(gold, predicted, strict=True):
        wanted.update(span.type for span in truth)
        found.update(span.type for span in guess)
        right.update(span.type for span in set(truth) & set(guess))
    types = {
        name: scores(right[name], found[name], wanted[name]) for name in sorted(wanted + found)
    }
    return {**scores(right.total(), found.total(), wanted.total()), "types": types}


def scores(right: int, found: int, wanted: int) -> Scores:
    return {
        "precision": right / max(found, 1),
        "recall": right / max(wanted, 1),
        "f1": 2 * right / max(found + wanted, 1),
        "support": wanted,
    }
