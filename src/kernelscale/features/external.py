"""External feature maps: the identity on the input columns, or any scikit-learn transformer."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.utils import check_array, indexable

from kernelscale.features.factorization import Factorization
from kernelscale.utils.arrays import Matrix, MatrixLike, to_dense
from kernelscale.utils.sklearn_compat import count_samples, index_rows


@dataclass(frozen=True)
class RowSelection:
    """A lazy selection of rows from any container that scikit-learn can index: a data frame, a list of text.

    It has the part of the array interface that the solver uses, and leaves the container unconverted.
    """

    container: MatrixLike
    indices: np.ndarray  # (n_samples,)

    @classmethod
    def select_all(cls, X: MatrixLike) -> RowSelection:
        return cls(indexable(X)[0], np.arange(count_samples(X)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.indices), int(np.prod(getattr(self.container, "shape", ())[1:]))

    @property
    def size(self) -> int:
        """The number of stored values, estimated for a sparse container."""
        stored_count = getattr(self.container, "size", 0)
        return stored_count * len(self.indices) // max(count_samples(self.container), 1)

    def __getitem__(self, key: slice | np.ndarray) -> RowSelection:
        return replace(self, indices=self.indices[key])

    def materialize_rows(self) -> MatrixLike:
        return index_rows(self.container, self.indices)


def build_identity_map(n_features: int) -> Factorization:
    return Factorization(_copy_dense, n_features, is_bounded=False, is_identity=True)


def fit_external_transformer(
    transformer: TransformerMixin, X: RowSelection, y: np.ndarray
) -> tuple[TransformerMixin, Factorization]:
    """A fitted clone of `transformer`, and its map, which takes a `RowSelection`. y is (n_samples,)."""
    fitted_transformer = clone(transformer).fit(X.container, y)
    n_components = _transform_rows(fitted_transformer, X[:1]).shape[1]
    return fitted_transformer, Factorization(
        partial(_fill_transformed, fitted_transformer), n_components, is_bounded=False
    )


def _transform_rows(transformer: TransformerMixin, X: RowSelection) -> Matrix:
    features = transformer.transform(X.materialize_rows())
    return check_array(features, accept_sparse="csr", input_name="features.transform(X)")


def _copy_dense(X: Matrix, out: np.ndarray) -> None:
    out[:] = to_dense(X)


def _fill_transformed(transformer: TransformerMixin, X: RowSelection, out: np.ndarray) -> None:
    _copy_dense(_transform_rows(transformer, X), out)
