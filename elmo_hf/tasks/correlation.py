"""These functions compare predicted numbers with the true ones."""

import math
from collections.abc import Sequence

import numpy as np

from .interface import NORMAL_95
from .spans import Scores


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


def correlation_interval(value: float, pairs: float) -> tuple[float, float]:
    """Say where the true correlation lies, 19 times in 20."""
    if pairs <= 3:
        return -1.0, 1.0
    middle = math.atanh(max(-0.9999, min(value, 0.9999)))  # Fisher's z
    half = NORMAL_95 / math.sqrt(pairs - 3)
    return math.tanh(middle - half), math.tanh(middle + half)


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    """Return the correlation, or 0 if either side does not vary."""
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else 0.0


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[places]
