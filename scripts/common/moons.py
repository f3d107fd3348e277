"""Study B's protocol: two noisy moons, 140 rows to train on and 60 to test on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.datasets import make_moons
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

# X: (n_samples, 2). y: (n_samples,), -1 or +1.
type LabelledRows = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class MoonsProtocol:
    """The parameters that study B's experiments share."""

    row_count: int = 200
    noise: float = 0.25
    test_fraction: float = 0.3
    seed: int = 42
    C: float = 1.0
    gamma: float = 2.0
    tol: float = 1e-3

    def generate_rows(self, row_count: int, seed: int) -> LabelledRows:
        X, y = make_moons(row_count, noise=self.noise, random_state=seed)
        return X, 2.0 * y - 1

    def generate_split(self, seed: int | None = None) -> tuple[LabelledRows, LabelledRows]:
        """Training and test rows: the study's own, or those of another seed."""
        seed = self.seed if seed is None else seed
        X, y = self.generate_rows(self.row_count, seed)
        split_arrays = train_test_split(X, y, test_size=self.test_fraction, random_state=seed, stratify=y)
        return (split_arrays[0], split_arrays[2]), (split_arrays[1], split_arrays[3])

    def make_svc(self, **overrides: Any) -> SVC:
        return SVC(**{"C": self.C, "gamma": self.gamma, "tol": self.tol, **overrides})
