"""Infer the schema of a table from its own cells."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from kernelscale.data.columns import Column, convert_to_float
from kernelscale.data.dates import ParsedDates, is_date
from kernelscale.data.levels import merge_level_variants
from kernelscale.data.numerals import (
    DECIMAL_MARKS,
    EXPORTED_MISSING_MARKERS,
    ParsedLevels,
    format_ambiguity_error,
    get_conventional_mark,
    has_unambiguous_decimal_mark,
    is_missing_marker,
    is_numeral,
    parse_float_literals,
)
from kernelscale.data.raw_table import RawTable, encode_text
from kernelscale.data.schema import Schema
from kernelscale.data.table import Table
from kernelscale.data.units import find_common_unit, remove_unit
from kernelscale.utils.deadline import check_deadline

# Up to this many distinct numbers, a column such as 1, 2, "3 or more" is categorical.
MAX_NUMERIC_CATEGORIES = 10
# Above this level count, `_may_be_numeric` parses only a sample of the levels.
MAX_LEVELS_TO_PARSE = 1000
# Above this level count, a column holds keys or free text, so `merge_level_variants` is skipped.
MAX_LEVELS_TO_MERGE = 10_000
_CODE_PATTERN = re.compile(r"(?=.*[0-9])[0-9A-Z]+([- ][0-9A-Z]+)*")
_DATE_SAMPLE_SIZE = 20
# Levels that round-trip as empty cells, because pandas reads most of them as NaN.
_NULLABLE_LEVELS = EXPORTED_MISSING_MARKERS | {"None", "null", "n/a"}


def infer_table(
    source: RawTable, *, decimal_mark: str | None = None, text_indices: Collection[int] = ()
) -> Table:
    """Type each column as numeric if all its cells are numerals, dates or missing, and as text otherwise.

    The decimal mark of 1,234 or 1.234 is determined by the other cells of the column, else by `decimal_mark`,
    else by the other columns, else by the delimiter. The columns at `text_indices` are text in any case.
    """
    raw_table = source.drop_padding_columns()
    builder = _TableBuilder(raw_table)
    for index, column in enumerate(raw_table.columns):
        check_deadline()
        if index in text_indices:
            builder.set_text(index, encode_text(column))
        elif not isinstance(column, str):
            builder.values[:, index] = convert_to_float(column)
        elif not builder.add_float_literals(index, column):
            builder.add_encoded_text(index, encode_text(column))
    builder.resolve_decimal_marks(decimal_mark)
    schema = builder.schema
    return Table(builder.values, schema, schema.levels, source, type_errors=builder.type_errors)


class _TableBuilder:
    """Types columns one at a time. Those that depend on the file's decimal mark are completed last."""

    def __init__(self, raw_table: RawTable) -> None:
        self.raw_table = raw_table
        self.schema = Schema(len(raw_table.columns), raw_table.names, delimiter=raw_table.delimiter)
        self.values = np.empty((raw_table.row_count, len(raw_table.columns)), order="F")
        self.type_errors: dict[int, str] = {}
        # Columns of literals such as 1.234, which were parsed with a mark that may be a thousands separator.
        self._assumed_marks: dict[int, str] = {}
        # Columns whose `values` still index their levels.
        self._pending_levels: dict[int, ParsedLevels] = {}

    def set_text(self, index: int, text: Column) -> None:
        self.values[:, index], self.schema.levels[index] = text.values, text.levels or []

    def add_float_literals(self, index: int, column: str) -> bool:
        """Return whether `column` consists of float literals and missing values."""
        mark = "," if "," in column else "."
        if (numbers := parse_float_literals(column, mark, self.values.size)) is None:
            return False
        self.values[:, index] = numbers
        if has_unambiguous_decimal_mark(column, mark):
            self.schema.decimal_marks[index] = mark
        elif mark in column:
            self._assumed_marks[index] = mark
        return True

    def add_encoded_text(self, index: int, text: Column) -> None:
        levels = text.levels or []
        if unit := _find_measurement_unit(levels):
            self.schema.units[index] = unit
            self._add_pending_levels(index, Column(text.values, remove_unit(levels, unit)))
        elif dates := _parse_date_levels(text):
            self._add_dates(index, text, dates)
        elif _may_be_numeric(levels):
            self._add_pending_levels(index, text)
        elif len(levels) > MAX_LEVELS_TO_MERGE:
            self.set_text(index, text)
        else:
            self._set_merged_text(index, text)

    def resolve_decimal_marks(self, file_mark: str | None) -> None:
        observed_marks = set(self.schema.decimal_marks.values())
        file_mark = file_mark or (observed_marks.pop() if len(observed_marks) == 1 else None)
        for index, mark in self._assumed_marks.items():
            if mark == (file_mark or get_conventional_mark(self.raw_table.delimiter, mark)):
                self.schema.decimal_marks[index] = mark
            else:
                self._add_pending_levels(index, encode_text(self.raw_table.columns[index]))
        for index, parsed_levels in self._pending_levels.items():
            self._resolve_levels(index, parsed_levels, self.schema.decimal_marks.get(index, file_mark))
        self.schema.respelled_indices.sort()

    def _add_dates(self, index: int, text: Column, dates: ParsedDates) -> None:
        order = dates.resolve_order(self.raw_table.delimiter)
        if order and not dates.is_invalid.any():
            self.values[:, index] = text.map_levels(dates.get_serials(order))
            self.schema.date_orders[index] = order
        else:
            self.set_text(index, text)
            self.type_errors[index] = _format_date_error(text, self.schema.get_column_name(index), dates)

    def _add_pending_levels(self, index: int, text: Column) -> None:
        self.values[:, index] = text.values
        parsed_levels = self._pending_levels[index] = ParsedLevels.from_levels(text.levels or [])
        if len(parsed_levels.valid_decimal_marks) == 1:
            self.schema.decimal_marks[index] = parsed_levels.valid_decimal_marks

    def _resolve_levels(self, index: int, parsed_levels: ParsedLevels, mark: str | None) -> None:
        text = Column(self.values[:, index], parsed_levels.levels)
        column_name = self.schema.get_column_name(index)
        error_message = None
        if not parsed_levels.valid_decimal_marks:
            error_message = _get_invalid_cell_error(text, column_name, parsed_levels)
        elif not mark and (ambiguous_levels := parsed_levels.ambiguous_levels):
            mark = get_conventional_mark(self.raw_table.delimiter, ambiguous_levels[0])
            error_message = None if mark else format_ambiguity_error(ambiguous_levels[0], column_name)
        if error_message:
            self.type_errors[index] = error_message
        if error_message or not parsed_levels.valid_decimal_marks:
            self._set_merged_text(index, text)
            return
        self.values[:, index] = convert_to_float(text.map_levels(parsed_levels.values[mark or "."]))
        if mark:
            self.schema.decimal_marks[index] = mark

    def _set_merged_text(self, index: int, text: Column) -> None:
        merged_column = merge_level_variants(text)
        self.set_text(index, merged_column)
        if merged_column is not text:
            self.schema.respelled_indices.append(index)
        if (
            len(markers := _NULLABLE_LEVELS.intersection(merged_column.levels or [])) == 1
            and merged_column.is_present.all()
        ):
            (self.schema.missing_levels[index],) = markers


