"""The Nyström map: kernel values against a set of landmarks, whitened."""

from functools import partial
from numbers import Integral, Real
from typing import ClassVar

import numpy as np
from scipy.linalg import lapack
from sklearn.utils import check_array

from kernelscale.features.base import MEMORY_ERROR_HINT, FeatureMap
from kernelscale.features.factorization import Factorization
from kernelscale.features.landmarks import STRATEGIES
from kernelscale.features.training_set import TrainingSet
from kernelscale.kernels.kernel import Kernel, KernelOperator
from kernelscale.utils.arrays import Matrix, MatrixLike, RandomStateLike, as_matrix
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.resources import require_memory
from kernelscale.utils.sklearn_compat import Interval, StrOptions

# Kernel values are at most 1, with errors near 1e-16, so a smaller pivot or eigenvalue is rounding noise.
_MIN_EIGENVALUE = 1e-12


class Nystroem(FeatureMap):
    """Features φ(x) = k(x, L)·W, where W·Wᵀ is the pseudo-inverse of k(L, L) for landmarks L.

    Parameters
    ----------
    kernel : {"rbf", "laplacian"}
        exp(−γ‖x − y‖₂²) or exp(−γ‖x − y‖₁).
    gamma : float, "scale" or "auto"
        As in `SVC`.
    n_components : int
        The number of landmarks. There are fewer features if landmarks are duplicated or linearly dependent.
    rank : int or None
        The number of leading eigenpairs of k(L, L) to retain.
    landmarks : {"uniform", "kmeans", "rpcholesky", "support"} or array of shape (n_landmarks, n_features)
        How to choose the landmarks, or the landmarks themselves (`n_components` is then ignored).
        "support" needs class labels.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : array or sparse array of shape (n_retained, n_features)
        The landmarks in use, in the order of the rows of `whitening_`.
    whitening_ : array of shape (n_retained, n_features_out)
    gamma_ : float
    """

    _parameter_constraints: ClassVar[dict] = {
        "kernel": [StrOptions({"rbf", "laplacian"})],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "n_components": [Interval(Integral, 1, None, closed="left")],
        "rank": [Interval(Integral, 1, None, closed="left"), None],
        "landmarks": [StrOptions(set(STRATEGIES)), "array-like", "sparse matrix"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        kernel: str = "rbf",
        *,
        gamma: float | str = "scale",
        n_components: int = 500,
        rank: int | None = None,
        landmarks: str | MatrixLike = "uniform",
        random_state: RandomStateLike = None,
    ):
        self.kernel = kernel
        self.gamma = gamma
        self.n_components = n_components
        self.rank = rank
        self.landmarks = landmarks
        self.random_state = random_state

    @property
    def depends_on_C(self) -> bool:
        return isinstance(self.landmarks, str) and self.landmarks == "support"

    def _fit_factorization(self, data: TrainingSet) -> Factorization:
        self.gamma_ = data.resolve_gamma(self.gamma)
        kernel = Kernel(self.kernel, self.gamma_)
        landmarks = as_matrix(self._select_landmarks(data, kernel))
        # Pivoting breaks ties by position. Sorting makes the map independent of the landmarks' order.
        landmarks = landmarks[np.argsort(landmarks.sum(axis=1), kind="stable")]
        gram = kernel.compute_matrix(landmarks, landmarks)
        # BLAS threads busy-wait after a call, which would slow down the blocks that follow.
        with limit_blas_threads():
            if self.rank is None or self.rank >= len(gram):
                retained_indices, self.whitening_ = _whiten_by_cholesky(gram)
            else:
                retained_indices, self.whitening_ = (
                    np.arange(len(gram)),
                    _whiten_by_eigenpairs(gram, self.rank),
                )
        self.components_ = landmarks[retained_indices]
        return Factorization(
            partial(_fill_basis, kernel.prepare(self.components_)), len(retained_indices), self.whitening_
        )

    def _select_landmarks(self, data: TrainingSet, kernel: Kernel) -> Matrix:
        if isinstance(self.landmarks, str):
            landmark_count = min(self.n_components, data.X.shape[0])
            _require_whitening_memory(landmark_count)
            return STRATEGIES[self.landmarks](data, landmark_count, kernel, data.get_rng(self.random_state))
        landmarks = check_array(self.landmarks, accept_sparse="csr", input_name="landmarks")
        if landmarks.shape[1] != self.n_features_in_:
            raise ValueError(
                f"The landmarks have {landmarks.shape[1]} columns, but X has {self.n_features_in_}."
            )
        _require_whitening_memory(landmarks.shape[0])
        return landmarks


def _require_whitening_memory(n_landmarks: int) -> None:
    require_memory(3 * 8 * n_landmarks**2, f"Whitening {n_landmarks:,} landmarks", MEMORY_ERROR_HINT)


def _fill_basis(operator: KernelOperator, X: Matrix, out: np.ndarray) -> None:
    operator.compute_tile(X, out=out)


def _whiten_by_cholesky(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of independent landmarks (rank,) and an upper triangular W (rank, rank), by pivoted Cholesky.

    Overwrites `gram`, of shape (n_landmarks, n_landmarks). The kernel is the same as by eigendecomposition,
    in a tenth of the time, and a triangular W halves the cost of every later product.
    """
    cholesky_factor, pivots, rank, _ = lapack.dpstrf(
        gram.T, tol=_MIN_EIGENVALUE, lower=True, overwrite_a=True
    )
    inverse_factor, _ = lapack.dtrtri(cholesky_factor[:rank, :rank], lower=True, overwrite_c=True)
    return pivots[:rank] - 1, np.triu(inverse_factor.T)


def _whiten_by_eigenpairs(gram: np.ndarray, rank: int) -> np.ndarray:
    """W of shape (n_landmarks, at most `rank`), for `gram` of shape (n_landmarks, n_landmarks)."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    leading_indices = np.flatnonzero(
        eigenvalues > max(_MIN_EIGENVALUE, 4 * np.finfo(float).eps * eigenvalues[-1])
    )[::-1][:rank]
    return np.ascontiguousarray(eigenvectors[:, leading_indices] / np.sqrt(eigenvalues[leading_indices]))
