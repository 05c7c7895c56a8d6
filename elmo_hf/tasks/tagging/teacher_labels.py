"""A teacher's labels are matched here to those of its student, the tagger that learns from it."""

import re
from collections.abc import Mapping, Sequence

from elmo_hf.model.label_schemes import OUTSIDE, marks_entities, parse_label
from elmo_hf.tasks.spans import as_labels, find_spans, type_of
from elmo_hf.tasks.teachers import match_summary

from .partial_labels import Alternatives
from .schemes import OUTSIDE_NAMES, SPELLINGS, UNTYPED

SYNONYMS = {  # in capitals, and with their words joined
    "PER": ["PERSON", "PERS", "PRS", "PEOPLE"],
    "LOC": ["LOCATION", "PLACE", "GEO"],
    "ORG": ["ORGANIZATION", "ORGANISATION"],
    "MISC": ["MISCELLANEOUS"],
    "FAC": ["FACILITY", "BUILDING"],
    "COMPANY": ["CORPORATION", "CORP"],
    "GROUP": ["GRP"],
    "PRODUCT": ["PROD"],
    "EVENT": ["EVT", "EVE"],
    "WORKOFART": ["CREATIVEWORK", "ART", "CW"],
}
# Some corpora split off these types, which others count under the broader one.
BROADER = {"GPE": "LOC", "FAC": "LOC", "COMPANY": "ORG", "GROUP": "ORG"}
MINOR = {"FAC"}  # too small a part of its broader type to stand for it
NO_LABEL = ""  # no tagger has this label, so training ignores its word


class LabelMatch:
    """Each type of the teacher becomes one of the student's, or is left out.

    Attributes:
        spelled: The teacher's labels in their order, each written as O or in the manner of B-PER.
        matches: For each type of the teacher, the student's types that it may mean, likeliest
            first. The list is empty if the type is left out.
    """

    def __init__(
        self, teacher: list[str], student: list[str], given: Mapping[str, str], adds_types: bool
    ) -> None:
        """`given` overrides the matching by name. With `adds_types`, no type need be left out."""
        self.wanted = types_of(student)
        self.spelled = _spelled(teacher, self.wanted, given)
        self._spelling = dict(zip(teacher, self.spelled, strict=True))
        self.own = types_of(self.spelled)
        self.has_outside = OUTSIDE in (student or self.spelled)
        self.marks_entities = marks_entities(student) if student else self.has_outside
        # Parts of speech are never added to a tagger of entities, nor the other way round.
        adds_types = adds_types and self.has_outside == (OUTSIDE in self.spelled)
        chosen = self._chosen_types(teacher, given)
        unknown = sorted(set(chosen.values()) - {OUTSIDE, *self.wanted})
        if unknown and not adds_types:
            raise ValueError(
                f"--teacher-labels gives {unknown[0]}, which the labelled data lack: "
                f"they have {', '.join(self.wanted)}"
            )
        self.matches: dict[str, list[str]] = {}
        for type_ in self.own:
            if type_ in chosen:
                self.matches[type_] = [] if chosen[type_] == OUTSIDE else [chosen[type_]]
            else:
                self.matches[type_] = self._by_name(type_) or ([type_] if adds_types else [])

    @property
    def lacking(self) -> list[str]:
        """The teacher knows nothing of these types of the student."""
        covered = {type_ for types in self.matches.values() for type_ in types}
        return [type_ for type_ in self.wanted if type_ not in covered]

    @property
    def alternatives(self) -> Alternatives:
        """The teacher's O may be any type that it lacks, and its LOC may be the student's GPE."""
        pairs = {(OUTSIDE, type_) for type_ in self.lacking if self.has_outside}
        pairs |= {(types[0], other) for types in self.matches.values() for other in types[1:]}
        return frozenset(pairs)

    def spell(self, labels: list[str]) -> list[str]:
        return [self._spelling[label] for label in labels]

    def translate(self, labels: list[str]) -> list[str]:
        """Turn the teacher's labels of one sentence into the student's."""
        spans = find_spans(self.spell(labels))
        kept = [x._replace(type=self.matches[x.type][0]) for x in spans if self.matches[x.type]]
        translated = as_labels(kept, len(labels))
        if self.marks_entities:
            return translated
        rest = OUTSIDE if self.has_outside else NO_LABEL
        return [parse_label(label).type or rest for label in translated]

    def summary(self) -> list[str]:
        """Say in sentences whatever was not matched by the very same name."""
        renamed = [f"{x} as {' or '.join(y)}" for x, y in self.matches.items() if y and y != [x]]
        left_out = [type_ for type_, types in self.matches.items() if not types]
        return match_summary(renamed, left_out, self.lacking)

    def _chosen_types(self, teacher: list[str], given: Mapping[str, str]) -> dict[str, str]:
        """Restate `given` in types, since either of its sides may also be a whole label."""
        chosen = {}
        types = {*self.own, *types_of(_spelled(teacher, self.wanted, {}))}
        for name, target in given.items():
            if name not in teacher and name not in types:
                raise ValueError(
                    f"--teacher-labels names {name}, which the teacher lacks: "
                    f"it has {', '.join(sorted(types))}"
                )
            chosen[type_of(self._spelling.get(name, name))] = type_of(target)
        chosen.pop(OUTSIDE, None)
        return chosen

    def _by_name(self, type_: str) -> list[str]:
        name, own = _usual_name(type_), set(map(_usual_name, self.own))
        usual = {wanted: _usual_name(wanted) for wanted in self.wanted}
        same = [type_] if type_ in usual else [x for x in usual if usual[x] == name]
        narrower = [x for x in usual if BROADER.get(usual[x]) == name and usual[x] not in own]
        if same:
            return [*same, *narrower]
        if broader := [x for x in usual if usual[x] == BROADER.get(name)]:
            return broader
        major = [x for x in narrower if usual[x] not in MINOR]
        return list(dict.fromkeys([*major, *narrower])) if major else []


def types_of(labels: Sequence[str]) -> list[str]:
    """List the types of entity in some labels. A plain label is its own type."""
    return sorted({type_of(label) for label in labels} - {OUTSIDE})


def _usual_name(type_: str) -> str:
    name = re.sub(r"[-_ ]", "", type_.upper()) or type_
    return next((usual for usual, others in SYNONYMS.items() if name in others), name)


def _spelled(labels: list[str], wanted: list[str], given: Mapping[str, str]) -> list[str]:
    """Write each label as O or in the manner of B-PER. A plain PER is I-PER, so that runs join."""
    outside = {label for label in labels if label.upper() == OUTSIDE}
    outside = outside or {x for x in labels if x.upper() in OUTSIDE_NAMES and x not in wanted}
    others = [label for label in labels if label not in outside]
    spelled = _with_positions(others)
    for label in [label for label in others if label not in spelled]:
        target = given.get(label, "")  # which names the position too, for a label like LABEL_1
        spelled[label] = target if target == OUTSIDE or parse_label(target).type else f"I-{label}"
    return [spelled.get(label, OUTSIDE) for label in labels]


def _with_positions(labels: list[str]) -> dict[str, str]:
    """Respell the labels that mark a position in an entity, such as B_PER, PER-B or a bare B."""
    if "B" in labels and set(labels) <= set("BIESLU"):
        return {label: f"{label}-{UNTYPED}" for label in labels}
    readings = [
        {x: f"{found['at'].upper()}-{found['type']}" for x in labels if (found := way.fullmatch(x))}
        for way in SPELLINGS
    ]
    best = max(readings, key=len)
    return best if 2 * len(best) > len(labels) else {}  # a few parts of speech look so by chance
