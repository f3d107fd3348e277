"""The array types that the numerical code accepts, and conversions between them."""

from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

type Matrix = np.ndarray | sparse.sparray | sparse.spmatrix  # two-dimensional
type MatrixLike = Matrix | ArrayLike  # anything that scikit-learn converts, data frames included
type RandomStateLike = int | np.random.RandomState | None


def is_sparse(X: object) -> TypeGuard[sparse.csr_array]:
    """`sparse.issparse`, for type checkers."""
    return sparse.issparse(X)


def as_matrix(X: Matrix) -> Matrix:
    """C-ordered float64, or CSR with sorted, distinct columns and no zeros. The input is never mutated."""
    if not sparse.issparse(X):
        return np.ascontiguousarray(X, dtype=np.float64)
    if not (isinstance(X, sparse.csr_array) and X.dtype == np.float64):
        X = sparse.csr_array(X, dtype=np.float64)
    if not (X.has_canonical_format and X.data.all()):
        X = X.copy()
        X.sum_duplicates()
        X.eliminate_zeros()
    return X


def as_read_only(array: np.ndarray) -> np.ndarray:
    """Numba compiles a separate specialization for read-only arrays, so it receives only those."""
    view = array.view()
    view.flags.writeable = False
    return view


def as_sliceable(X: Matrix) -> Matrix:
    """An array whose rows can be sliced. Dense input is not copied, so it can be converted block by block."""
    return as_matrix(X) if sparse.issparse(X) else np.asarray(X)


def to_dense(X: MatrixLike) -> np.ndarray:
    return X.toarray() if isinstance(X, sparse.sparray | sparse.spmatrix) else np.asarray(X)
