"""A split as feature matrices and encoded targets."""

from contextlib import suppress
from copy import copy
from typing import Self

import numpy as np
from scipy import sparse

from kernelscale.data.extension import extend_preparation
from kernelscale.data.preparation import Preparation
from kernelscale.data.split import Rows, Split
from kernelscale.data_report.model.asinh_scaler import MAX_FIT_ROW_COUNT, AsinhScaler
from kernelscale.data_report.model_config import FeatureScaling, ModelConfig
from kernelscale.data_report.predictor import scale_features
from kernelscale.utils.arrays import Matrix


class PreparedData:
    """Row counts refer to prefixes of `split.labelled`. Only the refit reads beyond the validation rows."""

    def __init__(self, split: Split) -> None:
        self.split, self.is_regression = split, split.task == "regression"
        self.n_train, self.n_validation, self.n_labelled = map(
            len, (split.train, split.validation, split.labelled)
        )
        self._set_preparation(Preparation().fit(split.train.X))
        # Class indices in label order produce the same models as the labels, and compare faster.
        labels = [] if self.is_regression else sorted(set(split.train.y.tolist()))
        self.classes = np.array(labels, split.train.y.dtype)
        self.class_names = [str(label) for label in labels]
        self.y = self.encode_labels(split.labelled.y)

    def _set_preparation(self, preparation: Preparation) -> None:
        self.preparation, self.n_features = preparation, len(preparation.feature_columns_)
        self._feature_cache: dict[FeatureScaling, Matrix] = {}
        self._validation_X: dict[FeatureScaling, Matrix] = {}
        self._asinh_scaler: AsinhScaler | None = None

    def extend_features(self, row_count: int, scaling: FeatureScaling) -> Self:
        """A copy with the features that held-out rows among the first `row_count` add, or `self` if none."""
        if row_count <= self.n_train:
            return self
        preparation = extend_preparation(self.get_transformers(scaling)[0], self.split.labelled.X[:row_count])
        if len(preparation.feature_columns_) == self.n_features:
            return self
        extended_data = copy(self)
        extended_data._set_preparation(preparation)
        return extended_data

    @property
    def typed_classes(self) -> np.ndarray:
        """`classes`, as floats if they are decimal numbers such as 0.5 and 1, but not codes such as 1.10.

        The split stores those as text, since scikit-learn's classifiers reject fractional labels.
        """
        with suppress(ValueError):
            class_values = list(map(float, self.class_names))
            is_canonical = all(
                name in (repr(value), repr(value).removesuffix(".0"))
                for name, value in zip(self.class_names, class_values, strict=True)
            )
            if (
                is_canonical
                and len(set(class_values)) == len(class_values)
                and np.isfinite(class_values).all()
                and np.any(np.mod(class_values, 1))
            ):
                return np.array(class_values)
        return self.classes

    def encode_labels(self, y: np.ndarray) -> np.ndarray:
        """Float targets, or indices into `classes` with -1 for an unknown label. Shape (n_rows,)."""
        if self.is_regression:
            return y.astype(float)
        indices = {label: index for index, label in enumerate(self.classes.tolist())}
        return np.array([indices.get(label, -1) for label in y.tolist()])

    def transform_rows(self, rows: Rows, scaling: FeatureScaling) -> Matrix:
        """Features of shape (len(rows), n_features)."""
        preparation, asinh_scaler = self.get_transformers(scaling)
        X = preparation.transform(rows.X)
        return asinh_scaler.transform(X) if asinh_scaler else X

    def get_transformers(self, scaling: FeatureScaling) -> tuple[Preparation, AsinhScaler | None]:
        asinh_scaler = self.asinh_scaler if scaling == "asinh" else None
        return copy(self.preparation).set_params(scaling="each" if asinh_scaler else scaling), asinh_scaler

    def get_features(self, row_count: int, scaling: FeatureScaling) -> Matrix:
        """The leading rows, of shape (row_count, n_features). Each row is transformed once, on demand."""
        X = self._feature_cache.get(scaling)
        if X is None:
            X = self.transform_rows(self.split.labelled[:row_count], scaling)
        elif X.shape[0] < row_count:
            blocks = [X, self.transform_rows(self.split.labelled[X.shape[0] : row_count], scaling)]
            X = sparse.vstack(blocks, "csr") if sparse.issparse(X) else np.vstack(blocks)
        self._feature_cache[scaling] = X
        return X[:row_count]

    def get_validation_data(self, scaling: FeatureScaling) -> tuple[Matrix, np.ndarray]:
        """X of shape (n_validation, n_features) and y of shape (n_validation,)."""
        if scaling not in self._validation_X:
            self._validation_X[scaling] = self.transform_rows(self.split.validation, scaling)
        return self._validation_X[scaling], self.y[self.n_train : self.n_train + self.n_validation]

    def get_model_inputs(self, config: ModelConfig) -> tuple[Matrix, np.ndarray]:
        """The training rows of `config`, with its feature scales applied."""
        X = self.get_features(config.row_count, config.scaling)
        return scale_features(X, config.feature_scales), self.y[: config.row_count]

    @property
    def asinh_scaler(self) -> AsinhScaler:
        if self._asinh_scaler is None:
            X = self.get_features(min(self.n_train, MAX_FIT_ROW_COUNT), "each")
            self._asinh_scaler = AsinhScaler().fit(X)
        return self._asinh_scaler
