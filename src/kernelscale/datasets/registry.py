"""The files, parser and expected shape of each named data set."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from kernelscale.datasets.download import RemoteFile
from kernelscale.datasets.parsers import (
    LabelledArrays,
    parse_arff,
    parse_kddcup,
    parse_libsvm,
    parse_mnist,
    parse_npz,
    parse_numeric_csv,
    parse_skin,
)

LIBSVM_URL = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/"


@dataclass(frozen=True)
class Source:
    files: tuple[RemoteFile, ...]
    parse: Callable[[list[Path]], list[LabelledArrays]]
    shape: tuple[int, int]
    n_classes: int | None  # None for a regression target

    def read_arrays(self, paths: list[Path]) -> tuple[np.ndarray, np.ndarray, int]:
        """X of shape `shape`, y, and the training row count. Raises `ValueError` for any other content."""
        try:
            splits = self.parse(paths)
        except (ValueError, OSError, EOFError, LookupError, OverflowError, zlib.error, BadZipFile) as error:
            raise ValueError(f"parse error: {str(error)[:100]}") from error
        X, y = (np.ascontiguousarray(np.concatenate(arrays)) for arrays in zip(*splits, strict=True))
        if X.shape != self.shape or len(y) != len(X):
            raise ValueError(f"expected shape {self.shape}, found {X.shape} and {len(y)} targets")
        if self.n_classes not in (None, class_count := len(np.unique(y))):
            raise ValueError(f"expected {self.n_classes} classes, found {class_count}")
        return X, y, len(splits[0][1])


def _define_files(*names: str, base_url: str | None = None) -> tuple[RemoteFile, ...]:
    return tuple(RemoteFile(name, base_url) for name in names)


_IJCNN1_FILES = tuple(
    RemoteFile(name, LIBSVM_URL + "binary/", sha256)
    for name, sha256 in [
        ("ijcnn1.bz2", "450dee8470b168e47b9fae1fc160396b8a809c675737837fce3acd51dcdc0481"),
        ("ijcnn1.t.bz2", "acd1db430684fdd3f0c768ecc49aa8e749d0004fc117611220c2aa576a7b6a24"),
    ]
)
_A9A_FILES = _define_files("a9a", "a9a.t", base_url=LIBSVM_URL + "binary/")
_LETTER_FILES = _define_files("letter.scale", "letter.scale.t", base_url=LIBSVM_URL + "multiclass/")
_MNIST_FILES = _define_files("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")
# A subdirectory, as in Debian's dataset-fashion-mnist, because MNIST has the same file names.
_FASHION_FILES = _define_files(
    *(
        f"fashion-mnist/{part}-{kind}-ubyte.gz"
        for part in ("train", "t10k")
        for kind in ("images-idx3", "labels-idx1")
    )
)
SOURCES = {
    "ijcnn1": Source(_IJCNN1_FILES, parse_libsvm, (141_691, 22), 2),
    "a9a": Source(_A9A_FILES, parse_libsvm, (48_842, 123), 2),
    "letter": Source(_LETTER_FILES, parse_libsvm, (20_000, 16), 26),
    "skin": Source(_define_files("Skin_NonSkin.txt"), parse_skin, (245_057, 3), 2),
    "kddcup": Source(_define_files("kddcup.data_10_percent.gz"), parse_kddcup, (494_021, 118), 23),
    "mnist": Source(_MNIST_FILES, parse_mnist, (10_000, 784), 10),
    "fashion": Source(_FASHION_FILES, parse_mnist, (70_000, 784), 10),
    "mammography": Source(_define_files("mammography.npz"), parse_npz, (11_183, 6), 2),
    "annthyroid": Source(_define_files("annthyroid.npz"), parse_npz, (7200, 6), 2),
    "abalone": Source(_define_files("abalone.arff"), parse_arff, (4177, 10), None),
    "cpu_small": Source(_define_files("cpu.small.arff"), parse_arff, (8192, 12), None),
    "kin8nm": Source(_define_files("kin8nm.arff"), parse_arff, (8192, 8), None),
    "protein": Source(_define_files("protein.csv.gz"), parse_numeric_csv, (45_730, 9), None),
}
