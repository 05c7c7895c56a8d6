"""These functions compare predicted classes, sets of labels or numbers with the true ones."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

import numpy as np

from elmo_hf.tasks.spans import Scores, scores

from .labels import natural_order


def label_agreement(gold: Iterable[str], predicted: Iterable[str]) -> Scores:
    """Macro F1 is the mean over the labels that are true or predicted at least once."""
    pairs = Counter(zip(gold, predicted, strict=True))
    names = sorted({name for pair in pairs for name in pair}, key=natural_order)
    table = {true: {guess: pairs[true, guess] for guess in names} for true in names}
    types = {
        x: scores(table[x][x], sum(row[x] for row in table.values()), sum(table[x].values()))
        for x in names
    }
    return {
        "accuracy": sum(table[name][name] for name in names) / pairs.total(),
        "macro_f1": fmean(row["f1"] for row in types.values()),
        "support": pairs.total(),
        "types": types,
        "confusion": table,
    }


def set_agreement(gold: Sequence[Collection[str]], predicted: Sequence[Collection[str]]) -> Scores:
    """`accuracy` is the share of texts whose whole set is right."""
    pairs = [(set(truth), set(guess)) for truth, guess in zip(gold, predicted, strict=True)]
    wanted = Counter(name for truth, _ in pairs for name in truth)
    found = Counter(name for _, guess in pairs for name in guess)
    right = Counter(name for truth, guess in pairs for name in truth & guess)
    names = sorted(wanted + found, key=natural_order)
    types = {name: scores(right[name], found[name], wanted[name]) for name in names}
    return {
        "accuracy": fmean(truth == guess for truth, guess in pairs),
        "micro_f1": scores(right.total(), found.total(), wanted.total())["f1"],
        "macro_f1": fmean([row["f1"] for row in types.values()] or [0.0]),
        "support": len(pairs),
        "types": types,
    }


def number_agreement(gold: Sequence[float], predicted: Sequence[float]) -> Scores:
    truth, guess = np.array(gold), np.array(predicted)
    return {
        "pearson": _correlation(truth, guess),
        "spearman": _correlation(_ranks(truth), _ranks(guess)),
        "mae": float(np.abs(truth - guess).mean()),
        "mse": float(np.square(truth - guess).mean()),
        "rmse": float(np.sqrt(np.square(truth - guess).mean())),
        "support": len(gold),
    }


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Return the correlation, or 0 if either side does not vary."""
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]
