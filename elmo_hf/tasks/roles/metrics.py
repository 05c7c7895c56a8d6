"""Roles are scored as by srl-eval.pl, the scorer of CoNLL-2005 and CoNLL-2012."""

from collections.abc import Sequence
from typing import NamedTuple

from elmo_hf.tasks.spans import Scores, scores, span_agreement

from .data import PREDICATE, Roles

CONTINUATION = "C-"


class _Argument(NamedTuple):
    type: str
    pieces: tuple[tuple[int, int], ...]  # the start and end of each


def frame_agreement(gold: Sequence[list[Roles]], found: Sequence[list[Roles]]) -> Scores:
    """`f1` is that of the roles of the true predicates, as in CoNLL-2012 and the paper."""
    pairs = [x for truth, guess in zip(gold, found, strict=True) for x in _pairs(truth, guess)]
    given = [(truth, guess) for truth, guess in pairs if truth is not None]
    unaided = [(truth, guess if guess.is_found else None) for truth, guess in pairs]
    both = sum(guess.is_found for _, guess in given)
    all_found = sum(guess.is_found for _, guess in pairs)
    return {
        **_agreement(given),
        "predicates": scores(both, all_found, len(given)),
        "from_raw_words": {key: x for key, x in _agreement(unaided).items() if key != "types"},
    }


def _pairs(gold: list[Roles], found: list[Roles]) -> list[tuple[Roles | None, Roles]]:
    """`found` has a frame for every true predicate, and may have more."""
    others = {frame.predicate: frame for frame in found}
    pairs: list[tuple[Roles | None, Roles]] = []
    for frame in gold:  # a second frame of the same word can only be missed
        missed = Roles(frame.predicate, [], is_found=False)
        pairs.append((frame, others.pop(frame.predicate, missed)))
    return [*pairs, *((None, frame) for frame in others.values())]


def _agreement(pairs: Sequence[tuple[Roles | None, Roles | None]]) -> Scores:
    return span_agreement((_arguments(x) for x, _ in pairs), (_arguments(y) for _, y in pairs))


def _arguments(frame: Roles | None) -> list[_Argument]:
    """Join each C- piece to the nearest argument of its role before it, and leave out the verb.

    A piece with no such argument counts as one itself.
    """
    arguments: list[_Argument] = []
    latest: dict[str, int] = {}  # the index of each role's last argument so far
    for start, end, label in sorted(frame.spans) if frame else []:
        role = label.removeprefix(CONTINUATION)
        if role != label and role in latest:
            pieces = arguments[latest[role]].pieces
            arguments[latest[role]] = _Argument(role, (*pieces, (start, end)))
        else:
            latest[role] = len(arguments)
            arguments.append(_Argument(role, ((start, end),)))
    return [argument for argument in arguments if argument.type != PREDICATE]
