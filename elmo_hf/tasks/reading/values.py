"""These functions check the type of a value that a user's record holds."""

from elmo_hf.io.literals import parse_literal
from elmo_hf.io.records import Place


def as_list(value: object, place: Place, wanted: str) -> list[object]:
    """Return a list, which a table's cell may spell. `wanted` says what else was expected."""
    items = parse_literal(value)
    if not isinstance(items, list):
        raise place.error(f"{wanted}, not {value!r:.60}")
    return items


def as_strings(value: object, place: Place, wanted: str) -> list[str]:
    items = as_list(value, place, wanted)
    strings = [item for item in items if isinstance(item, str)]
    if len(strings) < len(items):
        raise place.error(f"{wanted}, not {value!r:.60}")
    return strings


def as_integers(value: object, count: int, place: Place, wanted: str) -> list[int]:
    items = as_list(value, place, wanted)
    integers = [item for item in items if isinstance(item, int)]
    if not len(integers) == len(items) == count:
        raise place.error(f"{wanted}, not {value!r:.60}")
    return integers
