"""A monotonic transform of each feature that compresses heavy tails."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

# `fit` reads only this many leading rows. A `Split` is already shuffled.
MAX_FIT_ROW_COUNT = 10_000


class AsinhScaler(TransformerMixin, BaseEstimator):
    """Compute asinh((x - center) / scale) / std: linear near the median, and logarithmic in the tails.

    The standard deviation of a heavy-tailed feature is dominated by outliers, so standardization
    makes the other rows' distances too small for a Gaussian kernel. Features that have at most two values
    are unchanged. X is dense, of shape (n_rows, n_features).

    Attributes
    ----------
    center_, scale_, std_ : ndarray of shape (n_features,)
        The median; twice the median of the non-zero distances to it, or 0 for an unchanged feature; and the
        standard deviation of the inverse hyperbolic sine.
    """

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        columns = np.array(X[:MAX_FIT_ROW_COUNT].T, float)
        self.center_ = np.median(columns, axis=1)
        self.scale_, self.std_ = np.zeros(len(columns)), np.ones(len(columns))
        for index, deviations in enumerate(columns - self.center_[:, None]):
            if len(np.unique(deviations)) > 2:
                # Unlike the interquartile range, this is positive even if most values are equal.
                self.scale_[index] = 2 * np.median(np.abs(deviations[deviations != 0]))
                self.std_[index] = np.arcsinh(deviations / self.scale_[index]).std()
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The result has the shape and the dtype of X."""
        indices, X_scaled = np.flatnonzero(self.scale_), X.copy()
        deviations = (X[:, indices] - self.center_[indices]) / self.scale_[indices]
        X_scaled[:, indices] = np.arcsinh(deviations) / self.std_[indices]
        return X_scaled
