"""A fitted model, from the columns of a table to predictions in the label's own type."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
lazy from sklearn.dummy import DummyClassifier

from kernelscale.data.frames import TableLike
from kernelscale.data.preparation import Preparation
from kernelscale.data.tasks import Task
from kernelscale.data_report.model.asinh_scaler import AsinhScaler
from kernelscale.data_report.model.decision_functions import (
    DecisionFunction,
    OneVsOneFunction,
    extract_decision_function,
    require_shape,
)
from kernelscale.data_report.model.decision_rule import select_class_indices
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.utils.arrays import Matrix, is_sparse
from kernelscale.utils.blas_threads import limit_blas_threads
from kernelscale.utils.parallel import split_range

_BATCH_CELLS = 2**20
_MIN_BATCH_ROWS, _MAX_BATCH_ROWS = 256, 2**15


@dataclass(frozen=True, eq=False)
class Model:
    """A preparation and a decision function, as `load_model` returns them.

    X is a pandas or polars data frame, a NumPy or SciPy matrix, or the result of `read_table`. It has the
    columns of the training file, unprepared. They are matched by name if both have names, else by position.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or None for regression
        Numbers, booleans or `str` objects, in the order of the columns of `predict_proba`.
    task : "classification" or "regression"
    """

    preparation: Preparation
    function: DecisionFunction
    classes_: np.ndarray | None = None
    feature_scales: np.ndarray | None = None
    calibrator: SigmoidCalibrator | None = None
    threshold: float | None = None
    positive_index: int = 1
    target_offset: float = 0.0
    target_scale: float = 1.0
    asinh_scaler: AsinhScaler | None = None
    min_prediction: float | None = None

    @classmethod
    def from_estimator(
        cls,
        preparation: Preparation,
        estimator: BaseEstimator,
        *,
        classes: np.ndarray | None = None,
        asinh_scaler: AsinhScaler | None = None,
        feature_scales: np.ndarray | None = None,
        calibrator: SigmoidCalibrator | None = None,
        threshold: float | None = None,
        positive_index: int = 1,
        target_offset: float = 0.0,
        target_scale: float = 1.0,
        min_prediction: float | None = None,
    ) -> Self:
        """Combine a fitted `preparation` with an `estimator` fitted on its output.

        Parameters
        ----------
        estimator
            KernelSVC, KernelSVR, LinearizedSVC or LinearizedSVR (Nystroem, RandomFeatures or "passthrough"),
            one of scikit-learn's linear models, DummyClassifier or DummyRegressor.
        classes : ndarray of shape (n_classes,)
            If `estimator` was fitted on class indices, the labels that they index.
        asinh_scaler
            Fitted, if it transformed the output of `preparation`, before any `feature_scales`.
        feature_scales : ndarray of shape (n_features,)
            If `estimator` was fitted on `preparation.transform(X) * feature_scales`.
        calibrator
            Fitted on the decision values of `estimator`. A DummyClassifier uses its class frequencies.
        threshold, positive_index
            For two classes and a `calibrator`: class `positive_index` (0 or 1) is predicted where its
            probability is at least `threshold`. By default, the sign of the decision value decides.
        target_offset, target_scale
            If `estimator` was fitted on `(y - target_offset) / target_scale`.
        min_prediction
            For regression, a lower bound at which predictions are clipped.
        """
        function = extract_decision_function(estimator, len(preparation.feature_columns_))
        labels = None
        if is_classifier(estimator):
            labels = estimator.classes_ if classes is None else np.asarray(classes)[estimator.classes_]
            labels = labels.astype(object) if labels.dtype.kind == "U" else labels
        if isinstance(estimator, DummyClassifier):
            output_count = len(function.intercepts)
            calibrator, threshold = SigmoidCalibrator(np.ones(output_count), np.zeros(output_count)), None
        return cls(
            preparation,
            function,
            labels,
            feature_scales,
            calibrator,
            None if threshold is None else float(threshold),
            int(positive_index),
            float(target_offset),
            float(target_scale),
            asinh_scaler,
            min_prediction,
        )

    def __post_init__(self) -> None:
        feature_count = len(self.preparation.feature_columns_)
        self.function.check_shapes(feature_count, self._output_count)
        if self.feature_scales is not None:
            require_shape("feature_scales", self.feature_scales, feature_count)
        if scaler := self.asinh_scaler:
            if not self.preparation.dense_:
                raise ValueError("asinh_scaler needs dense features")
            for statistic in scaler.center_, scaler.scale_, scaler.std_:
                require_shape("asinh_scaler", statistic, feature_count)
        if self.threshold is not None and not (
            self.calibrator and self._output_count == 1 and self.positive_index in (0, 1)
        ):
            raise ValueError("threshold needs two classes, a calibrator and a positive_index of 0 or 1")
        if self.calibrator:
            require_shape("calibrator.slopes", self.calibrator.slopes, self._output_count)
            require_shape("calibrator.intercepts", self.calibrator.intercepts, self._output_count)

    def __repr__(self) -> str:
        return f"<Model: {self.task}, {self.preparation.schema_.column_count} columns>"

    @property
    def task(self) -> Task:
        return "regression" if self.classes_ is None else "classification"

    @property
    def batch_row_count(self) -> int:
        """Rows are scored in batches of this size. Input split at its multiples has identical results."""
        preparation = self.preparation
        row_cell_count = self._output_count + (
            0 if preparation.schema_.is_sparse else preparation.schema_.column_count
        )
        row_cell_count += len(preparation.feature_columns_) if preparation.dense_ else 0
        return min(max(_BATCH_CELLS // row_cell_count, _MIN_BATCH_ROWS), _MAX_BATCH_ROWS)

    def predict(self, X: TableLike) -> np.ndarray:
        """Shape (n_rows,): classes, or float64 values in the units of the label."""
        return self.convert_to_predictions(self.decision_function(X))

    def predict_proba(self, X: TableLike) -> np.ndarray:
        """Shape (n_rows, n_classes). The argmax can differ from `predict`, as with a `threshold`."""
        if self.calibrator is None:
            raise ValueError(f"This {self.task} model has no class probabilities.")
        return self.calibrator.predict_proba(self.decision_function(X))

    def decision_function(self, X: TableLike) -> np.ndarray:
        """Shape (n_rows, n_classes) for three classes or more, else (n_rows,). No threshold is applied."""
        table = self.preparation.convert_input(X)
        scores = np.empty((table.shape[0], self._output_count))
        # Rounding in a BLAS product depends on its thread count.
        with limit_blas_threads():
            for batch in split_range(len(scores), self.batch_row_count):
                features = self._scale_features(self.preparation.transform(table[batch]))
                scores[batch] = self.function.compute_scores(features)
        return scores[:, 0] if self._output_count == 1 else scores

    def convert_to_predictions(self, scores: np.ndarray) -> np.ndarray:
        """Convert `scores`, the result of `decision_function`, to the result of `predict`."""
        if self.classes_ is None:
            return (scores * self.target_scale + self.target_offset).clip(min=self.min_prediction)
        probabilities = None
        if self.calibrator and self.threshold is not None:
            probabilities = self.calibrator.predict_proba(scores)
        if scores.ndim == 2 and isinstance(self.function, OneVsOneFunction) and not self.function.break_ties:
            scores = np.rint(scores)
        return self.classes_[select_class_indices(scores, probabilities, self.threshold, self.positive_index)]

    @property
    def _output_count(self) -> int:
        return 1 if self.classes_ is None or len(self.classes_) == 2 else len(self.classes_)

    def _scale_features(self, features: Matrix) -> Matrix:
        if self.asinh_scaler:
            features = self.asinh_scaler.transform(features)
        if self.feature_scales is None:
            return features
        if is_sparse(features):
            return features.multiply(self.feature_scales).tocsr()
        return features * self.feature_scales
