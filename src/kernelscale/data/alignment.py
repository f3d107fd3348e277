"""Locate the header and the columns of a schema in another file."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from kernelscale.data.columns import CELL_SEPARATOR, normalize_text
from kernelscale.data.dates import is_date
from kernelscale.data.numerals import is_missing_marker, is_numeral
from kernelscale.data.raw_table import (
    RawColumn,
    RawTable,
    get_cells,
    is_empty_column,
    normalize_names,
)
from kernelscale.data.schema import Schema
from kernelscale.data.units import remove_unit
from kernelscale.utils.errors import UserError


def align_columns(raw_table: RawTable, schema: Schema, required_indices: Collection[int]) -> RawTable:
    """The columns of `raw_table` in the order of `schema`: by name if both have names, else by position."""
    raw_table = reclassify_header(raw_table, schema, required_indices)
    if not (raw_table.names and schema.names):
        return _align_by_position(raw_table, schema)
    required_names = [schema.names[index] for index in required_indices]
    raw_table = raw_table.drop_padding_columns()
    index_by_name = _match_names(raw_table.names or [], schema.names)
    if missing_names := [name for name in required_names if name not in index_by_name]:
        count_suffix = f", as are {len(missing_names) - 1:,} more" if len(missing_names) > 1 else ""
        raise UserError(
            f"the training rows have a column {missing_names[0]!r}, which is missing here{count_suffix}"
        )
    # An optional column that is absent is read from an appended column of missing values.
    padded_table = RawTable(
        [*raw_table.columns, np.full(raw_table.row_count, np.nan)],
        raw_table.row_count,
        delimiter=raw_table.delimiter,
    )
    aligned_table = padded_table.select_columns([index_by_name.get(name, -1) for name in schema.names])
    absent_indices = [index for index, name in enumerate(schema.names) if name not in index_by_name]
    return replace(
        aligned_table, header=schema.names, is_header_confirmed=True, absent_indices=absent_indices
    )


def _match_names(names: list[str], schema_names: list[str]) -> dict[str, int]:
    """The index in `names` of each of `schema_names` that has a match."""
    index_by_name = {name: index for index, name in enumerate(names)}
    if absent_names := set(schema_names) - index_by_name.keys():
        # An absent name matches by its `_fold_name` key, if no third column has that key.
        folded_name_counts = Counter(map(_fold_name, [*names, *schema_names]))
        index_by_folded_name = {
            _fold_name(name): index_by_name[name] for name in index_by_name.keys() - schema_names
        }
        for name in absent_names:
            if (key := _fold_name(name)) in index_by_folded_name and folded_name_counts[key] == 2:
                index_by_name[name] = index_by_folded_name[key]
    return index_by_name


def _fold_name(name: str) -> str:
    """A key shared by signup_date, Signup Date and R's signup.date."""
    return re.sub(r"[\s_.]+", " ", name.casefold())


def _align_by_position(raw_table: RawTable, schema: Schema) -> RawTable:
    """If the training file had no header, `raw_table` may include the label at `schema.label_index`."""
    label_index = None if schema.names else schema.label_index
    if label_index is not None:
        raw_table = raw_table.drop_padding_columns(schema.column_count + 1)
        if len(raw_table.columns) == schema.column_count + 1:
            if is_empty_column(raw_table.columns[-1]) and label_index < schema.column_count:
                raise UserError("the last column is empty, so it is unclear whether the label is present")
            return raw_table.select_columns(
                [index for index in range(len(raw_table.columns)) if index != label_index]
            )
    raw_table = raw_table.drop_padding_columns(schema.column_count)
    if len(raw_table.columns) != schema.column_count:
        hint = ". A header would match them by name" if schema.names else ""
        raise UserError(
            f"there are {len(raw_table.columns)} columns, "
            f"and {schema.column_count} in the training rows{hint}"
        )
    return raw_table


def reclassify_header(raw_table: RawTable, schema: Schema, required_indices: Collection[int]) -> RawTable:
    """Override header detection, which is unreliable on a few rows, with the schema."""
    required_names = [schema.names[index] for index in required_indices] if schema.names else []
    if raw_table.is_header_confirmed or not raw_table.delimiter:
        return raw_table
    if required_names and raw_table.header is None:
        first_row = [str(column).partition(CELL_SEPARATOR)[0] for column in raw_table.columns]
        if raw_table.row_count > 1 and set(required_names) <= set(normalize_names(first_row)):
            raw_table = replace(raw_table.select_rows(np.arange(1, raw_table.row_count)), header=first_row)
    if required_names and set(required_names) <= set(raw_table.names or []):
        return _drop_header_copies(raw_table) if can_repeat_header(raw_table, schema) else raw_table
    data_rows = [row for row in raw_table.skipped_rows if _is_data_row(row, schema)]
    if not data_rows or (raw_table.header and not _is_data_row(raw_table.header, schema)):
        return raw_table
    # A header that is a data row was also skipped wherever it is duplicated.
    row_indices = [0] * len(data_rows) + list(raw_table.repeated_header_indices)
    data_rows += data_rows[-1:] * len(raw_table.repeated_header_indices)
    columns: list[RawColumn] = []
    for index, column in enumerate(raw_table.columns):
        cells = np.array(get_cells(column)[: raw_table.row_count], object)
        columns.append(CELL_SEPARATOR.join(np.insert(cells, row_indices, [row[index] for row in data_rows])))
    return RawTable(
        columns, raw_table.row_count + len(data_rows), delimiter=raw_table.delimiter, is_header_confirmed=True
    )


def can_repeat_header(raw_table: RawTable, schema: Schema) -> bool:
    """Whether `schema` shows that a row equal to the header is not data. In one column, it may be."""
    header = raw_table.header or []
    return (
        len(header) > 1
        and not set(schema.names or []).isdisjoint(raw_table.names or [])
        and not any(map(is_numeral, header))
        and not _is_data_row(header, schema)
    )


def _drop_header_copies(raw_table: RawTable) -> RawTable:
    is_copy = np.ones(raw_table.row_count, bool)
    for name, column in zip(raw_table.header or [], raw_table.columns, strict=True):
        if name not in str(column):
            return raw_table
        is_copy &= np.array([cell.strip() == name.strip() for cell in get_cells(column)], bool)
        if not is_copy.any():
            return raw_table
    return raw_table.select_rows(np.flatnonzero(~is_copy))


def _is_data_row(row: list[str], schema: Schema) -> bool:
    """Whether no numeric column holds text, and some cell is a number or a known category."""
    has_valid_cell = False
    if not schema.names and schema.label_index is not None and len(row) > schema.column_count:
        row = [cell for index, cell in enumerate(row) if index != schema.label_index]
    for index, cell in enumerate(map(normalize_text, row[: schema.column_count])):
        if index in schema.dropped_indices:
            continue
        if index in schema.levels:
            has_valid_cell |= cell in schema.levels[index]
        elif is_numeral(remove_unit([cell], schema.units.get(index, ""))[0]) or (
            index in schema.date_orders and is_date(cell)
        ):
            has_valid_cell = True
        elif is_missing_marker(cell):
            has_valid_cell |= bool(cell)
        else:
            return False
    return has_valid_cell
