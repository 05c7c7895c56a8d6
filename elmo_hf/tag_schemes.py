"""Which labels may follow which, in BIO, BIOES and BIOUL."""

import re
from collections.abc import Sequence

OUTSIDE = "O"
_ENTITY_LABEL = re.compile(r"([BIESLUM])-(.+)", re.DOTALL)
_SYNONYMS = {"L": "E", "U": "S", "M": "I"}


def parse_label(label: str) -> tuple[str, str]:
    """The position in an entity (B, I, E or S) and its type; ("O", "") for any other label."""
    found = _ENTITY_LABEL.fullmatch(label)
    return (_SYNONYMS.get(found[1], found[1]), found[2]) if found else (OUTSIDE, "")


def marks_entities(labels: Sequence[str]) -> bool:
    """False for plain labels, such as parts of speech."""
    return all(label == OUTSIDE or _ENTITY_LABEL.fullmatch(label) for label in labels)


def allowed_transitions(labels: Sequence[str]) -> list[list[bool]]:
    """[before][after], with a last row and column for the edges of the sentence."""
    tags = [parse_label(label) for label in [*labels, OUTSIDE]]
    if not marks_entities(labels):
        return [[True] * len(tags) for _ in tags]
    marks_ends = any(position in "ES" for position, _ in tags)

    def allowed(before: tuple[str, str], after: tuple[str, str]) -> bool:
        if after[0] in "IE" and ("B", after[1]) in tags:  # without B-X, I-X has to begin entities
            return before[0] in "BI" and before[1] == after[1]
        return not (marks_ends and before[0] in "BI" and ("B", before[1]) in tags)

    return [[allowed(before, after) for after in tags] for before in tags]
