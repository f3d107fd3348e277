"""Random samples of the public data sets, for the experiments on `KernelSearchCV`."""

import numpy as np
from sklearn.preprocessing import StandardScaler

from kernelscale.data.catalogue import Dataset
from scripts.common.fits import Case

MAX_TEST_ROWS = 10_000


def sample_case(dataset: Dataset, row_count: int, seed: int, *, is_regression: bool = False) -> Case:
    """Disjoint random training and test rows. Columns, and a regression target, are standardized."""
    permutation = np.random.default_rng(seed).permutation(len(dataset.y))
    train_indices, test_indices = permutation[:row_count], permutation[row_count : row_count + MAX_TEST_ROWS]
    scaler, y = StandardScaler().fit(dataset.X[train_indices]), dataset.y
    if is_regression:
        y = (y - y[train_indices].mean()) / y[train_indices].std()
    return Case(
        scaler.transform(dataset.X[train_indices]),
        y[train_indices],
        scaler.transform(dataset.X[test_indices]),
        y[test_indices],
    )
