"""Accept data frames and arrays wherever a table is expected."""

from collections.abc import Iterable

import narwhals as nw
import numpy as np
from narwhals.typing import IntoDataFrame
from scipy import sparse

from kernelscale.data.raw_table import RawColumn, RawTable, format_cell, join_cells
from kernelscale.data.table import Table
from kernelscale.utils.arrays import MatrixLike
from kernelscale.utils.errors import UserError

type TableLike = Table | RawTable | IntoDataFrame | MatrixLike


def convert_to_raw_table(X: TableLike) -> RawTable:
    """The cells of a data frame, or of an array of shape (n_rows, n_columns)."""
    if isinstance(X, RawTable):
        return X
    if isinstance(X, Table):
        return X.get_raw_table()
    frame = nw.from_native(X, pass_through=True, eager_only=True)
    if isinstance(frame, nw.DataFrame):
        # pandas labels unnamed columns 0, 1, 2, and so on.
        is_unnamed = list(frame.columns) == list(range(frame.shape[1]))
        header = None if is_unnamed else list(map(str, frame.columns))
        return RawTable([_convert_series(series) for series in frame.iter_columns()], len(frame), header)
    array = X.toarray() if isinstance(X, sparse.sparray | sparse.spmatrix) else np.asanyarray(X)
    if array.ndim != 2:
        raise UserError(
            f"expected a data frame or a 2-D array, but got {type(X).__name__} of shape {array.shape}"
        )
    if array.dtype.kind in "iuf":
        return RawTable(list(array.T), len(array))
    return RawTable([_format_cells(column) for column in array.T.tolist()], len(array))


def _format_cells(values: Iterable[object]) -> str:
    """Format `values` as a raw column, with the text of their CSV export."""
    return join_cells([value if type(value) is str else format_cell(value) for value in values])


def _convert_series(series: nw.Series) -> RawColumn:
    if series.dtype.is_float() or series.dtype.is_integer():
        values = series.to_numpy()
        if values.dtype.kind == "f" and series.dtype.is_integer():  # Floats would round long identifiers.
            return np.ma.array(series.fill_null(0).to_numpy(), mask=series.is_null().to_numpy())
        if values.dtype.kind in "iuf":
            return values
    cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return _format_cells(None if is_null else value for value, is_null in cells)
