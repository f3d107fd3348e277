"""Summarize the input data, and find the test rows that duplicate a training row."""

from collections import Counter

import numpy as np
from scipy import sparse

from kernelscale.data.preparation import Preparation
from kernelscale.data.split import Split
from kernelscale.data.steps import PreparationSteps
from kernelscale.data.table import Table
from kernelscale.data_report.prepared_data import PreparedData
from kernelscale.data_report.records import DataSummary


def summarize_data(data: PreparedData, steps: PreparationSteps) -> DataSummary:
    split, table, preparation = data.split, data.split.train.X, data.preparation
    subsets = split.train, split.validation, split.test
    class_counts = Counter(() if data.is_regression else (y for rows in subsets for y in rows.y.tolist()))
    classes = sorted(class_counts, key=lambda label: (isinstance(label, str), label))
    unseen_classes = [label for label in classes if str(label) not in data.class_names]
    used_column_count = len(np.unique(preparation.feature_columns_))
    # Most LIBSVM files are indexed from 1, and have no column 0.
    column_count = int(table.shape[1] - (table.is_sparse and 0 not in preparation.numeric_indices_))
    return DataSummary(
        task=split.task,
        format=split.format,
        label=split.label,
        has_header=split.has_header,
        title_line_count=split.title_line_count,
        has_predefined_test=split.has_predefined_test,
        train_row_count=len(split.train),
        validation_row_count=len(split.validation),
        test_row_count=len(split.test),
        unlabelled_row_count=split.unlabelled_row_count,
        classes=list(map(str, classes)),
        class_row_counts=[class_counts[label] for label in classes],
        unseen_classes=list(map(str, unseen_classes)),
        unseen_class_row_count=sum(class_counts[label] for label in unseen_classes),
        column_count=column_count,
        numeric_column_count=len(preparation.numeric_indices_),
        text_columns=list(steps.one_hot),
        identifier_columns=steps.identifiers,
        constant_column_count=column_count
        - used_column_count
        - len(steps.identifiers)
        - len(steps.dropped_columns),
        feature_count=data.n_features,
        is_sparse=not preparation.dense_,
        empty_cell_count=0
        if table.is_sparse
        else sum(int(np.isnan(rows.X.values).sum()) for rows in subsets),
        unseen_category_row_count=_count_unseen_category_rows(table, split.test.X, preparation),
    )


def find_duplicate_rows(split: Split, preparation: Preparation) -> np.ndarray:
    """A mask of shape (n_test,): whether a training row has the same features, ignoring identifiers."""
    column_indices = np.unique(preparation.feature_columns_).tolist()
    return np.isin(_hash_rows(split.test.X, column_indices), _hash_rows(split.train.X, column_indices))


def _count_unseen_category_rows(train_table: Table, test_table: Table, preparation: Preparation) -> int:
    is_unseen = np.zeros(test_table.shape[0], bool)
    for column_index in preparation.categories_:
        is_unseen |= ~np.isnan(test_table.values[:, column_index]) & ~np.isin(
            test_table.values[:, column_index], np.unique(train_table.values[:, column_index])
        )
    return int(is_unseen.sum())


def _hash_rows(table: Table, column_indices: list[int]) -> np.ndarray:
    """Hashes of shape (n_samples,): sums modulo 2⁶⁴, which are exact, unlike a floating-point projection."""
    odd_multipliers = (
        2 * np.random.default_rng(0).integers(2**63, size=len(column_indices), dtype=np.uint64) + 1
    )
    if table.is_sparse:
        cells = sparse.csr_matrix(table.values[:, column_indices])
        cell_hashes = _hash_values(cells.data, odd_multipliers[cells.indices])
        return np.diff(np.concatenate([np.zeros(1, np.uint64), cell_hashes.cumsum()])[cells.indptr])
    hashes = np.zeros(table.shape[0], np.uint64)
    for column_index, multiplier in zip(column_indices, odd_multipliers, strict=True):
        hashes += _hash_values(table.values[:, column_index], multiplier)
    return hashes


def _hash_values(values: np.ndarray, multipliers: np.ndarray | np.uint64) -> np.ndarray:
    """Multiply-xorshift hashes of float64 `values` of shape (n,), with scalar or per-value `multipliers`."""
    # Adding zero normalises -0.0.
    bits = (values + 0.0).view(np.uint64)
    bits = (bits ^ (bits >> np.uint64(32))) * multipliers
    return (bits ^ (bits >> np.uint64(29))) * multipliers
