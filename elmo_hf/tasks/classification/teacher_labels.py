"""The labels of a classifier's teacher are matched here to those of its student."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from elmo_hf.tasks.teachers import match_summary

SYNONYMS = {"pos": "positive", "neg": "negative", "neu": "neutral"}
ADVICE = "To match them, give pairs such as --teacher-labels POSITIVE=good,NEGATIVE=bad"


class Match(NamedTuple):
    labels: dict[int, str]  # the student's, for each of the teacher's ids that is not left out
    is_by_number: bool  # whether the student's labels were taken for the teacher's ids
    summary: list[str]  # of whatever was not matched by the very same name


def match_labels(
    teacher: Sequence[str], student: Sequence[str], given: Mapping[str, str], adds_labels: bool
) -> Match:
    """Match by `given`, else by name, else by number. With `adds_labels` none need be left out."""
    if unknown := [name for name in given if name not in teacher]:
        raise ValueError(
            f"--teacher-labels names {unknown[0]}, which the teacher lacks: it has "
            f"{', '.join(teacher)}"
        )
    if not adds_labels and (unknown := [name for name in given.values() if name not in student]):
        raise ValueError(
            f"--teacher-labels gives {unknown[0]}, which the labelled data lack: they have "
            f"{', '.join(student)}"
        )
    by_name = {_usual_name(name): name for name in student}
    found = [given.get(x, x if x in student else by_name.get(_usual_name(x))) for x in teacher]
    numbers = [str(index) for index in range(len(teacher))]
    is_by_number = not any(found) and set(student) == set(numbers)
    if is_by_number:
        found = [*numbers]
    if student and not any(found):
        raise ValueError(
            f"the teacher has the labels {', '.join(teacher)}, and the classifier needs "
            f"{', '.join(student)}: none is in both. {ADVICE}"
        )
    if adds_labels:
        found = [name or own for own, name in zip(teacher, found, strict=True)]
    labels = {index: name for index, name in enumerate(found) if name}
    return Match(labels, is_by_number, _summary(teacher, student, labels))


def require_same_order(teacher: Sequence[str], gold: Sequence[str], found: Sequence[int]) -> None:
    """Refuse numbered labels if the teacher's answers show that its own have another order."""
    pairs = Counter(zip(found, gold, strict=True))
    for (index, label), count in pairs.most_common():
        # Two classes are swapped if each is given to the other's texts more than to its own.
        swapped = count + pairs[int(label), str(index)]
        kept = pairs[index, str(index)] + pairs[int(label), label]
        if swapped > kept + 2 * (swapped + kept) ** 0.5:  # by more than chance would explain
            raise ValueError(
                f"the teacher's {teacher[index]} has the number {index}, but it mostly gives that "
                f"to texts with the label {label}. To match them, give pairs such as "
                f"--teacher-labels {teacher[index]}={label}"
            )


def _usual_name(name: str) -> str:
    plain = re.sub(r"[-_ ]", "", name.casefold())
    return SYNONYMS.get(plain, plain)


def _summary(teacher: Sequence[str], student: Sequence[str], labels: dict[int, str]) -> list[str]:
    renamed = [f"{teacher[i]} as {name}" for i, name in labels.items() if name != teacher[i]]
    left_out = [name for i, name in enumerate(teacher) if i not in labels]
    lacking = [name for name in student if name not in labels.values()]
    return match_summary(renamed, left_out, lacking)
