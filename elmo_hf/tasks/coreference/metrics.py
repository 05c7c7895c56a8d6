"""The score of CoNLL-2012 is the mean F1 of MUC, B-cubed and CEAF.

The counts are added up over all documents, as its scorer does.
"""

from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from statistics import fmean

import numpy as np

from elmo_hf.tasks.spans import Scores

from .data import Clusters

MEASURES = ("muc", "b_cubed", "ceaf")


def require_scipy() -> None:
    if find_spec("scipy") is None:
        raise ValueError('scoring coreference needs SciPy: pip install "elmo-hf[coreference]"')


def cluster_agreement(gold: Sequence[Clusters], predicted: Sequence[Clusters]) -> Scores:
    # (measure, recall or precision, numerator or denominator)
    totals = sum(_counts(*pair) for pair in zip(gold, predicted, strict=True))
    scores = {}
    for name, counts in zip([*MEASURES, "mentions"], np.asarray(totals), strict=True):
        recall, precision = (float(x / y) if y else 0.0 for x, y in counts)
        f1 = 2 * recall * precision / (recall + precision) if recall + precision else 0.0
        scores[name] = {"precision": precision, "recall": recall, "f1": f1}
    means = {key: fmean(scores[x][key] for x in MEASURES) for key in ("precision", "recall", "f1")}
    return {**means, "support": sum(len(x) for clusters in gold for x in clusters), **scores}


def _counts(gold: Clusters, predicted: Clusters) -> np.ndarray:
    from scipy.optimize import linear_sum_assignment

    owners = {span: index for index, cluster in enumerate(predicted) for span in cluster}
    shared = np.zeros((len(gold), len(predicted)))  # the mentions that each two clusters share
    for row, cluster in zip(shared, gold, strict=True):
        for index, count in Counter(owners[x] for x in cluster if x in owners).items():
            row[index] = count
    wanted, found = (np.array([len(x) for x in side], dtype=float) for side in (gold, predicted))

    links = shared.sum() - (shared > 0).sum()  # that both sides have
    squares = np.square(shared)
    similarity = 2 * shared / (wanted[:, None] + found)
    aligned = similarity[linear_sum_assignment(similarity, maximize=True)].sum()
    return np.array(
        [
            [[links, (wanted - 1).sum()], [links, (found - 1).sum()]],
            [
                [(squares.sum(1) / wanted).sum(), wanted.sum()],
                [(squares.sum(0) / found).sum(), found.sum()],
            ],
            [[aligned, len(gold)], [aligned, len(predicted)]],
            [[shared.sum(), wanted.sum()], [shared.sum(), found.sum()]],
        ]
    )
