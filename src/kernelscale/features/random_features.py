"""Random Fourier features (Rahimi and Recht, "Random Features for Large-Scale Kernel Machines", 2007)."""

from functools import partial
from numbers import Integral, Real
from typing import ClassVar

import numpy as np

from kernelscale.features.base import MEMORY_ERROR_HINT, FeatureMap
from kernelscale.features.cosine import fill_scaled_cosine
from kernelscale.features.factorization import Factorization
from kernelscale.features.frequencies import SAMPLINGS
from kernelscale.features.training_set import TrainingSet
from kernelscale.utils.arrays import Matrix, RandomStateLike
from kernelscale.utils.parallel import split_range
from kernelscale.utils.resources import require_memory
from kernelscale.utils.sklearn_compat import Interval, StrOptions


class RandomFeatures(FeatureMap):
    """Features φ(x) = √(2/c)·cos(x·W + b), whose inner products estimate the kernel without bias.

    Parameters
    ----------
    kernel : {"rbf", "laplacian"}
        exp(−γ‖x − y‖₂²) or exp(−γ‖x − y‖₁).
    gamma : float, "scale" or "auto"
        As in `SVC`.
    n_components : int
        The number of features, c.
    sampling : {"independent", "orthogonal", "quasi"}
        How the columns of W are drawn. The last two use each column twice, with phases that differ
        by π/2. "orthogonal" is for the Gaussian kernel only.
    random_state : int, RandomState or None

    Attributes
    ----------
    frequencies_ : array of shape (n_features, n_components)
    phases_ : array of shape (n_components,)
    gamma_ : float
    """

    _parameter_constraints: ClassVar[dict] = {
        "kernel": [StrOptions({"rbf", "laplacian"})],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "sampling": [StrOptions(set(SAMPLINGS))],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        *,
        gamma: float | str = "scale",
        n_components: int = 500,
        sampling: str = "independent",
        random_state: RandomStateLike = None,
    ):
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.sampling = sampling
        self.random_state = random_state

    def _fit_factorization(self, data: TrainingSet) -> Factorization:
        n_features, n_components = self.n_features_in_, int(self.n_components)
        require_memory(
            2 * 8 * n_features * n_components,
            f"{n_components:,} frequencies of {n_features:,} columns",
            MEMORY_ERROR_HINT,
        )
        rng = data.get_rng(self.random_state)
        self.gamma_ = data.resolve_gamma(self.gamma)
        scale = np.sqrt(self.gamma_) if self.kernel == "rbf" else self.gamma_
        sample_frequencies = partial(SAMPLINGS[self.sampling], self.kernel, n_features, rng=rng)
        if self.sampling == "independent":
            frequencies, self.phases_ = (
                sample_frequencies(n_components),
                rng.uniform(0, 2 * np.pi, n_components),
            )
        else:
            # A cosine and a sine for each frequency: independent phases would cancel the variance reduction.
            pair_count = (n_components + 1) // 2
            frequencies = sample_frequencies(pair_count).repeat(2, axis=1)[:, :n_components]
            self.phases_ = np.add.outer(rng.uniform(0, 2 * np.pi, pair_count), [0, np.pi / 2]).ravel()[
                :n_components
            ]
        self.frequencies_ = np.ascontiguousarray(frequencies)
        self.frequencies_ *= scale
        return Factorization(partial(_fill_basis, self.frequencies_, self.phases_), n_components)


def _fill_basis(frequencies: np.ndarray, phases: np.ndarray, X: Matrix, out: np.ndarray) -> None:
    """out (n_rows, c) ← √(2/c)·cos(X @ frequencies + phases), for shapes (n_features, c) and (c,)."""
    # Angles stay in float64: Cauchy frequencies and offset columns make them far too large for float32.
    for block in split_range(len(out), max(2**16 // len(phases), 128)):
        fill_scaled_cosine(X[block] @ frequencies, phases, np.sqrt(2 / len(phases)), out[block])
