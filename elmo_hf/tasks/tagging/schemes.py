"""These functions read labels as people spell them into IOB2."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from elmo_hf.io.records import Notes
from elmo_hf.model.label_schemes import OUTSIDE, parse_label
from elmo_hf.tasks.spans import to_iob2

from .sentences import LabelledWord

UNTYPED = "ENTITY"  # the type of entities that are marked by a bare B and I
OUTSIDE_NAMES = {"O", "0", "_", "-", "OUT", "OUTSIDE", "OTHER", "NONE"}  # in any case
SPELLINGS = [  # B-PER, B_PER, PER-B and so on. A file keeps to one
    re.compile(form.format(at="(?P<at>[BIESLUM])", mark=re.escape(mark), type="(?P<type>.+)"), re.I)
    for form in ("{at}{mark}{type}", "{type}{mark}{at}")
    for mark in "-_:./"
]
SCHEMES = {"L": "BIOUL", "U": "BIOUL", "M": "BMES", "E": "BIOES", "S": "BIOES"}
PLAIN = "plain labels"
IO_ADVICE = "each word is scored alone; --scheme io joins a run of one type into an entity"


def holds_entities(column: Iterable[str] | Counter[str]) -> bool:
    """Tell whether a column is in BIO or the like, even if some labels are mistyped."""
    counts = Counter(column)
    if not (entities := _entity_labels(counts)):
        return False
    return 2 * sum(counts[x] for x in {*entities, _outside(counts, entities)}) > counts.total()


def are_labels(names: Iterable[str]) -> bool:
    """Tell whether each name is O or the label of an entity, in some spelling."""
    return all(x.upper() == OUTSIDE or any(way.fullmatch(x) for way in SPELLINGS) for x in names)


def with_names(row: LabelledWord, names: Sequence[str]) -> LabelledWord:
    if names and re.fullmatch(r"-?[0-9]{1,9}", str(row.label)):
        if int(row.label) not in range(len(names)):
            raise row.place.error(f"label {row.label}, but --label-names has {len(names)} names")
        return row._replace(label=names[int(row.label)])
    if isinstance(row.label, int):
        advice = "give labels by name, not number, or list their names in order with --label-names"
        raise row.place.error(f"label {row.label}: {advice}")
    return row


def normalize(
    sentences: list[list[LabelledWord]], io: bool, notes: Notes
) -> tuple[list[list[str]], str]:
    """Return the labels with entities in IOB2, and the name of the scheme that they were in."""
    written = [[str(row.label) for row in rows] for rows in sentences]
    counts = Counter(label for labels in written for label in labels)
    entities = _entity_labels(counts)
    if io and not entities:
        outside = _outside(counts, (), commonest=False)
        entities = {x: f"I-{x}" for x in counts if x.upper() != (outside or "").upper()}
    elif not entities and {x.upper() for x in counts} != {OUTSIDE}:
        _advise(counts, notes)
        return written, PLAIN

    outside = _outside(counts, entities)
    table = {x: OUTSIDE for x in counts if x == outside or x.upper() == OUTSIDE} | entities
    unknown = [row for rows in sentences for row in rows if row.label not in table]
    if unknown:
        row = unknown[0]
        known = " and ".join(filter(None, [outside, next(iter(entities))]))
        advice = "; if this row is a heading, name its columns" if sentences[0][:1] == [row] else ""
        raise row.place.error(f"unknown label {row.label!r} among such as {known}{advice}")
    spelled = [[table[label] for label in labels] for labels in written]
    labels = [to_iob2(sentence) for sentence in spelled]
    positions = {label[0] for label in entities.values()}
    usual = "IOB2" if labels == spelled else "IOB1" if "B" in positions else "IO"
    scheme = next((name for position, name in SCHEMES.items() if position in positions), usual)
    renamed = {table[x] == OUTSIDE: x for x in counts if x != table[x]}  # an example of each kind
    for label in renamed.values():
        if table[label] != f"I-{label}":
            notes.remark(f"{label} is read as {table[label]}")
    return labels, scheme


def in_scheme_of(names: Sequence[str], labels: list[str]) -> list[str]:
    """Respell IOB2 labels for a tagger with these `names`, which may mark ends or have no B."""
    by_parts: dict[tuple[str, str], str] = {parse_label(name): name for name in names}
    result = []
    for label, following in zip(labels, [*labels[1:], OUTSIDE], strict=False):
        position, type_ = parse_label(label)
        ending = "" if following == f"I-{type_}" else {"B": "S", "I": "E"}.get(position, "")
        fitting = (by_parts.get((x, type_)) for x in (ending, position, "I") if type_)
        result.append(next(filter(None, fitting), label))
    return result


def _entity_labels(counts: Counter[str]) -> dict[str, str]:
    """Map each label of an entity to its spelling as in B-PER. Plain labels have no such map."""
    if {OUTSIDE, "B"} <= {x.upper() for x in counts} <= set("BIOESLU"):
        return {x: f"{x.upper()}-{UNTYPED}" for x in counts if x.upper() != OUTSIDE}
    readings = (
        {x: f"{found['at'].upper()}-{found['type']}" for x in counts if (found := way.fullmatch(x))}
        for way in SPELLINGS
    )
    schemes = [entities for entities in readings if _is_a_scheme(counts, entities)]
    return max(schemes, key=lambda entities: sum(map(counts.__getitem__, entities)), default={})


def _is_a_scheme(counts: Counter[str], entities: Mapping[str, str]) -> bool:
    """Some parts of speech look like B-PER or PER-B too, but the labels beside them do not fit."""
    tags = {parse_label(label) for label in entities.values()}
    if any(("B", type_) in tags for position, type_ in tags if position in "IE"):
        return True
    outside = _outside(counts, entities, commonest=any(position == "B" for position, _ in tags))
    fitting = sum(counts[label] for label in {*entities, outside})
    if not (tags and (outside or all(x == label for x, label in entities.items()))):
        return False
    begins = any(position in "BI" for position, _ in tags)
    return fitting == counts.total() or (begins and 2 * fitting > counts.total())


def _outside(counts: Counter[str], entities: Iterable[str], commonest: bool = True) -> str:
    """Find the label of the words outside entities: by its name, or as the commonest of all."""
    others = [label for label, _ in counts.most_common() if label not in entities]
    named = sorted((x for x in others if x.upper() in OUTSIDE_NAMES), key=lambda x: x not in "Oo")
    alone = commonest and len(others) == 1 and counts[others[0]] == max(counts.values())
    if named:
        return named[0]
    return others[0] if alone else ""


def _advise(counts: Counter[str], notes: Notes) -> None:
    if all(label.isdigit() for label in counts):
        notes.remark("if these numbers stand for labels, name them with --label-names")
    elif OUTSIDE in map(str.upper, counts):
        notes.remark(IO_ADVICE)
