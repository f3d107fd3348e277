"""Convert new rows with the training schema, so that no row's values depend on the other rows."""

from collections.abc import Collection

import numpy as np

from kernelscale.data.alignment import align_columns
from kernelscale.data.columns import Column, convert_to_float
from kernelscale.data.dates import ParsedDates
from kernelscale.data.levels import check_last_cell, match_categories
from kernelscale.data.numerals import (
    DECIMAL_MARKS,
    ParsedLevels,
    format_ambiguity_error,
    get_conventional_mark,
    parse_float_literals,
)
from kernelscale.data.raw_table import RawColumn, RawTable, encode_text
from kernelscale.data.schema import Schema
from kernelscale.data.table import Table
from kernelscale.data.units import get_name_suffix, remove_unit
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError


def apply_schema(table: Table, schema: Schema, required_indices: Collection[int] | None = None) -> Table:
    """The rows of `table` with the columns and types of `schema`.

    Columns outside `required_indices` may be absent or invalid; their values are unspecified. By default,
    every column is required unless it is dropped.
    """
    if table.is_sparse != schema.is_sparse:
        raise UserError("a LIBSVM file cannot be paired with a file of another format")
    may_have_skipped_data = table.row_indices is None and table.source and table.source.skipped_rows
    if table.schema == schema and (schema.names or not may_have_skipped_data):
        return table
    if table.is_sparse:
        matrix = table.values.copy()
        matrix.resize(table.shape[0], schema.column_count)
        return Table(matrix, schema)
    return convert_raw_table(table.get_raw_table(), schema, required_indices)


def convert_raw_table(source: RawTable, schema: Schema, required_indices: Collection[int] | None) -> Table:
    """`apply_schema` for untyped cells."""
    if required_indices is None:
        required_indices = sorted(set(range(schema.column_count)) - set(schema.dropped_indices))
    raw_table = align_columns(source, schema, required_indices)
    values = np.full((raw_table.row_count, schema.column_count), np.nan, order="F")
    levels = dict(schema.levels)
    for index in required_indices if raw_table.row_count else ():
        check_deadline()
        column = raw_table.columns[index]
        if index not in schema.levels:
            values[:, index] = (
                _convert_date_column(column, raw_table.delimiter, schema, index)
                if index in schema.date_orders
                else _convert_numeric_column(column, raw_table.delimiter, schema, index, values.size)
            )
            continue
        text, known_levels = encode_text(column), schema.levels[index]
        if source.has_unterminated_line and column is source.columns[-1]:
            check_last_cell(text, known_levels)
        matched_levels = match_categories(text.levels or [], known_levels)
        levels[index] = known_levels + sorted(set(matched_levels) - set(known_levels))
        values[:, index] = Column(text.values, matched_levels).recode(levels[index]).values
        if (missing_level := schema.missing_levels.get(index)) in known_levels:
            values[~text.is_present, index] = known_levels.index(missing_level)
    return Table(values, schema, levels, raw_table)


def _convert_date_column(column: RawColumn, delimiter: str | None, schema: Schema, index: int) -> np.ndarray:
    """Parse dates or serial numbers as column `index` of `schema`. Returns shape (n_rows,)."""
    text, column_name = encode_text(column), schema.get_column_name(index)
    dates = ParsedDates.from_levels(text.levels or [])
    if dates.is_invalid.any():
        cell = dates.levels[dates.is_invalid.argmax()]
        raise UserError(f"{column_name!r} holds dates in the training rows, but {cell[:40]!r} here")
    training_order = schema.date_orders[index] if delimiter == schema.delimiter else "unspecified"
    if not (order := dates.resolve_order(delimiter, training_order)):
        raise UserError(dates.format_ambiguity_error(column_name))
    return text.map_levels(dates.get_serials(order))


def _convert_numeric_column(
    column: RawColumn, delimiter: str | None, schema: Schema, index: int, table_cell_count: int
) -> np.ndarray:
    """Parse `column` as column `index` of `schema`. Returns shape (n_rows,)."""
    if not isinstance(column, str):
        return convert_to_float(column)
    # The training file's decimal mark is evidence only for a file in the same dialect.
    training_mark = schema.decimal_marks.get(index) if delimiter == schema.delimiter else None
    literal_mark = training_mark or get_conventional_mark(delimiter, DECIMAL_MARKS) or "."
    if (numbers := parse_float_literals(column, literal_mark, table_cell_count)) is not None:
        return numbers

    text, column_name = encode_text(column), schema.get_column_name(index)
    unit = schema.units.get(index) or get_name_suffix(column_name)
    parsed_levels = ParsedLevels.from_levels(remove_unit(text.levels or [], unit))
    if (is_invalid := parsed_levels.find_invalid(".") & parsed_levels.find_invalid(",")).any():
        cell = parsed_levels.levels[is_invalid.argmax()]
        raise UserError(f"{column_name!r} holds numbers in the training rows, but {cell[:40]!r} here")
    level_values = np.fmax(parsed_levels.values["."], parsed_levels.values[","])
    if ambiguous_levels := parsed_levels.ambiguous_levels:
        # Other rows determine only whether a cell raises an error, never its parsed value.
        marks = {training_mark or get_conventional_mark(delimiter, level) for level in ambiguous_levels} - {
            None
        }
        mark = marks.pop() if marks else parsed_levels.valid_decimal_marks
        if mark is None or len(mark) != 1 or mark not in parsed_levels.valid_decimal_marks:
            raise UserError(format_ambiguity_error(ambiguous_levels[0], column_name))
        level_values = parsed_levels.values[mark]
    return convert_to_float(text.map_levels(level_values))
