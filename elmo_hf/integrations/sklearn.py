"""This module gives scikit-learn a transformer from texts to vectors."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from elmo_hf.jobs.embedding.embedder import Embedder, load
from elmo_hf.jobs.embedding.layers import shape_of
from elmo_hf_settings import MODEL, PRECISION


class ElmoVectorizer(TransformerMixin, BaseEstimator):
    """Turn each text, a string or a list of words, into one vector. There is nothing to fit.

    The options are those of `elmo_hf.load` and `Embedder.embed`.
    """

    text_column: str | None = None  # a saved pipeline may not have it

    def __init__(
        self,
        model: str = MODEL,
        layers: str = "average",
        pooling: str = "mean",
        device: str | None = None,
        precision: str = PRECISION,
        text_column: str | None = None,
    ) -> None:
        self.model, self.layers, self.pooling = model, layers, pooling
        self.device, self.precision, self.text_column = device, precision, text_column

    def fit(self, X: Iterable[object], y: object = None) -> "ElmoVectorizer":
        return self

    def transform(self, X: Iterable[object]) -> np.ndarray:
        """Return an array of (texts, features)."""
        if isinstance(X, np.ndarray) and X.ndim != 1:
            if X.shape[1:] != (1,):
                raise ValueError(f"expected one column of texts, and not an array of {X.shape}")
            X = X[:, 0]
        if self.pooling is None:
            raise ValueError("pooling must be 'mean' or 'max', since each text gets one vector")
        results = self._embedder().stream(
            X, self.layers, self.pooling, text_column=self.text_column
        )
        rows = [result.vectors for result in results]
        return np.array(rows, dtype=np.float32).reshape(len(rows), self._width())

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array([f"elmo{index}" for index in range(self._width())], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _width(self) -> int:
        return int(np.prod(shape_of(self._embedder().model.config, 1, self.layers, self.pooling)))

    def _embedder(self) -> Embedder:
        files = sorted(Path(self.model).glob("*")) if Path(self.model).is_dir() else []
        version = tuple((x.resolve(), x.stat().st_mtime_ns, x.stat().st_ino) for x in files)
        return _load(self.model, self.device, self.precision, version)


@lru_cache(maxsize=2)
def _load(model: str, device: str | None, precision: str, version: object) -> Embedder:
    """Load a model once for all clones, since a search makes many and a pickle holds only a name.

    A folder that is saved again has another `version`, and so is loaded anew.
    """
    return load(model, device, precision)
