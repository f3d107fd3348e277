"""The factorised form of a feature map: features = basis(X) @ projection.

Projecting every row costs n_samples · basis_size². Decision values and gradients need only one product of the
projection with a vector, so callers use the basis values and minimize the number of projected rows.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np
from numpy.typing import DTypeLike

from kernelscale.features.triangular_blas import multiply_by_upper


class RowIndexable(Protocol):
    """Input of shape (n_samples, n_features): a dense or sparse array, or a `RowSelection`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def size(self) -> int: ...

    def __getitem__(self, key: slice | np.ndarray, /) -> Self: ...


@dataclass(frozen=True)
class Factorization:
    # fill_basis(X, out) writes the basis values to `out`, of shape (n_samples, basis_size), in its dtype.
    fill_basis: Callable[..., object]
    basis_size: int
    # (basis_size, n_components), upper triangular if square. None is the identity.
    projection: np.ndarray | None = None
    is_bounded: bool = True  # whether the basis values are known to lie in [−1, 1]
    is_identity: bool = False  # whether the features are the columns of X, so sparse X is not densified

    @property
    def n_components(self) -> int:
        return self.basis_size if self.projection is None else self.projection.shape[1]

    @cached_property
    def noise_amplification(self) -> float:
        """The squared norm of a feature row's error, if the basis values have errors of variance 1."""
        # einsum avoids BLAS, whose threads would busy-wait during the blocks that follow.
        return 1.0 if self.projection is None else float(np.einsum("ij,ij->", *[self.projection] * 2))

    def compute_basis(self, X: RowIndexable, dtype: DTypeLike = np.float64) -> np.ndarray:
        """The basis values of X, of shape (n_samples, basis_size)."""
        out = np.empty((X.shape[0], self.basis_size), dtype)
        self.fill_basis(X, out)
        return out

    def compute_basis_coef(self, weights: np.ndarray) -> np.ndarray:
        """Feature weights (k, n_components) → basis coefficients (k, basis_size) of the same k functions."""
        return weights if self.projection is None else weights @ self.projection.T

    def fold_projection(self, dtype: DTypeLike) -> Factorization:
        """The same map, with the features themselves as its basis and no projection."""
        if self.projection is None:
            return self
        fill_features = partial(_fill_projected, self, self.projection.astype(dtype, copy=False))
        return Factorization(fill_features, self.n_components, is_bounded=self.is_bounded)


def apply_projection(basis: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    """basis (n_rows, basis_size) @ projection (basis_size, n_components). May overwrite `basis`."""
    if projection is None:
        return basis
    if projection.shape[0] != projection.shape[1]:
        return basis @ projection
    multiply_by_upper(basis, projection)
    return basis


def _fill_projected(
    factorization: Factorization, projection: np.ndarray, X: RowIndexable, out: np.ndarray
) -> None:
    if factorization.n_components == factorization.basis_size:
        factorization.fill_basis(X, out)
        apply_projection(out, projection)
    else:
        out[:] = apply_projection(factorization.compute_basis(X, out.dtype), projection)
