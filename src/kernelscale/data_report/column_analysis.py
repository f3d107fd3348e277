"""Univariate scores of the columns, and their permutation importance in the recommended model."""

import heapq
import math
import warnings

import numpy as np
from scipy import sparse
from sklearn.feature_selection import f_classif, f_regression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.predictor import Predictor
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.records import ColumnScore, PermutationImportance
from kernelscale.data_report.scores import Score
from kernelscale.data_report.trials import Trial, TrialRunner
from kernelscale.report.paired_tests import SIGNIFICANCE_LEVEL
from kernelscale.utils.arrays import Matrix, to_dense
from kernelscale.utils.deadline import check_deadline

MAX_COLUMN_COUNT, MAX_DOMINANT_COLUMN_COUNT = 100, 10
# With fewer validation rows, single columns are cross-validated.
MIN_ROWS_FOR_ONE_FOLD = 200
MAX_ROW_COUNT, MIN_IMPORTANCE_ROW_COUNT = 5000, 200
MIN_LEAF_COUNT = 64
# A dominant column's univariate model has this fraction of a full model's gain over the constant predictor.
DOMINANT_GAIN_FRACTION = 0.95
MAX_PERMUTATION_COUNT = 5

# A column's name, and the indices of its features.
type ColumnFeatures = tuple[str, np.ndarray]


def list_columns(data: PreparedData) -> list[ColumnFeatures]:
    """The columns in use. Beyond `MAX_COLUMN_COUNT`, those with the largest F statistic on training rows."""
    row_count, feature_columns = min(data.n_train, MAX_ROW_COUNT), data.preparation.feature_columns_
    column_indices = np.unique(feature_columns)
    if len(column_indices) > MAX_COLUMN_COUNT:
        compute_f_statistics = f_regression if data.is_regression else f_classif
        with warnings.catch_warnings(action="ignore"):
            f_statistics, _ = compute_f_statistics(
                data.get_features(row_count, "each").astype(float), data.y[:row_count]
            )
        # Rounding can make the statistic of a perfect predictor negative.
        ranked_columns = feature_columns[np.argsort(-np.abs(f_statistics), kind="stable")]
        column_indices = ranked_columns[
            np.sort(np.unique(ranked_columns, return_index=True)[1])[:MAX_COLUMN_COUNT]
        ]
    table = data.split.train.X
    return [
        (table.get_column_name(int(index)), np.flatnonzero(feature_columns == index))
        for index in column_indices
    ]


def score_single_columns(runner: TrialRunner, columns: list[ColumnFeatures]) -> list[tuple[str, Score]]:
    """Return the top `columns`, in descending order of the held-out score of a univariate decision tree."""
    data = runner.data
    row_count = min(data.n_train, MAX_ROW_COUNT)
    X, (validation_X, y) = data.get_features(row_count, "each"), data.get_validation_data("each")
    folds = [(np.arange(row_count), row_count + np.arange(len(y)))]
    folds += runner.extra_folds if len(y) < MIN_ROWS_FOR_ONE_FOLD and row_count == data.n_train else []
    y = np.concatenate([data.y[:row_count], y])
    tree_class = DecisionTreeRegressor if data.is_regression else DecisionTreeClassifier
    tree = tree_class(max_leaf_nodes=max(MIN_LEAF_COUNT, 2 * len(data.classes)), random_state=0)
    predictor = Predictor(tree)
    held_out_y = np.concatenate([y[held_out_indices] for _, held_out_indices in folds])

    def score_column(indices: np.ndarray) -> Score:
        check_deadline()
        features = np.vstack([to_dense(X[:, indices]), to_dense(validation_X[:, indices])])
        outputs = []
        for train_indices, held_out_indices in folds:
            tree.fit(features[train_indices], y[train_indices])
            outputs.append(predictor.compute_outputs(features[held_out_indices]))
        return Score(runner.metric, held_out_y, predictor.convert_outputs(np.concatenate(outputs)))

    scores = ((name, score_column(indices)) for name, indices in columns)
    return heapq.nlargest(MAX_DOMINANT_COLUMN_COUNT, scores, key=lambda pair: pair[1].sort_value)


