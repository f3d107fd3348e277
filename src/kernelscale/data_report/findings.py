"""The conclusions drawn from the measurements, shared by the page, the terminal and the JSON summary."""

import math
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from kernelscale.data_report.metric import Metric
from kernelscale.data_report.model_config import FEATURE_MAP_METHODS, METHODS, SVM_METHODS, Method
from kernelscale.data_report.records import ClassRecord, ModelRecord, RunSettings, load_measurements
from kernelscale.report.paired_tests import SIGNIFICANCE_LEVEL
from kernelscale.report.results import Result

# The effective rank is the number of eigenvalues that sum to this fraction of the trace.
TRACE_FRACTION = 0.9
FORECAST_ROW_FACTOR = 10

ComparisonResult = Literal["ahead", "behind", "level", "undecided"]
Verdict = Literal["kernel_better", "linear_sufficient", "majority_sufficient", "unconfirmed", "undecided"]


@dataclass(frozen=True)
class FitTimeForecast:
    model: ModelRecord
    min_seconds: float
    max_seconds: float


@dataclass(frozen=True)
class ConfusionCell:
    true_class: str
    predicted_class: str
    row_count: int


class Findings:
    def __init__(self, result: Result) -> None:
        measurements = load_measurements(result)
        self.result, self.provenance = result, result.provenance
        self.settings = msgspec.convert(result.parameters, RunSettings)
        self.data, self.evaluation = measurements.data, measurements.evaluation
        self.models, self.methods = measurements.models, measurements.methods
        self.certificate, self.spectrum = measurements.certificate, measurements.spectrum
        self.steps, self.protocol, self.refit = measurements.steps, measurements.protocol, measurements.refit
        self.dominant_columns, self.importance = measurements.dominant_columns, measurements.importance
        self.compilation_seconds = measurements.compilation_seconds
        self.recommended_model = self.models[measurements.recommended_index]
        kernel_index = measurements.kernel_index
        self.kernel_model = None if kernel_index is None else self.models[kernel_index]

    def get_models(self, method: Method) -> list[ModelRecord]:
        return [model for model in self.models if model.method == method]

    def get_best_model(self, method: Method) -> ModelRecord | None:
        """The recommended model, else the best on validation rows, preferring a comparable row count."""
        if method == self.recommended_model.method:
            return self.recommended_model
        return max(
            self.get_models(method),
            key=lambda model: (self._is_comparable(model), _get_validation_score(model), model.row_count),
            default=None,
        )

    def compare_with_recommended(self, model: ModelRecord) -> ComparisonResult:
        """Compare `model` with `recommended_model` by a paired test on test rows, at equal `row_count`."""
        if not self._is_comparable(model) or model.p_value is None:
            return "undecided"
        if model.p_value >= SIGNIFICANCE_LEVEL:
            return "level"
        return "ahead" if self.has_higher_score(model) else "behind"

    def has_higher_score(self, model: ModelRecord) -> bool:
        """Whether the test score of `model` exceeds that of `recommended_model`."""
        score, reference_score = model.score, self.recommended_model.score
        return score is not None and reference_score is not None and score > reference_score

    def get_equal_row_models(self, method: Method) -> list[ModelRecord]:
        """The models of `method` fitted on `protocol.map_row_count` rows, by increasing `n_components`."""
        row_count = self.protocol.map_row_count
        return [
            model
            for model in self.get_models(method)
            if model.row_count == row_count and model.score is not None
        ]

    @property
    def map_pairs(self) -> list[tuple[ModelRecord, ModelRecord]]:
        """Nyström and random features at each `n_components` common to both, at equal `row_count`."""
        return list(zip(*map(self.get_equal_row_models, FEATURE_MAP_METHODS), strict=False))

    @property
    def nystroem_higher_count(self) -> int:
        return sum(
            (nystroem.score or 0) > (random_features.score or 0)
            for nystroem, random_features in self.map_pairs
        )

    @property
    def is_loss(self) -> bool:
        """scikit-learn negates losses. The page shows them positive."""
        return self.protocol.metric.startswith("neg_")

    @property
    def is_percentage(self) -> bool:
        return self.protocol.metric in ("accuracy", "balanced_accuracy")

    @property
    def threshold_metric(self) -> str:
        return Metric(self.protocol.metric).threshold_metric.name

    @property
    def best_models(self) -> list[ModelRecord]:
        return [model for method in METHODS if (model := self.get_best_model(method))]

    @property
    def best_alternative(self) -> ModelRecord | None:
        """The comparable kernel model with the best validation score, except smaller maps of one method."""
        recommended_model = self.recommended_model
        candidates = [
            model
            for model in self.models
            if model.gamma
            and self._is_comparable(model)
            and (
                model.method != recommended_model.method
                or (model.n_components or 0) > (recommended_model.n_components or 0)
            )
        ]
        return max(candidates, key=_get_validation_score, default=None)

    @property
    def linear_model(self) -> ModelRecord | None:
        """The linear SVM that was fitted on the same rows as `kernel_model`."""
        row_count = self.kernel_model.row_count if self.kernel_model else None
        return next((model for model in self.get_models("linear") if model.row_count == row_count), None)

    @property
    def incomplete_methods(self) -> list[Method]:
        """The methods whose tuning or fit did not finish, where that prevents a verdict.

        Recommending a kernel model needs a tuned linear SVM on the same rows. A kernel can only be called
        unnecessary after the linear and the exact SVM were both tuned and fitted on all the training rows.
        """
        if self.recommended_model.gamma:
            return [] if self.linear_model and self.methods["linear"].tuning_converged else ["linear"]
        required_methods: tuple[Method, ...] = ("linear", "exact")
        return [
            method
            for method in required_methods
            if not self.methods[method].tuning_converged
            or all(model.row_count < self.data.train_row_count for model in self.get_models(method))
        ]

    @property
    def limiting_resource(self) -> Literal["budget", "memory"]:
        reasons = {self.methods[method].stop_reason for method in self.incomplete_methods}
        return "memory" if reasons == {"memory"} else "budget"

    @property
    def verdict(self) -> Verdict:
        """Whether the data needs a kernel. "unconfirmed": the test rows contradict the validation rows."""
        if self.incomplete_methods:
            return "undecided"
        if self.recommended_model.gamma:
            assert self.linear_model is not None
            return (
                "kernel_better"
                if self.compare_with_recommended(self.linear_model) == "behind"
                else "unconfirmed"
            )
        if self.best_alternative and self.compare_with_recommended(self.best_alternative) == "ahead":
            return "unconfirmed"
        return "linear_sufficient" if self.recommended_model.method == "linear" else "majority_sufficient"

    @property
    def percent_decimals(self) -> int:
        return 2 if self.data.test_row_count > 5000 else 1

    @property
    def lowest_recall_class(self) -> ClassRecord | None:
        assert self.evaluation.classification is not None
        return min(
            self.evaluation.classification.measured_classes, key=lambda record: record.recall, default=None
        )

    @property
    def positive_test_row_count(self) -> int:
        classification = self.evaluation.classification
        assert classification is not None and self.protocol.positive_class is not None
        return sum(
            classification.confusion_matrix[classification.classes.index(self.protocol.positive_class)]
        )

    @property
    def largest_confusion(self) -> ConfusionCell | None:
        """The largest cell off the diagonal of the confusion matrix, unless it has fewer than two rows."""
        assert self.evaluation.classification is not None
        classes, counts = (
            self.evaluation.classification.classes,
            np.array(self.evaluation.classification.confusion_matrix),
        )
        np.fill_diagonal(counts, 0)
        row, column = np.unravel_index(counts.argmax(), counts.shape)
        return ConfusionCell(classes[row], classes[column], int(counts.max())) if counts.max() > 1 else None

    @property
    def effective_rank(self) -> int:
        assert self.spectrum is not None
        return int(np.searchsorted(np.cumsum(self.spectrum.eigenvalues), TRACE_FRACTION)) + 1

    def forecast_fit_times(self) -> list[FitTimeForecast]:
        """For `FORECAST_ROW_FACTOR` times the rows. The exact SVM's upper bound assumes quadratic growth."""
        forecasts = []
        for best_model in (model for model in self.best_models if model.method in SVM_METHODS):
            is_exact = best_model.method == "exact"
            model = best_model if best_model.n_components else self.get_models(best_model.method)[-1]
            row_ratio = FORECAST_ROW_FACTOR * self.data.train_row_count / model.row_count
            exponent = self.methods[model.method].growth_exponent
            assert exponent is not None
            time_bounds = (model.fit_seconds * row_ratio**p for p in (exponent, 2 if is_exact else exponent))
            forecasts.append(FitTimeForecast(model, *time_bounds))
        return forecasts

    def _is_comparable(self, model: ModelRecord) -> bool:
        # The constant baseline barely depends on the row count: subsamples are stratified.
        return model.row_count == self.recommended_model.row_count or model.method == "majority"


def _get_validation_score(model: ModelRecord) -> float:
    return -math.inf if model.validation_score is None else model.validation_score
