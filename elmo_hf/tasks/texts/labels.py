"""Labels are classes, sets of labels or numbers. Their types say which, unless an option does."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from elmo_hf.io.cells import is_number
from elmo_hf.io.literals import parse_literal
from elmo_hf.io.records import Place
from elmo_hf_settings.reading import MULTIPLE, REGRESSION, SINGLE

from .label_cells import JOINERS, split_labels

__all__ = ["MULTIPLE", "REGRESSION", "SINGLE", "Label", "natural_order", "read_labels"]

MAX_NUMBERED_CLASSES = 50  # if most rows have a whole number of their own, they are no classes
TELLING_ROWS = 10  # from so many, labels that are never repeated are ids
UNLABELLED = "-1"  # in `datasets`, among numbers that stand for names

Label = str | list[str] | float
Value = str | int | float | list[str] | None


class Labels(NamedTuple):
    labels: list[Label | None]  # None where a row has none
    problem_type: str
    names: list[str]


def read_labels(
    given: Sequence[object],
    places: Sequence[Place],
    names: Sequence[str] = (),
    problem_type: str | None = None,
    known: Sequence[str] = (),
) -> Labels:
    """Read typed labels. `names` are what numbers stand for, and `known` are a model's labels."""
    if problem_type == MULTIPLE:
        given = _as_sets(given, {*names, *known})
    values = [_value(value, place) for value, place in zip(given, places, strict=True)]
    if problem_type != REGRESSION:
        values = _from_indicators(values)
    problem_type = problem_type or _problem_type(values, places, names)
    pairs = list(zip(values, places, strict=True))
    if problem_type == REGRESSION:
        return Labels([_number(value, place) for value, place in pairs], REGRESSION, names=[])

    sets = [_named(value, place, names) for value, place in pairs]
    used = {label for labels in sets for label in labels or []}
    found = [name for name in names if name in used] + sorted(used - {*names}, key=natural_order)
    if problem_type == MULTIPLE:
        return Labels(list(sets), MULTIPLE, found)
    for labels, place in zip(sets, places, strict=True):
        if labels is not None and len(labels) > 1:
            raise place.error(f"the labels {', '.join(labels)}, where a text has one class")
    return Labels([labels[0] if labels else None for labels in sets], SINGLE, found)


def natural_order(name: str) -> tuple[bool, float, str]:
    """Sort numbers as numbers, and before words."""
    return (False, float(name.replace(",", ".")), name) if is_number(name) else (True, 0, name)


def _as_sets(given: Sequence[object], known: set[str]) -> list[object]:
    """Split the strings that spell several labels, as `joy,anger` and `['joy', 'anger']` do."""
    parsed = [parse_literal(value) for value in given]
    strings = {value for value in parsed if isinstance(value, str)} - known - {""}
    mark = next((mark for mark in JOINERS if any(mark in string for string in strings)), ",")
    sets = {string: split_labels(string.strip("[]"), mark) for string in strings}
    return [sets.get(value, value) if isinstance(value, str) else value for value in parsed]


def _value(value: object, place: Place) -> Value:
    if isinstance(value, dict) and "choices" in value:  # in Label Studio's tables
        value = value["choices"]
    if isinstance(value, dict):  # spaCy's cats
        if not all(isinstance(share, int | float) for share in value.values()):
            raise place.error(f"a label cannot be {value!r:.60}")
        return [str(name) for name, share in value.items() if share >= 0.5] if value else None
    if isinstance(value, list | set):
        return _listed(sorted(value) if isinstance(value, set) else value, place)
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def _listed(items: list[object], place: Place) -> Value:
    if not all(isinstance(item, str | int | float) for item in items):
        advice = "for spans in a text, use --task tagging"
        raise place.error(f"a label cannot be {items!r:.60}; {advice}")
    fractions = [item for item in items if isinstance(item, float) and not item.is_integer()]
    if fractions and len(items) > 1:
        raise place.error(f"{items!r:.60} is several scores, where a text has one")
    return fractions[0] if fractions else [_name(item) for item in items]


def _name(value: object) -> str:
    """The numbers 1 and 1.0 are one class, since pandas turns one into the other."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _names(value: Value) -> list[str]:
    if isinstance(value, list):
        return value
    return [] if value is None else [_name(value)]


def _from_indicators(values: list[Value]) -> list[Value]:
    """Lists of 0 and 1 that are all of one length say which labels, by number, apply."""
    lists = [_names(value) for value in values if value is not None]
    if len({*map(len, lists)}) != 1 or len(lists[0]) < 2 or any({*x} - {"0", "1"} for x in lists):
        return values
    return [x and [str(i) for i, bit in enumerate(_names(x)) if bit == "1"] for x in values]


def _problem_type(values: list[Value], places: Sequence[Place], names: Sequence[str]) -> str:
    if any(isinstance(value, list) and len(set(value)) != 1 for value in values):
        return MULTIPLE
    if any(isinstance(value, float) and not value.is_integer() for value in values):
        return REGRESSION
    for value, place in zip(values, places, strict=True):
        if isinstance(value, str) and value[:1] == "[" and isinstance(parse_literal(value), list):
            raise place.error(
                f"the label {value!r:.60} is a string that spells a list: give --problem-type "
                f"{MULTIPLE} or --problem-type {SINGLE}"
            )
    if not names:
        _require_classes([name for value in values for name in _names(value)], places[0])
    return SINGLE


def _require_classes(labels: list[str], place: Place) -> None:
    flags = f"--problem-type {REGRESSION} or --problem-type {SINGLE}"
    numbers = {label for label in labels if is_number(label)}
    may_be_scores = 4 * len(numbers) > len(labels) or any("." in number for number in numbers)
    if len(numbers) > MAX_NUMBERED_CLASSES and may_be_scores:
        cause = f"{len(numbers):,} different numbers may be scores or classes"
        raise ValueError(f"{place.source}: {cause}: give {flags}")
    if len(labels) >= TELLING_ROWS and len(set(labels)) > 0.9 * len(labels):
        raise place.error(
            f"nearly every row has a label of its own, such as {labels[0]!r:.40}: choose another "
            f"--label-column, or give {flags}"
        )


def _number(value: Value, place: Place) -> float | None:
    labels = _names(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise place.error(f"{value!r} is too large for a score")
    if len(labels) > 1 or not all(map(is_number, labels)):
        raise place.error(f"{value!r:.60} is not a number, as the other labels are")
    number = float(labels[0].replace(",", ".")) if labels else None
    if number is not None and not math.isfinite(number):
        raise place.error(f"{value!r:.60} is too large for a score")
    return number


def _named(value: Value, place: Place, names: Sequence[str]) -> list[str] | None:
    """List a row's labels once each, with `names` in place of numbers."""
    labels = _names(value)
    if value is None or (names and labels == [UNLABELLED] and UNLABELLED not in names):
        return None
    numbers = {x: int(x) for x in labels if names and x not in names and x.lstrip("-").isdecimal()}
    for number in numbers.values():
        if number not in range(len(names)):
            raise place.error(f"label {number}, but --label-names has {len(names)} names")
    return list(dict.fromkeys(names[numbers[x]] if x in numbers else x for x in labels))
