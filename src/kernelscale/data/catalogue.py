"""Load the public data sets that experiments request by name."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from kernelscale.datasets.download import fetch_files, find_local_file
from kernelscale.datasets.parsers import LabelledArrays
from kernelscale.datasets.registry import SOURCES, Source
from kernelscale.utils.errors import DataUnavailable


@dataclass(frozen=True)
class Dataset:
    """Read-only dense rows in file order: the official training rows, then the official test rows.

    `X` has shape (n_samples, n_features) and `y` has shape (n_samples,).
    """

    name: str
    X: np.ndarray
    y: np.ndarray
    n_train: int
    fingerprint: str

    @property
    def train(self) -> LabelledArrays:
        return self.X[: self.n_train], self.y[: self.n_train]

    @property
    def test(self) -> LabelledArrays:
        """Empty for a data set that has no official test file."""
        return self.X[self.n_train :], self.y[self.n_train :]


def load(name: str) -> Dataset:
    """Read a data set, downloading it if it has no local copy. Raises `DataUnavailable`."""
    return _read_dataset(name, _fetch_source_files(SOURCES[name]))


def get_local_fingerprint(name: str) -> str | None:
    """The fingerprint of the local copy, or None if there is none. Never downloads."""
    if name not in SOURCES or not all(map(find_local_file, SOURCES[name].files)):
        return None
    try:
        paths = _fetch_source_files(SOURCES[name])
        return _compute_pinned_fingerprint(SOURCES[name]) or _read_dataset(name, paths).fingerprint
    except DataUnavailable:
        return "invalid"


def _fetch_source_files(source: Source) -> tuple[Path, ...]:
    return tuple(fetch_files(source.files, validate=source.read_arrays))


def _compute_pinned_fingerprint(source: Source) -> str | None:
    checksums = "".join(file.sha256 or "" for file in source.files)
    return hashlib.sha256(checksums.encode()).hexdigest() if checksums else None


@lru_cache(maxsize=3)
def _read_dataset(name: str, paths: tuple[Path, ...]) -> Dataset:
    source = SOURCES[name]
    try:
        X, y, train_row_count = source.read_arrays(list(paths))
    except ValueError as error:
        raise DataUnavailable(
            f"{' and '.join(map(str, paths))}: not the {name} data set ({error}). Replace or remove it."
        ) from error
    X.flags.writeable = y.flags.writeable = False
    # Copies without a pinned checksum differ in their bytes, so the parsed values are hashed.
    fingerprint = _compute_pinned_fingerprint(source) or hashlib.sha256(X.tobytes() + y.tobytes()).hexdigest()
    return Dataset(name, X, y, train_row_count, fingerprint)