def find_dominant_columns(
    scores: list[tuple[str, Score]], column_count: int, majority_trial: Trial, reference_trials: list[Trial]
) -> list[ColumnScore]:
    """Detect label leakage: columns with `DOMINANT_GAIN_FRACTION` of the gain of all `reference_trials`.

    `scores` are the highest of `column_count` columns, so their test has Bonferroni's correction.
    """
    if column_count < 2 or all(
        trial is majority_trial or math.isnan(trial.score.value) for trial in reference_trials
    ):
        return []

    def is_dominant(score: Score) -> bool:
        baseline = majority_trial.score.take_rows(len(score.y))
        return (
            score.value > baseline.value
            and score.compute_p_value(baseline) / 2 < SIGNIFICANCE_LEVEL / column_count
            and all(_achieves_gain(score, trial.score, baseline) for trial in reference_trials)
        )

    return [ColumnScore(name, score.value) for name, score in scores if is_dominant(score)]


def _achieves_gain(column_score: Score, reference: Score, baseline: Score) -> bool:
    """Compare the gains over `baseline` on the common prefix of held-out rows (validation rows first)."""
    row_count = min(len(column_score.y), len(reference.y))
    column_gain, reference_gain = (
        score.take_rows(row_count).value - baseline.take_rows(row_count).value
        for score in (column_score, reference)
    )
    # Return True if a gain is NaN, as on very few validation rows.
    return not column_gain < DOMINANT_GAIN_FRACTION * reference_gain


def compute_importance(
    data: PreparedData, trial: Trial, columns: list[ColumnFeatures], budget: Budget
) -> PermutationImportance | None:
    """Permutation importance on test rows, subsampled to half of `budget`. None if a score is NaN."""
    rng, test_rows, metric = np.random.default_rng(0), data.split.test, trial.score.metric
    max_rows_in_budget = 0.5 * budget.remaining_seconds / max(len(columns) * trial.predict_row_seconds, 1e-9)
    sample_size = int(np.clip(max_rows_in_budget, MIN_IMPORTANCE_ROW_COUNT, MAX_ROW_COUNT))
    sampled_rows = test_rows[rng.permutation(len(test_rows))[:sample_size]]
    X, y = data.transform_rows(sampled_rows, trial.config.scaling), data.encode_labels(sampled_rows.y)
    # A small test set is tiled up to `sample_size`, which averages several permutations.
    repeated_indices = np.tile(np.arange(len(y)), min(sample_size // len(y), MAX_PERMUTATION_COUNT))
    X, y = X[repeated_indices], y[repeated_indices]
    reference_score = metric.compute_score(y, trial.predictor.predict(X))
    score_decreases = []
    for name, indices in columns:
        check_deadline()
        predictions = trial.predictor.predict(_permute_features(X, indices, rng.permutation(len(y))))
        score_decreases.append(ColumnScore(name, reference_score - metric.compute_score(y, predictions)))
    if not all(math.isfinite(decrease.score) for decrease in score_decreases):
        return None
    return PermutationImportance(
        len(sampled_rows), sorted(score_decreases, key=lambda decrease: -decrease.score)
    )


def _permute_features(X: Matrix, feature_indices: np.ndarray, permutation: np.ndarray) -> Matrix:
    """Copy X, of shape (n_rows, n_features), applying the row `permutation` to `feature_indices` only."""
    if isinstance(X, np.ndarray):
        X_permuted = X.copy()
        X_permuted[:, feature_indices] = X[np.ix_(permutation, feature_indices)]
        return X_permuted
    X_selected = sparse.csr_matrix(X, copy=True)
    X_selected.data *= np.isin(X_selected.indices, feature_indices)
    return X - X_selected + X_selected[permutation]
