"""The base class of the feature maps: input validation, and `transform` from the factorised form."""

from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
lazy import dask.array as da

from kernelscale.features.factorization import Factorization
from kernelscale.features.training_set import DaskArray, TrainingSet, is_dask_array
from kernelscale.utils.arrays import Matrix, MatrixLike
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.parallel import map_blocks, split_range
from kernelscale.utils.resources import require_memory
from kernelscale.utils.sklearn_compat import check_sample_weight
lazy from kernelscale.features.dask_arrays import as_array, validate_matrix, validate_sample_weight

MEMORY_ERROR_HINT = "Use a smaller n_components."


class FeatureMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Subclasses define `_fit_factorization`, whose result a fitted map holds as `factorization_`."""

    factorization_: Factorization

    def fit(self, X: MatrixLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the map to X, of shape (n_samples, n_features). Rows of zero weight are ignored."""
        X = validate_input(self, X, reset=True)
        if is_dask_array(X):
            weights = None if sample_weight is None else validate_sample_weight(sample_weight, X)
            return self.fit_validated(TrainingSet(X, None if y is None else as_array(y), weights))
        weights = (
            None if sample_weight is None else check_sample_weight(sample_weight, X, ensure_non_negative=True)
        )
        return self.fit_validated(TrainingSet(X, None if y is None else np.asarray(y), weights))

    def fit_validated(self, data: TrainingSet) -> Self:
        """`fit`, for data that the caller has already validated."""
        self._validate_params()
        self.n_features_in_ = data.X.shape[1]
        self.factorization_ = self._fit_factorization(data)
        self._n_features_out = self.factorization_.n_components
        return self

    def transform(self, X: MatrixLike) -> np.ndarray | DaskArray:
        """Map X (n_samples, n_features) to (n_samples, n_features_out). Lazy for a Dask array.

        The features are computed in float64, and returned in float32 only if X is.
        """
        check_is_fitted(self)
        matrix = validate_input(self, X, reset=False)
        dtype = np.float32 if matrix.dtype == np.float32 else np.float64
        compute_features = partial(_compute_features, self.factorization_, dtype)
        if is_dask_array(matrix):
            # A chunk that is small in X can be hundreds of times larger in feature space.
            auto_chunks = da.core.normalize_chunks(
                ("auto", -1), (len(matrix), self._n_features_out), dtype=dtype
            )
            if max(matrix.chunks[0]) > max(auto_chunks[0]):
                matrix = matrix.rechunk({0: auto_chunks[0]})
            chunks = matrix.chunks[0], self._n_features_out
            return matrix.map_blocks(compute_features, chunks=chunks, meta=np.empty((0, 0), dtype))
        return compute_features(matrix)

    @property
    def depends_on_C(self) -> bool:
        """Whether the fitted map changes with the C of the enclosing estimator."""
        return False

    def _fit_factorization(self, data: TrainingSet) -> Factorization:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def validate_input(estimator: BaseEstimator, X: MatrixLike, *, reset: bool) -> Matrix | DaskArray:
    """`validate_data` for X of shape (n_samples, n_features), without computing a Dask array."""
    if is_dask_array(X):
        return validate_data(estimator, validate_matrix(X), skip_check_array=True, reset=reset)
    return validate_data(estimator, X, accept_sparse="csr", reset=reset)


def split_rows(row_count: int, basis_size: int) -> list[slice]:
    """Split `row_count` rows into blocks whose `basis_size` values per row total a few megabytes."""
    return split_range(row_count, min(max(2**18 // basis_size, 512), 4096))


def _compute_features(factorization: Factorization, dtype: type, X: Matrix) -> np.ndarray:
    shape = X.shape[0], factorization.n_components
    byte_count = shape[0] * shape[1] * np.dtype(dtype).itemsize
    require_memory(byte_count, f"The features of {shape[0]:,} rows", MEMORY_ERROR_HINT)
    features: np.ndarray = np.empty(shape, dtype)
    folded_factorization = factorization.fold_projection(np.float64)

    def transform_block(block: slice) -> None:
        if dtype == np.float64:
            folded_factorization.fill_basis(X[block], features[block])
        else:
            features[block] = folded_factorization.compute_basis(X[block])

    with limit_blas_threads():
        map_blocks(transform_block, split_rows(shape[0], factorization.basis_size))
    return features
