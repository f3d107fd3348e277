"""Decode sources that provide dense X and y arrays: NumPy archives and named data sets."""

import math
import zipfile
from pathlib import Path

import numpy as np
lazy from sklearn.datasets import load_digits

from kernelscale.data import catalogue
from kernelscale.data.columns import convert_to_float
from kernelscale.data.inference import infer_table
from kernelscale.data.limits import check_archive_size, check_shape
from kernelscale.data.raw_table import RawTable, join_cells
from kernelscale.data.table import FileContents, Table
from kernelscale.datasets.registry import SOURCES
from kernelscale.utils.errors import UserError

DATASET_NAMES = ("digits", *SOURCES)
_ARRAY_NAME_PAIRS = [
    ("x_train", "y_train"),
    ("x", "y"),
    ("data", "target"),
    ("features", "labels"),
    ("arr_0", "arr_1"),
]


def decode_npz(path: Path) -> FileContents:
    check_archive_size(path)
    try:
        with np.load(path, allow_pickle=False) as archive:
            keys = {key.lower(): key for key in archive.files}
            name_pairs = [pair for pair in _ARRAY_NAME_PAIRS if set(pair) <= set(keys)][:1]
            if not name_pairs and "x" in keys:  # New rows, which have no labels.
                X = archive[keys["x"]]
                return _build_contents(*_flatten_arrays(X, np.full(X.shape[:1], np.nan)), "NumPy", len(X))
            if not name_pairs:
                raise UserError(f"expected arrays named X and y, but found {archive.files[:10]}")
            if {"x_test", "y_test"} <= set(keys):
                name_pairs.append(("x_test", "y_test"))
            array_pairs = [_flatten_arrays(archive[keys[X]], archive[keys[y]]) for X, y in name_pairs]
        X, y = (np.concatenate(arrays) for arrays in zip(*array_pairs, strict=True))
    except (zipfile.BadZipFile, EOFError, ValueError) as error:
        raise UserError(f"this is not a readable .npz archive ({str(error)[:100]})") from error
    return _build_contents(X, y, "NumPy", len(array_pairs[0][1]))


def decode_named_dataset(name: str) -> FileContents:
    if name == "digits":
        X, y = load_digits(return_X_y=True)
        return _build_contents(X, y, "named", len(y))
    dataset = catalogue.load(name)
    return _build_contents(dataset.X, dataset.y, "named", dataset.n_train)


def _flatten_arrays(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reshape X from (n_rows, ...) to (n_rows, n_columns), and y to (n_rows,)."""
    if X.ndim < 2 or X.dtype.kind not in "biuf" or y.size != len(X):
        raise UserError(
            f"expected a numeric matrix and one label per row, but found {X.dtype} {X.shape} and {y.shape}"
        )
    column_count = math.prod(X.shape[1:])
    check_shape(len(X), column_count)
    return X.reshape(len(X), column_count), y.ravel()


def _build_contents(X: np.ndarray, y: np.ndarray, file_format: str, train_row_count: int) -> FileContents:
    """X has shape (n_rows, n_columns) and y has shape (n_rows,)."""
    if not len(y):
        raise UserError("the file has no rows of data")
    if y.dtype.kind == "S":
        y = np.strings.decode(y, "utf-8", "backslashreplace")
    label_column = y if y.dtype.kind in "iuf" else join_cells(y.astype(str).tolist())
    return FileContents(
        Table.from_matrix(convert_to_float(X)),
        file_format,
        labels=infer_table(RawTable([label_column], len(y), ["label"])),
        train_row_count=train_row_count if train_row_count < len(y) else None,
    )
