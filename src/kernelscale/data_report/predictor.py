"""A fitted estimator with its pre- and post-processing, from prepared features to predictions."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from kernelscale.data.preparation import Preparation
from kernelscale.data_report.metric import Predictions
from kernelscale.data_report.model.asinh_scaler import AsinhScaler
from kernelscale.data_report.model.decision_rule import select_class_indices
from kernelscale.data_report.model.model import Model
from kernelscale.model_selection.calibration import SigmoidCalibrator
from kernelscale.utils.arrays import Matrix


@dataclass(frozen=True, eq=False)
class Predictor:
    """With two classes, `positive_index` is predicted where its probability is at least `threshold`."""

    estimator: BaseEstimator
    feature_scales: tuple[float, ...] | None = None
    target_mean: float = 0.0
    target_scale: float = 1.0
    calibrator: SigmoidCalibrator | None = None
    threshold: float | None = None
    positive_index: int | None = None
    min_prediction: float | None = None

    def scale_targets(self, y: np.ndarray) -> np.ndarray:
        return y if is_classifier(self.estimator) else (y - self.target_mean) / self.target_scale

    def compute_outputs(self, X: Matrix) -> np.ndarray:
        """Targets, decision values, or a baseline's probabilities: (n_rows,) or (n_rows, n_classes)."""
        X = scale_features(X, self.feature_scales)
        if not is_classifier(self.estimator):
            targets = self.estimator.predict(X).astype(float) * self.target_scale + self.target_mean
            return targets.clip(min=self.min_prediction)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)
        return self.estimator.decision_function(X)

    def convert_outputs(self, outputs: np.ndarray) -> Predictions:
        if not is_classifier(self.estimator):
            return Predictions(outputs)
        probabilities = outputs if hasattr(self.estimator, "predict_proba") else None
        if self.calibrator:
            probabilities = self.calibrator.predict_proba(outputs)
        class_indices = select_class_indices(outputs, probabilities, self.threshold, self.positive_index)
        return Predictions(class_indices, probabilities)

    def predict(self, X: Matrix) -> Predictions:
        """X has shape (n_rows, n_features)."""
        return self.convert_outputs(self.compute_outputs(X))

    def build_model(
        self, preparation: Preparation, asinh_scaler: AsinhScaler | None, classes: np.ndarray
    ) -> Model:
        """Build the serializable `Model`, from table to labels. `classes` is empty for regression."""
        return Model.from_estimator(
            preparation,
            self.estimator,
            classes=classes,
            asinh_scaler=asinh_scaler,
            feature_scales=None if self.feature_scales is None else np.array(self.feature_scales, np.float32),
            calibrator=self.calibrator,
            threshold=self.threshold,
            positive_index=1 if self.positive_index is None else self.positive_index,
            target_offset=self.target_mean,
            target_scale=self.target_scale,
            min_prediction=self.min_prediction,
        )


def scale_features(X: Matrix, scales: tuple[float, ...] | None) -> Matrix:
    """X, of shape (n_rows, n_features), is dense if there are scales."""
    return X if scales is None else X * np.array(scales, np.float32)
