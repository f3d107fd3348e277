"""The typed records of a run, and their storage in a result file.

`summary.JSON_KEYS` maps their field names to the keys of the `--json` summary.
"""

from dataclasses import dataclass
from typing import Literal

import msgspec

from kernelscale.data.steps import PreparationSteps
from kernelscale.data.tasks import Task
from kernelscale.data_report.model_config import FeatureScaling, Method
from kernelscale.report.record import Recorder
from kernelscale.report.results import Result

EXPERIMENT = "own_data"

StopReason = Literal["budget", "memory", "plateau", "matched", "slower", "widest"]


@dataclass(frozen=True)
class RunSettings:
    data_name: str
    test_name: str | None
    is_label_explicit: bool
    is_task_explicit: bool
    is_metric_explicit: bool
    budget_seconds: float
    program: str


@dataclass(frozen=True)
class DataSummary:
    """Counts and names only: the page may be published, so it contains no feature value."""

    task: Task
    format: str
    label: str | None
    has_header: bool
    title_line_count: int
    has_predefined_test: bool
    train_row_count: int
    validation_row_count: int
    test_row_count: int
    unlabelled_row_count: int
    classes: list[str]
    class_row_counts: list[int]
    unseen_classes: list[str]
    unseen_class_row_count: int
    column_count: int
    numeric_column_count: int
    text_columns: list[str]
    identifier_columns: list[str]
    constant_column_count: int
    feature_count: int
    is_sparse: bool
    empty_cell_count: int
    unseen_category_row_count: int


@dataclass(frozen=True)
class ModelRecord:
    """One fit. A score is None where it is undefined, as accuracy is for regression.

    `p_value` and the two counts of discordant rows compare it with the recommended model on the test rows.
    """

    method: Method
    row_count: int
    scaling: FeatureScaling
    C: float | None
    gamma: float | None
    n_components: int | None
    converged: bool
    validation_score: float | None
    score: float | None
    score_interval: tuple[float, float] | None
    p_value: float | None
    validation_accuracy: float | None
    accuracy: float | None
    balanced_accuracy: float | None
    model_only_correct_count: int | None
    reference_only_correct_count: int | None
    fit_seconds: float
    predict_row_seconds: float


@dataclass(frozen=True)
class MethodRecord:
    stop_reason: StopReason | None
    tuning_trial_count: int
    tuning_row_count: int
    tuning_converged: bool
    growth_exponent: float | None


@dataclass(frozen=True)
class ClassRecord:
    """The test rows of one class, and how many of them the recommended model classifies correctly."""

    name: str
    row_count: int
    correct_count: int

    @property
    def recall(self) -> float:
        return self.correct_count / self.row_count


@dataclass(frozen=True)
class Curve:
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class BinaryEvaluation:
    """The rates are those at `threshold`, which is a probability of the positive class."""

    positive_class: str
    threshold: float | None
    prevalence: float
    precision: float
    recall: float
    false_positive_rate: float
    average_precision: float
    roc_auc: float
    precision_recall_curve: Curve
    roc_curve: Curve
    calibration_curve: Curve


@dataclass(frozen=True)
class ClassEvaluation:
    classes: list[str]
    confusion_matrix: list[list[int]]
    measured_classes: list[ClassRecord]
    unmeasured_classes: list[ClassRecord]
    binary: BinaryEvaluation | None


@dataclass(frozen=True)
class RegressionEvaluation:
    """In the target's units. `counts[i][j]` is the row count in observed bin i and predicted bin j."""

    mean_absolute_error: float
    root_mean_squared_error: float
    bin_edges: list[float]
    counts: list[list[int]]


@dataclass(frozen=True)
class Evaluation:
    """The recommended model on the test rows. A duplicate has the same features as a training row."""

    classification: ClassEvaluation | None
    regression: RegressionEvaluation | None
    duplicate_fraction: float
    score_without_duplicates: float | None


@dataclass(frozen=True)
class ColumnScore:
    column: str
    score: float


@dataclass(frozen=True)
class PermutationImportance:
    """The score decrease when each column is permuted among `row_count` test rows, largest first."""

    row_count: int
    columns: list[ColumnScore]


@dataclass(frozen=True)
class ValidationProtocol:
    """How the models were set up and validated. `fold_count` is 1 for a single validation split."""

    metric: str
    positive_class: str | None
    fold_count: int
    validation_row_count: int
    is_class_weighted: bool
    has_feature_scales: bool
    map_row_count: int
    boosting_feature_count: int


@dataclass(frozen=True)
class RefitRecord:
    """The saved model was fitted on `row_count` of the data file's `labelled_row_count`."""

    row_count: int
    labelled_row_count: int


@dataclass(frozen=True)
class CertificateRecord:
    row_count: int
    tol: float
    support_vector_count: int
    primal: float
    dual: float
    relative_gap: float
    worst_pair: float
    n_free: int
    n_at_bound: int


@dataclass(frozen=True)
class Spectrum:
    """The eigenvalues of a sample's kernel matrix, in decreasing order, as fractions of the trace."""

    gamma: float
    eigenvalues: list[float]


@dataclass(frozen=True)
class Measurements:
    """The indices refer to `models`. `kernel_index` is the kernel model to compare with the linear SVM.

    `dominant_columns`, `importance`, `certificate` and `spectrum` are None if the budget excluded them.
    """

    data: DataSummary
    steps: PreparationSteps
    protocol: ValidationProtocol
    models: list[ModelRecord]
    recommended_index: int
    kernel_index: int | None
    methods: dict[Method, MethodRecord]
    evaluation: Evaluation
    refit: RefitRecord
    dominant_columns: list[ColumnScore] | None
    importance: PermutationImportance | None
    certificate: CertificateRecord | None
    spectrum: Spectrum | None
    compilation_seconds: float


def record_measurements(measurements: Measurements) -> Recorder:
    """One metric for each field. Only `data` is independent of the machine's speed."""
    recorder = Recorder()
    for name, value in msgspec.to_builtins(measurements).items():
        (recorder.exact if name == "data" else recorder.machine)(name, value)
    return recorder


def load_measurements(result: Result) -> Measurements:
    return msgspec.convert({name: metric.values for name, metric in result.metrics.items()}, Measurements)
