"""Infer from a label column whether the task is classification or regression, and validate the column."""

import re
from typing import Literal, get_args

import numpy as np

from kernelscale.data.table import Table

Task = Literal["classification", "regression"]
TASKS: tuple[Task, ...] = get_args(Task)
MAX_CLASSES = 100
# A numeric label with at most this many distinct values is categorical, unless they are nearly all distinct.
MAX_ALWAYS_CATEGORICAL_COUNT = 10
_CLASS_COLUMN_PATTERN = re.compile(r"(.*[\W_])?(class|classe|category|catégorie|code|type)", re.I)
_ZERO_PADDED_INTEGER = re.compile(r"0\d+")


def infer_task(table: Table, index: int) -> Task:
    """The task that column `index` defines as a label."""
    column = table.get_column(index)
    if column.levels is not None or index in table.schema.date_orders:
        return "classification"
    distinct_values, counts = np.unique(column.values[column.is_present], return_counts=True)
    if len(counts) > min(MAX_CLASSES, counts.sum() / 2):
        return "regression"
    if len(counts) <= MAX_ALWAYS_CATEGORICAL_COUNT:
        return "classification"
    if (distinct_values % 1).any():
        return "regression"
    if any(map(_ZERO_PADDED_INTEGER.fullmatch, table.get_text_column(index).levels or [])):
        return "classification"
    if len(counts) > counts.sum() / 10:
        return "regression"
    if _CLASS_COLUMN_PATTERN.fullmatch(table.get_column_name(index)):
        return "classification"
    return "regression" if _is_quantitative(distinct_values, counts) else "classification"


def get_label_error(table: Table, index: int, task: Task) -> str | None:
    """The reason why column `index` is not a valid label for `task`, or None."""
    column = table.get_column(index)
    labelled_count = column.is_present.sum()
    distinct_count = len(np.unique(column.values[column.is_present]))
    if not distinct_count:
        return "is empty"
    if task == "regression":
        if column.levels is not None:
            return "holds text, and regression needs numbers"
        if index in table.schema.date_orders:
            return "holds dates, and regression needs numbers"
        return "is constant" if distinct_count < 2 else None
    if column.levels is None and distinct_count <= MAX_CLASSES:  # 1.1 and 1.10 are two classes.
        distinct_count = len(np.unique(table.get_text_column(index).values[column.is_present]))
    if distinct_count < 2:
        return "has a single class"
    if distinct_count > min(MAX_CLASSES, labelled_count / 2):
        return (
            f"has {distinct_count:,} values in {labelled_count:,} rows: "
            f"too many classes (the limit is {MAX_CLASSES}, and half the rows)"
        )
    return None


def _is_quantitative(distinct_values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether sorted integers, of shape (n_distinct,), are counts or measurements rather than class codes."""
    # Codes are numbered from 0 or 1, or are non-contiguous.
    if distinct_values[0] > 1 and np.ptp(distinct_values) < 2 * len(distinct_values):
        return True
    # The histogram of a quantity is smooth and has a tail; that of codes is uniform or irregular.
    if counts.max() < 5 * counts.min():
        return False
    log_counts = np.log(counts) - np.log(counts).mean()
    return bool(log_counts[1:] @ log_counts[:-1] > 0.5 * log_counts @ log_counts)
