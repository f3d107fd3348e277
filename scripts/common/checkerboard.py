"""A synthetic data set of any size: uniform points in a square, labelled by the parity of their cell."""

import numpy as np


def make_checkerboard(n_rows: int, cells_per_axis: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """X: (n_rows, 2), in [0, cells_per_axis). y: (n_rows,), 0 or 1."""
    X = np.random.default_rng(seed).uniform(0, cells_per_axis, (n_rows, 2))
    return X, X.astype(np.int8).sum(axis=1, dtype=np.int8) % 2
