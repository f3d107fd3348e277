"""The gradient boosting baseline, fitted in a worker process during the searches, which are untimed."""

from dataclasses import replace

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.clock import get_work_time
from kernelscale.data_report.fitting import FitWorker
from kernelscale.data_report.metric import Metric
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.predictor import Predictor
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.scores import Score
from kernelscale.data_report.threshold import tune_threshold
from kernelscale.data_report.trials import Trial, TrialFailure, try_within_budget
from kernelscale.utils.arrays import Matrix, to_dense

# The estimator requires dense input, so sparse X is reduced to this many features of highest density.
MAX_SPARSE_FEATURES = 500
# The subsample's size, in rows × features × trees per iteration, for each second of the budget.
CELLS_PER_SECOND = 1e6
MIN_ROW_COUNT, MAX_CELL_COUNT = 1000, 100_000_000
# Above this many rows, the estimator holds out a stratified sample, which needs two rows of each class.
EARLY_STOPPING_ROW_COUNT = 10_000


class _SingleThreadedPredictor(Predictor):
    def compute_outputs(self, X: Matrix) -> np.ndarray:
        # OpenMP threads stall under CPU oversubscription.
        with threadpool_limits(1, "openmp"):
            return super().compute_outputs(X)


class BoostingBaseline:
    """Construction starts the fit. Call `close` to stop its process."""

    def __init__(self, data: PreparedData, metric: Metric, budget: Budget) -> None:
        self.data, self.metric, self._worker = data, metric, FitWorker()
        self.feature_count = data.n_features
        if not data.preparation.dense_:
            self.feature_count = min(data.n_features, MAX_SPARSE_FEATURES)
        tree_count = len(data.classes) if len(data.classes) > 2 else 1
        cell_count = min(CELLS_PER_SECOND * budget.remaining_seconds / tree_count, MAX_CELL_COUNT)
        row_count = min(data.n_train, max(MIN_ROW_COUNT, int(cell_count / self.feature_count)))
        self.config = ModelConfig("boosting", row_count, is_regression=data.is_regression)

        X, y = data.get_model_inputs(self.config)
        if not data.is_regression and row_count > EARLY_STOPPING_ROW_COUNT:
            indices = np.concatenate([np.arange(row_count), np.flatnonzero(np.bincount(y)[y] == 1)])
            X, y = X[indices], y[indices]
        estimator = self.config.get_constructor_call(data.n_features).build_estimator()
        if not data.preparation.dense_:
            indices_by_density = np.argsort(
                -np.bincount(X.nonzero()[1], minlength=data.n_features), kind="stable"
            )
            arguments = {"indices": indices_by_density[: self.feature_count]}
            estimator = make_pipeline(FunctionTransformer(_densify_features, kw_args=arguments), estimator)
        self._pending_fit = self._worker.submit_fit(estimator, X, y)

    def close(self) -> None:
        self._worker.close()

    def wait_for_trial(self, budget: Budget) -> Trial | TrialFailure:
        """Score the fit on the validation rows only, even if the other models are cross-validated."""
        fit_result = try_within_budget(lambda: self._worker.wait_for_fit(self._pending_fit), budget)
        self.close()
        if isinstance(fit_result, str):
            return fit_result
        min_prediction = self.metric.get_min_prediction(self.data.y[: self.config.row_count])
        predictor = _SingleThreadedPredictor(fit_result.model, min_prediction=min_prediction)
        X, y = self.data.get_validation_data("each")
        start_time = get_work_time()
        outputs = predictor.compute_outputs(X)
        predict_seconds = get_work_time() - start_time
        # The default threshold of 0.5 optimizes accuracy, and would bias the comparison on other metrics.
        if self.metric.positive_index is not None and self.metric.name != "accuracy":
            threshold = tune_threshold(self.metric, y, outputs)
            predictor = replace(predictor, threshold=threshold, positive_index=self.metric.positive_index)
        score = Score(self.metric, y, predictor.convert_outputs(outputs))
        return Trial(
            self.config,
            predictor,
            outputs,
            score,
            fit_result.seconds,
            predict_seconds / len(y),
            fit_result.seconds + predict_seconds,
            True,
        )


def _densify_features(X: Matrix, indices: np.ndarray) -> np.ndarray:
    return to_dense(X[:, indices])