def _may_be_numeric(levels: list[str]) -> bool:
    # Parsing every level of a column of keys or sentences would dominate the reading time.
    sample = levels[:: len(levels) // 500] if len(levels) > MAX_LEVELS_TO_PARSE else levels
    return any(map(is_numeral, sample)) or all(map(is_missing_marker, sample))


def _find_measurement_unit(levels: list[str]) -> str | None:
    """The unit of a column of measurements. A few values, such as 36 months and 60 months, are categories."""
    unit = find_common_unit(levels) if len(levels) > MAX_NUMERIC_CATEGORIES else None
    return unit if unit and ParsedLevels.from_levels(remove_unit(levels, unit)).valid_decimal_marks else None


def _parse_date_levels(column: Column) -> ParsedDates | None:
    """None unless the column holds dates, except for a few cells at most."""
    levels = column.levels or []
    sample = levels[:: len(levels) // _DATE_SAMPLE_SIZE + 1]
    # The other levels may be serial numbers or missing-value markers.
    if sum(map(is_date, sample)) <= len(sample) / 5:
        return None
    dates = ParsedDates.from_levels(levels)
    are_invalid_cells_rare = (~dates.is_invalid).sum() > MAX_NUMERIC_CATEGORIES and _are_levels_rare(
        column, dates.is_invalid
    )
    return dates if are_invalid_cells_rare or not dates.is_invalid.any() else None


def _format_date_error(column: Column, name: str, dates: ParsedDates) -> str:
    if not dates.is_invalid.any():
        return dates.format_ambiguity_error(name)
    return f"{name!r} holds dates, but {_describe_first_cell(column, dates.is_invalid)}, which is not a date"


def _are_levels_rare(column: Column, is_selected_level: np.ndarray) -> bool:
    row_count = np.count_nonzero(column.map_levels(is_selected_level) == 1)
    return bool(is_selected_level.sum() <= 3 or row_count < 0.1 * len(column.values))


def _describe_first_cell(column: Column, is_selected_level: np.ndarray) -> str:
    row_index = (column.map_levels(is_selected_level) == 1).argmax()
    cell = (column.levels or [])[int(column.values[row_index])]
    return f"data row {row_index + 1:,} has {cell[:40]!r}"


def _get_invalid_cell_error(column: Column, column_name: str, parsed_levels: ParsedLevels) -> str | None:
    """An error if the column is numeric except for a few cells: a typo must not make it categorical."""
    invalid_by_mark = [parsed_levels.find_invalid(mark) for mark in DECIMAL_MARKS]
    is_invalid = min(invalid_by_mark, key=np.count_nonzero)
    if (~is_invalid & ~parsed_levels.is_missing).sum() <= MAX_NUMERIC_CATEGORIES:
        return None
    has_mixed_marks = not np.logical_and(*invalid_by_mark).any()
    if not (has_mixed_marks or _are_levels_rare(column, is_invalid)) or _is_code_column(
        parsed_levels, is_invalid
    ):
        return None
    return (
        f"{column_name!r} holds numbers, but {_describe_first_cell(column, is_invalid)}, "
        "which is not a number in the same format"
    )


def _is_code_column(parsed_levels: ParsedLevels, is_invalid: np.ndarray) -> bool:
    """Whether the invalid levels are codes such as 2A004 or 98033-6314, among digits of their width."""
    levels = np.array(parsed_levels.levels, object)
    numerals, codes = levels[~is_invalid & ~parsed_levels.is_missing], levels[is_invalid]
    if not (all(map(str.isdecimal, numerals)) and all(map(_CODE_PATTERN.fullmatch, codes))):
        return False
    modal_length, modal_count = Counter(map(len, numerals)).most_common(1)[0]
    if modal_count < 0.7 * len(numerals):
        return False
    if modal_length >= 5 or any(numeral.startswith("0") and len(numeral) > 1 for numeral in numerals):
        return all(len(code) >= modal_length for code in codes)
    # Among short numbers, a single such cell is more likely a typo.
    return len(codes) > 1 and all(len(code) == modal_length for code in codes)
