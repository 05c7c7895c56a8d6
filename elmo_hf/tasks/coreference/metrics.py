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
    owners = {span: index for index, cluster in enumerate(predicted) for span in cluster}
    overlaps = Counter(
        (row, owners[span]) for row, spans in enumerate(gold) for span in spans if span in owners
    )
    # A long document has too many clusters for a table of all pairs, so these list the overlaps.
    rows, columns = np.array(list(overlaps), dtype=int).reshape(-1, 2).T
    shared = np.array(list(overlaps.values()), dtype=float)  # how many mentions each has
    wanted, found = (np.array([len(x) for x in side], dtype=float) for side in (gold, predicted))

    links = (shared - 1).sum()  # that both sides have
    squares = np.square(shared)
    aligned = _best_alignment(rows, columns, 2 * shared / (wanted[rows] + found[columns]))
    return np.array(
        [
            [[links, (wanted - 1).sum()], [links, (found - 1).sum()]],
            [
                [(squares / wanted[rows]).sum(), wanted.sum()],
                [(squares / found[columns]).sum(), found.sum()],
            ],
            [[aligned, len(gold)], [aligned, len(predicted)]],
            [[shared.sum(), wanted.sum()], [shared.sum(), found.sum()]],
        ]
    )


def _best_alignment(rows: np.ndarray, columns: np.ndarray, similarities: np.ndarray) -> float:
    """Pair rows with columns for the highest total similarity, one connected group at a time."""
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import bmat, csr_array
    from scipy.sparse.csgraph import connected_components

    if not len(similarities):
        return 0.0
    table = csr_array((similarities, (rows, columns)))
    _, groups = connected_components(bmat([[None, table], [table.T, None]]))
    row_groups, column_groups = np.split(groups, [table.shape[0]])
    total = 0.0
    for group in np.intersect1d(row_groups, column_groups):
        block = table[row_groups == group][:, column_groups == group].toarray()
        total += block[linear_sum_assignment(block, maximize=True)].sum()
    return total
