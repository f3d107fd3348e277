"""Detect identifier columns, which leak the class in a file sorted by class and predict nothing."""

import re

import numpy as np

from kernelscale.data.table import Table

MIN_DISTINCT_VALUES = 10
# With fewer rows, integer measurements are often all distinct by chance.
MIN_ROWS_FOR_UNIQUENESS = 25
MIN_CODE_DIGITS = 8
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?(id|identifiant|identifier)|unnamed: 0|row name)|.*[a-z]I[dD]")
# These also name measurements, such as "body mass index", so they apply to integer columns only.
_INTEGER_IDENTIFIER_NAME = re.compile(r"(.*[\W_])?(index|key|no|nr|n°|numéro)\.?", re.I)
_NUMBER_FORMATTING = re.compile(r"[.,]0{1,2}$|[\s,.']")


def is_identifier(table: Table, index: int, distinct_values: np.ndarray, is_date: bool = False) -> bool:
    """Whether column `index` of a dense table is a row key. `distinct_values` has shape (n_distinct,)."""
    column = table.get_column(index)
    values = column.values[column.is_present]
    has_high_cardinality = (
        len(distinct_values) >= MIN_DISTINCT_VALUES and len(distinct_values) > len(values) / 2
    )
    if column.levels is not None:
        return has_high_cardinality
    if is_date:  # Sorted timestamps encode the row order.
        return has_high_cardinality and _is_sorted(table, index)
    if has_high_cardinality and _IDENTIFIER_NAME.fullmatch(table.get_column_name(index)):
        return True
    if (distinct_values % 1).any():
        return False
    if has_high_cardinality and _INTEGER_IDENTIFIER_NAME.fullmatch(table.get_column_name(index)):
        return True
    if len(values) >= MIN_ROWS_FOR_UNIQUENESS and len(distinct_values) == len(values):
        # Measurements with a range below 2.5 times the row count would contain duplicates.
        if np.ptp(distinct_values) < 2.5 * len(values):
            return True
        # Order alone is no evidence, because files are also sorted by a measurement.
        if np.quantile(values, 0.1) >= 10 ** (MIN_CODE_DIGITS - 1) and _is_sorted(table, index):
            return True
    # Above 2**53, distinct codes collide in float64, so the cell text is tested.
    return bool(has_high_cardinality or (distinct_values > 2**53).any()) and _is_fixed_width_code(
        table, index
    )


def _is_sorted(table: Table, index: int) -> bool:
    """Whether the column is monotonic in file order."""
    column = table.get_column(index)
    increments = np.diff(
        column.values[column.is_present][np.argsort(table.source_row_indices[column.is_present])]
    )
    return bool((increments >= 0).all() or (increments <= 0).all())


def _is_fixed_width_code(table: Table, index: int) -> bool:
    """Whether the cells are nearly all distinct, have one digit count, and are long or zero-padded."""
    column = table.get_text_column(index)
    codes = [_NUMBER_FORMATTING.sub("", level) for level in column.levels or []]
    codes = [code for code in codes if code.isdigit()]
    if len(codes) < max(MIN_DISTINCT_VALUES, 0.9 * table.get_column(index).is_present.sum()):
        return False
    is_zero_padded = any(code.startswith("0") for code in codes)
    return len(set(map(len, codes))) == 1 and (len(codes[0]) >= MIN_CODE_DIGITS or is_zero_padded)
