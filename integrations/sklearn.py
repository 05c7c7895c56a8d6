"""A scikit-learn transformer from texts to vectors."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from elmo_hf import load
from elmo_hf.embedding.embedder import shape_of
from elmo_hf.settings import DEVICE, MODEL, PRECISION

_load = lru_cache(maxsize=2)(load)  # a search makes many clones, and a pickle holds only the name


class ElmoVectorizer(TransformerMixin, BaseEstimator):
    """One vector for each text, which is a string or a list of words. It has nothing to fit.

    The options are those of `elmo_hf.load` and `Embedder.embed`.
    """

    def __init__(
        self,
        model: str = MODEL,
        layers: str = "average",
        pooling: str = "mean",
        device: str = DEVICE,
        precision: str = PRECISION,
    ) -> None:
        self.model, self.layers, self.pooling = model, layers, pooling
        self.device, self.precision = device, precision

    def fit(self, X: Any, y: Any = None) -> "ElmoVectorizer":
        return self

    def transform(self, X: Iterable[Any]) -> np.ndarray:
        """(texts, features)"""
        if getattr(X, "ndim", 1) != 1:  # a table's iterator gives its headings
            raise ValueError("expected one column of texts, such as frame['text'], and not a table")
        if self.pooling is None:
            raise ValueError("pooling must be 'mean' or 'max', since each text gets one vector")
        embedder = _load(self.model, self.device, self.precision)
        rows = [result.vectors for result in embedder.stream(X, self.layers, self.pooling)]
        return np.array(rows, dtype=np.float32).reshape(
            len(rows), len(self.get_feature_names_out())
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        config = _load(self.model, self.device, self.precision).model.config
        count = np.prod(shape_of(config, 1, self.layers, self.pooling))
        return np.array([f"elmo{index}" for index in range(count)], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.two_d_array = False, True, False
        return tags
