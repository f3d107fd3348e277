"""Generated classification problems, with the structure of common inputs."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_classification
from sklearn.preprocessing import normalize

from scripts.common.fits import Case

LATENT_DIMENSION = 64


class Problem(NamedTuple):
    """`kind` is a key of `GENERATORS`. `row_count` is the number of training rows."""

    kind: str
    row_count: int
    column_count: int
    class_count: int
    C: float = 1.0

    @property
    def name(self) -> str:
        return f"{self.kind}/{self.row_count}x{self.column_count}x{self.class_count}"


def generate_clusters(rng: np.random.Generator, y: np.ndarray, column_count: int) -> np.ndarray:
    """Two overlapping Gaussian clusters per class. y: (n_samples,). Returns (n_samples, column_count)."""
    centers = rng.normal(0, 4 / np.sqrt(column_count), (y.max() + 1, 2, column_count))
    return centers[y, rng.integers(2, size=len(y))] + rng.normal(size=(len(y), column_count))


def generate_embeddings(rng: np.random.Generator, y: np.ndarray, column_count: int) -> np.ndarray:
    """Unit rows with a common offset and a decaying spectrum, as text encoders produce."""
    latent_vectors = generate_clusters(rng, y, LATENT_DIMENSION) / np.sqrt(np.arange(1, LATENT_DIMENSION + 1))
    rows = latent_vectors @ rng.normal(size=(LATENT_DIMENSION, column_count)) + rng.normal(0, 2, column_count)
    return normalize(rows + rng.normal(0, 0.5, rows.shape))


def generate_indicators(rng: np.random.Generator, y: np.ndarray, column_count: int) -> np.ndarray:
    """Binary columns, about 4% nonzero, with frequencies that depend on the class."""
    frequencies = rng.exponential(0.025, column_count) * rng.lognormal(0, 1, (y.max() + 1, column_count))
    return (rng.random((len(y), column_count)) < frequencies[y]).astype(float)


GENERATORS = {
    "clusters": generate_clusters,
    "embeddings": generate_embeddings,
    "indicators": generate_indicators,
}


def generate_case(problem: Problem, test_row_count: int, seed: int) -> Case:
    """Balanced classes, in random order."""
    rng, train_row_count = np.random.default_rng(seed), problem.row_count
    y = np.concatenate(
        [rng.permutation(row_count) % problem.class_count for row_count in (train_row_count, test_row_count)]
    )
    X = GENERATORS[problem.kind](rng, y, problem.column_count)
    return Case(X[:train_row_count], y[:train_row_count], X[train_row_count:], y[train_row_count:])


def generate_noisy_case(row_count: int, test_row_count: int, noise: float, seed: int) -> Case:
    """Twenty columns and two classes. A fraction `noise` of the labels is drawn at random."""
    X, y = make_classification(
        row_count + test_row_count, 20, n_informative=10, flip_y=noise, random_state=seed
    )
    return Case(X[:row_count], y[:row_count], X[row_count:], y[row_count:])
