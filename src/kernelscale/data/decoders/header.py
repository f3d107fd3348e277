"""Classify the first rows of a delimited file as title lines, header or data."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from kernelscale.data.numerals import is_missing_marker, is_numeral, parse_numeral

# In a text-only table, a row whose frequency exceeds this fraction is data, not a repeated header.
MAX_REPEATED_HEADER_FRACTION = 0.2


def count_title_lines(rows: list[list[str]], column_count: int) -> int:
    """Comments and lines such as `Year,2024` may be data, and count only above an unambiguous header."""
    title_count = next((index for index, row in enumerate(rows) if not _is_title(row, column_count)), 0)
    max_nonempty_count = max(column_count // 2, min(2, column_count - 1))
    for index, row in enumerate(rows):
        if not row[0].startswith("#") and len(row) - row.count("") > max_nonempty_count:
            if (
                index > title_count
                and len(row) == column_count
                and is_unambiguous_header(row, rows[index + 1 :])
            ):
                return index
            break
    return title_count


def _is_title(row: list[str], column_count: int) -> bool:
    nonempty_cells = [cell for cell in row if cell]
    if row[0].startswith("#") and len(row) != column_count:
        return True
    return len(nonempty_cells) <= column_count / 2 and not any(map(is_numeral, nonempty_cells))


def _is_text(cell: str) -> bool:
    return not is_numeral(cell) and not is_missing_marker(cell)


def _get_distinct_values(cells: Iterable[str]) -> set[str]:
    # The `isdigit` test short-circuits the slower regular expression for most numbers.
    return {cell for cell in set(cells) if cell[-1:].isdigit() or not is_missing_marker(cell)}


def _is_mostly_numeric(values: set[str]) -> bool:
    sample = sorted(values)[:: len(values) // 20 + 1]
    return sum(map(is_numeral, sample)) > len(sample) / 2


def is_unambiguous_header(row: list[str], later_rows: list[list[str]]) -> bool:
    """Whether `row` has no numeral, shares no value with the other rows, and names a numeric column."""
    body = [other_row for other_row in later_rows if len(other_row) == len(row) and other_row != row]
    if not body or any(map(is_numeral, row)):
        return False
    columns = list(zip(row, map(_get_distinct_values, zip(*body, strict=True)), strict=True))
    return not any(cell in values for cell, values in columns) and any(
        _is_text(cell) and _is_mostly_numeric(values) for cell, values in columns
    )


def is_repeatable_header(row: list[str], body: list[list[str]]) -> bool:
    """Whether copies of `row` among the later rows, `body`, are headers of concatenated files."""
    return is_unambiguous_header(row, body) or _is_disjoint_text_row(row, body)


def _is_disjoint_text_row(row: list[str], body: list[list[str]]) -> bool:
    """Whether `row` has distinct names, is rare, and shares no value with other rows, while most of them do.

    The last condition excludes files in which one cell determines the row, such as `cat,meow` and `dog,bark`.
    """
    # pandas leaves the name of its index empty.
    if len(set(row)) < len(row) or not all(map(_is_text, row[1:] if row[0] == "" else row)):
        return False
    # Consecutive copies are duplicates, as in a sorted file.
    if body[:1] == [row] or body.count(row) > MAX_REPEATED_HEADER_FRACTION * len(body):
        return False
    distinct_rows = {tuple(other_row) for other_row in body if other_row != row}
    if any(any(map(str.__eq__, row, other_row, strict=True)) for other_row in distinct_rows):
        return False
    value_counts = Counter(item for other_row in distinct_rows for item in enumerate(other_row))
    shared_row_count = sum(
        any(value_counts[item] > 1 for item in enumerate(other_row)) for other_row in distinct_rows
    )
    return shared_row_count > len(distinct_rows) / 2


def is_header_row(first_row: list[str], body: list[list[str]]) -> bool:
    if not body:
        return not any(map(is_numeral, first_row))
    if first_row in body and is_repeatable_header(first_row, body):
        return True
    numeric_column_count = named_numeric_column_count = 0
    occurs_in_body = names_categorical_column = False
    is_text_cell = list(map(_is_text, first_row))
    non_text_count = is_text_cell.count(False)
    for cell, is_text, body_cells in zip(first_row, is_text_cell, zip(*body, strict=True), strict=True):
        values = _get_distinct_values(body_cells)
        if _is_mostly_numeric(values):
            numeric_column_count += 1
            named_numeric_column_count += is_text
            if named_numeric_column_count > non_text_count:  # The other columns cannot reverse this majority.
                return True
        elif is_text:
            occurs_in_body |= cell in values
            names_categorical_column |= len(values) <= len(body_cells) / 2
    if named_numeric_column_count > numeric_column_count / 2:
        return True
    # Numeric column names (0, 1, 2; years; wavelengths) are in ascending order.
    increments = np.diff([parse_numeral(cell, ".") for cell in first_row if is_numeral(cell)])
    is_consecutive = len(increments) >= 2 and bool((increments == 1).all())
    differs_from_body = (
        names_categorical_column
        or is_consecutive
        or named_numeric_column_count > 0
        or not numeric_column_count
    )
    return differs_from_body and not occurs_in_body and bool((increments > 0).all())
