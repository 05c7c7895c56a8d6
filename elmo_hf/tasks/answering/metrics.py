"""Exact match and F1 follow the rules of SQuAD (Rajpurkar et al. 2016)."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from elmo_hf.tasks.spans import Scores

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def answer_agreement(gold: Sequence[Sequence[str]], predicted: Sequence[str]) -> Scores:
    """Each prediction meets the true answer that suits it best. "" stands for no answer."""
    pairs = list(zip(gold, predicted, strict=True))
    return {
        "exact_match": fmean(matches(answers, guess) for answers, guess in pairs),
        "f1": fmean(max(_f1(x, guess) for x in _references(answers)) for answers, guess in pairs),
        "support": len(pairs),
    }


def matches(answers: Sequence[str], guess: str) -> bool:
    return any(_words(answer) == _words(guess) for answer in _references(answers))


def _references(answers: Sequence[str]) -> list[str]:
    return [answer for answer in answers if _words(answer)] or [""]


def _words(text: str) -> list[str]:
    """Split a text into lower-case words, without punctuation or articles."""
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()


def _f1(answer: str, guess: str) -> float:
    wanted, found = Counter(_words(answer)), Counter(_words(guess))
    if not wanted or not found:
        return float(wanted == found)
    return 2 * (wanted & found).total() / (wanted.total() + found.total())
