"""Group contexts into senses. This needs scikit-learn, which is in the `senses` extra."""

from importlib.util import find_spec

import numpy as np

DIRECTIONS = 20  # the main ones of the contexts, which hold the senses and little of the noise
MOST_SENSES = 6  # that are tried when no number is given


def require_scikit_learn() -> None:
    if find_spec("sklearn") is None:
        raise ValueError('grouping senses needs scikit-learn: pip install "elmo-hf[senses]"')


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


class Senses:
    """K-means finds the senses in a sample of contexts. They count from 0, the commonest first."""

    def __init__(self, sample: np.ndarray, count: int | None) -> None:
        from sklearn.cluster import KMeans
        from sklearn.metrics import silhouette_score

        self.mean = sample.mean(0)
        _, _, axes = np.linalg.svd(unit(sample - self.mean), full_matrices=False)
        self.axes = axes[:DIRECTIONS]
        points = self.project(sample)
        distinct = len(np.unique(sample.round(3), axis=0))
        counts = [min(count, distinct)] if count else range(2, min(MOST_SENSES + 1, distinct))
        fits = [KMeans(n, n_init=5, random_state=0).fit(points) for n in counts or [1]]
        best = fits[0]
        if len(fits) > 1:
            best = max(fits, key=lambda fit: silhouette_score(points, fit.labels_))
        sizes = np.bincount(best.labels_, minlength=best.n_clusters)
        self.centres = best.cluster_centers_[np.argsort(-sizes, kind="stable")]

    def project(self, contexts: np.ndarray) -> np.ndarray:
        return unit(contexts - self.mean) @ self.axes.T

    def assign(self, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each context's sense, and how typical it is: its cosine to that sense's centre."""
        points = self.project(contexts)
        senses = np.linalg.norm(points[:, None] - self.centres, axis=2).argmin(1)
        return senses, (unit(points) * unit(self.centres)[senses]).sum(1)
