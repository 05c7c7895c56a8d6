"""A table has only text in its cells. These functions give its labels the types that JSON has."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal

from elmo_hf.io.cells import is_number
from elmo_hf.io.literals import parse_literal
from elmo_hf.io.records import Notes, Place
from elmo_hf_settings.reading import MULTIPLE, REGRESSION, SINGLE

# As pandas, R, Excel and SQL write a missing value, and SNLI one that annotators disagreed on.
MISSING = {"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "null", "NULL", "\\N", "-"}
JOINERS = ",|;#"
MAX_CODES = 50  # so few different fractions may be the codes of classes, such as 401.9
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,18}(\.0*)?")


def values_of_cells(
    cells: Sequence[str],
    place: Place,
    problem_type: str | None,
    known: Collection[str],
    may_be_codes: bool,
    notes: Notes,
) -> list[object]:
    """Read a column of labels. `known` are the names that the user or a model has given."""
    cells = [" ".join(cell.split()) for cell in cells]
    missing = _missing(set(cells), known)
    if missing - {""}:
        notes.remark(f"read as no label: {', '.join(sorted(missing - {''}))}")
    written = Counter(cell for cell in cells if cell not in missing)
    values = {cell: parse_literal(cell) for cell in written}
    if all(cell[0] + cell[-1] == "[]" for cell in written) and any("," in x for x in written):
        bare = [cell for cell in written if isinstance(values[cell], str)]  # as in [joy, anger]
        values |= {cell: split_labels(cell[1:-1], ",") for cell in bare}
    plain = Counter({x: count for x, count in written.items() if isinstance(values[x], str)})

    if problem_type is None:
        _require_one_label_each(plain, place)
    if all(map(_WHOLE_NUMBER.fullmatch, plain)):
        values |= {cell: int(Decimal(cell)) for cell in plain}
    elif problem_type is None and 2 * sum(plain[x] for x in plain if is_number(x)) > plain.total():
        if may_be_codes and len(plain) <= min(MAX_CODES, plain.total() / 2):
            raise _two_readings(place, next(iter(plain)), "a score or a class", REGRESSION, SINGLE)
        values |= {cell: float(cell) for cell in plain if is_number(cell)}
    elif problem_type != REGRESSION:
        values |= _spellings(plain, known, notes)
    return [values.get(cell) for cell in cells]


def split_labels(cell: str, mark: str) -> list[str]:
    return [part.strip() for part in cell.split(mark) if part.strip()]


def _missing(cells: set[str], known: Collection[str]) -> set[str]:
    """A mark for a missing value is a label beside its own kind: - beside +, and NA beside EU."""
    others = cells - MISSING - {""}
    labels = set(known)
    if "+" in others:
        labels.add("-")
    if len(others) > 1 and all(re.fullmatch("[A-Z]{2}", cell) for cell in others):
        labels.add("NA")
    return cells - others - labels


def _require_one_label_each(cells: Collection[str], place: Place) -> None:
    """Refuse cells such as `joy,anger` if their parts recur, since they may be sets of labels."""
    for mark in JOINERS:
        parts = {cell: split_labels(cell, mark) for cell in cells}
        joined = [cell for cell in cells if len(parts[cell]) > 1]
        if joined and mark == "," and all(map(is_number, cells)):
            raise _two_readings(place, joined[0], "a score or two labels", REGRESSION, MULTIPLE)
        uses = Counter(part for cell in cells for part in parts[cell])
        shared = [cell for cell in joined if any(uses[part] > 1 for part in parts[cell])]
        sizes_vary = len({len(parts[cell]) for cell in cells}) > 1
        if sizes_vary and 2 * len(shared) > len(joined):
            raise _two_readings(place, shared[0], "one class or several labels", SINGLE, MULTIPLE)


def _spellings(cells: Counter[str], known: Collection[str], notes: Notes) -> dict[str, str]:
    """Make labels that differ only in letter case or spaces one: the known, or the commonest."""

    def key(label: str) -> str:
        return "".join(label.casefold().split())

    chosen: dict[str, str] = {}
    for label in [*known, *(cell for cell, _ in cells.most_common())]:
        chosen.setdefault(key(label), label)
    spellings = {cell: cell if cell in known else chosen[key(cell)] for cell in cells}
    for cell in [cell for cell in cells if spellings[cell] != cell][:3]:
        notes.remark(f"{cell} is read as {spellings[cell]}")
    return spellings


def _two_readings(place: Place, cell: str, what: str, first: str, second: str) -> ValueError:
    return ValueError(
        f"{place.source}: the label {cell!r:.60} may be {what}: give --problem-type {first} or "
        f"--problem-type {second}"
    )
