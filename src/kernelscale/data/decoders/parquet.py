"""Decode Parquet files with DuckDB."""

import glob
import json
import re
from functools import cache
from pathlib import Path

import duckdb

from kernelscale.data.columns import CELL_SEPARATOR
from kernelscale.data.inference import infer_table
from kernelscale.data.limits import check_byte_count, check_shape
from kernelscale.data.raw_table import RawColumn, RawTable
from kernelscale.data.table import FileContents
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError

_NUMERIC_TYPE = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE")
# Each query binds every column of the file, so a batch has as many columns as memory allows.
_MIN_BATCH_COLUMNS, _BATCH_CELLS = 32, 2**22


def decode_parquet(path: Path) -> FileContents:
    """Decode the file into the same table as its CSV export."""
    with _connect_database() as database:
        try:
            # DuckDB expands wildcards in paths.
            raw_table = _read_raw_table(database, glob.escape(str(path.absolute())))
        except duckdb.OutOfMemoryException as error:
            raise UserError(
                "decompressing this Parquet file exceeds the memory limit. Use a sample"
            ) from error
        except duckdb.Error as error:
            _open_database.cache_clear()  # An internal error invalidates the database.
            raise UserError("this Parquet file is truncated or corrupt") from error
    return FileContents(infer_table(raw_table), "Parquet")


@cache
def _open_database() -> duckdb.DuckDBPyConnection:
    """One empty database per process, because starting it takes longer than reading a small file."""
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "memory_limit": "2GB",
            "enable_external_file_cache": False,
        }
    )


def _connect_database() -> duckdb.DuckDBPyConnection:
    database = _open_database().cursor()
    # In Jupyter without ipywidgets the progress bar is already off, and assigning the setting raises.
    if database.execute("SELECT current_setting('enable_progress_bar')").fetchall()[0][0]:
        database.execute("SET enable_progress_bar = false")
    return database


def _read_raw_table(database: duckdb.DuckDBPyConnection, pattern: str) -> RawTable:
    # Hive partitioning would add a column for each key=value directory in the path.
    relation = database.read_parquet(pattern, hive_partitioning=False)
    types = [str(column_type) for column_type in relation.types]
    for name, column_type in zip(relation.columns, types, strict=True):
        if column_type.endswith(("]", ")")) and not column_type.startswith("DECIMAL"):
            raise UserError(f"{name!r} holds nested values. Give each value a column of its own")
    row_count = relation.shape[0]
    if not row_count:
        raise UserError("the file has no rows of data")
    check_shape(row_count, len(types))
    _check_decompressed_size(database, pattern, relation, types)

    # `relation.columns` renames columns whose names differ only by case.
    schema_rows = database.execute("SELECT name FROM parquet_schema(?)", [pattern]).fetchall()
    names = [name for (name,) in schema_rows[1:]]
    columns: list[RawColumn] = []
    batch_size = max(_MIN_BATCH_COLUMNS, _BATCH_CELLS // row_count)
    for start in range(0, len(types), batch_size):
        check_deadline()
        expressions = (
            f"{_get_select_expression(index, column_type)} AS column_{index}"
            for index, column_type in enumerate(types[start : start + batch_size], start)
        )
        for array in relation.project(", ".join(expressions)).fetchnumpy().values():
            columns.append(CELL_SEPARATOR.join(array) if array.dtype == object else array)
    return RawTable(columns, row_count, names).select_columns(_get_column_order(database, pattern, names))


def _check_decompressed_size(
    database: duckdb.DuckDBPyConnection, pattern: str, relation: duckdb.DuckDBPyRelation, types: list[str]
) -> None:
    query = "SELECT coalesce(sum(total_uncompressed_size), 0) FROM parquet_metadata(?)"
    check_byte_count(database.execute(query, [pattern]).fetchall()[0][0])
    # The metadata counts a dictionary entry once, however many rows repeat it. This aggregate streams.
    length_functions = {"VARCHAR": "strlen", "JSON": "strlen", "BLOB": "octet_length"}
    length_expressions = [
        f"coalesce(sum({length_functions[column_type]}(#{position})), 0)"
        for position, column_type in enumerate(types, start=1)
        if column_type in length_functions
    ]
    if length_expressions:
        check_byte_count(sum(relation.aggregate(", ".join(length_expressions)).fetchall()[0]))


def _get_select_expression(index: int, column_type: str) -> str:
    column = f"#{index + 1}"
    if _NUMERIC_TYPE.fullmatch(column_type):
        return column
    if column_type == "BOOLEAN":
        return f"CASE WHEN {column} THEN 'True' WHEN NOT {column} THEN 'False' ELSE '' END"
    return f"replace(coalesce({column}::VARCHAR, ''), chr({ord(CELL_SEPARATOR)}), '\ufffd')"


def _get_column_order(database: duckdb.DuckDBPyConnection, pattern: str, names: list[str]) -> list[int]:
    """pandas stores its index last, where it would be the default label: move it first, or drop it."""
    query = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'::BLOB"
    metadata = database.execute(query, [pattern]).fetchall()
    try:
        index_names = list(json.loads(metadata[0][0])["index_columns"]) if metadata else []
    except (ValueError, KeyError, TypeError) as error:
        raise UserError("the pandas metadata of this Parquet file is corrupt") from error
    indices = [index for index, name in enumerate(names) if not name.startswith("__index_level_")]
    return sorted(indices, key=lambda index: names[index] not in index_names)
