"""Labels as spans of words, and how well two sets of spans agree. The rules are conlleval's."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from elmo_hf.model.label_schemes import OUTSIDE, parse_label

Scores = dict[str, Any]  # as JSON has them: numbers, and tables of numbers


class Span(NamedTuple):
    start: int
    end: int  # past the last word
    type: str


def find_spans(labels: Sequence[str]) -> list[Span]:
    """In IOB1, IOB2, BIOES or BIOUL alike. A plain label is a span of its one word."""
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
    """In IOB2."""
    result = [OUTSIDE] * words
    for start, end, type_ in spans:
        result[start:end] = [f"B-{type_}"] + [f"I-{type_}"] * (end - start - 1)
    return result


def from_brackets(cells: Sequence[str]) -> list[str]:
    """CoNLL-2012's `(PER*`, `*`, `*)` as B-PER, I-PER, I-PER. Of nested spans, the outer counts."""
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
    return all(re.fullmatch(r"(\([^(*)]+)*\*\)*|\([^(*)]+\)", cell) for cell in cells)


def agreement(gold: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]) -> Scores:
    """Of two sets of labels."""
    return span_agreement(map(find_spans, gold), map(find_spans, predicted))


def span_agreement(gold: Iterable[Sequence[Span]], predicted: Iterable[Sequence[Span]]) -> Scores:
    """Precision, recall, F1 and support: over all spans, and under "types" for each type."""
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
