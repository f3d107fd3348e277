"""Parsers for the files of the named data sets. Each returns the training set, then any test set."""

import gzip
from itertools import batched
from pathlib import Path

import numpy as np
lazy from scipy.io.arff import loadarff
lazy from sklearn.datasets import load_svmlight_files

# X of shape (n_samples, n_features) and y of shape (n_samples,).
LabelledArrays = tuple[np.ndarray, np.ndarray]


def parse_libsvm(paths: list[Path]) -> list[LabelledArrays]:
    arrays = load_svmlight_files(paths)
    return [(X.toarray(), y.astype(int)) for X, y in zip(arrays[::2], arrays[1::2], strict=True)]


def parse_skin(paths: list[Path]) -> list[LabelledArrays]:
    # Published copies differ in delimiter and header, but not in values.
    lines = paths[0].read_text().replace(",", " ").splitlines()
    table = np.loadtxt([line for line in lines if line[:1].isdigit()])
    return [(table[:, :-1], table[:, -1].astype(int))]


def parse_kddcup(paths: list[Path]) -> list[LabelledArrays]:
    """The numeric columns, then the three categorical columns one-hot encoded."""
    categorical_indices = (1, 2, 3)
    numeric_columns = np.loadtxt(paths[0], delimiter=",", usecols=[0, *range(4, 41)])
    text_columns = np.loadtxt(paths[0], delimiter=",", usecols=[*categorical_indices, 41], dtype="U20")
    one_hot = [column[:, None] == np.unique(column) for column in text_columns.T[:-1]]
    return [(np.hstack([numeric_columns, *one_hot]), np.char.rstrip(text_columns[:, -1], "."))]


def parse_mnist(paths: list[Path]) -> list[LabelledArrays]:
    """Pixels scaled to [0, 1]. `paths` alternates between image files and label files."""
    contents = [gzip.decompress(path.read_bytes()) for path in paths]
    return [
        (
            np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784) / 255,
            np.frombuffer(labels, np.uint8, offset=8).astype(int),
        )
        for images, labels in batched(contents, 2, strict=True)
    ]


def parse_arff(paths: list[Path]) -> list[LabelledArrays]:
    """The last attribute is the target. Nominal attributes are one-hot encoded."""
    try:
        table, _ = loadarff(paths[0])
    except StopIteration as error:  # SciPy reads past the end of a file without a header.
        raise ValueError("no ARFF header") from error
    *columns, target = (table[name] for name in table.dtype.names)
    blocks = [
        column[:, None] == np.unique(column) if column.dtype.kind == "S" else column for column in columns
    ]
    return [(np.column_stack(blocks).astype(float), target.astype(float))]


def parse_numeric_csv(paths: list[Path]) -> list[LabelledArrays]:
    """No header. The last column is the target."""
    table = np.loadtxt(paths[0], delimiter=",", ndmin=2)
    return [(table[:, :-1], table[:, -1])]


def parse_npz(paths: list[Path]) -> list[LabelledArrays]:
    with np.load(paths[0]) as arrays:
        return [(arrays["X"].astype(float), arrays["y"].ravel().astype(int))]
