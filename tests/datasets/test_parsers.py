import gzip

import numpy as np
import pytest

from kernelscale.datasets.parsers import parse_arff, parse_mnist, parse_npz, parse_numeric_csv
from kernelscale.datasets.registry import SOURCES


def test_arff_nominal_attribute_is_one_hot_encoded(tmp_path):
    path = tmp_path / "rows.arff"
    header = "@relation r\n@attribute s {M,F}\n@attribute x real\n@attribute y integer\n@data\n"
    path.write_text(header + "M,0.5,15\nF,0.25,7\n")
    [(X, y)] = parse_arff([path])
    assert X.tolist() == [[0, 1, 0.5], [1, 0, 0.25]] and y.tolist() == [15, 7]


def test_csv_and_npz_produce_the_same_arrays(tmp_path):
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(b"1.5,2,0\n3,4,1\n"))
    np.savez(tmp_path / "rows.npz", X=[[1.5, 2], [3, 4]], y=[0, 1])
    for [(X, y)] in (parse_numeric_csv([tmp_path / "rows.csv.gz"]), parse_npz([tmp_path / "rows.npz"])):
        assert X.tolist() == [[1.5, 2], [3, 4]] and y.tolist() == [0, 1]


def test_idx_pairs_produce_training_and_test_sets(tmp_path):
    contents = [bytes(16) + b"\xff" * 1568, bytes(8) + b"\x03\x04", bytes(16 + 784), bytes(8) + b"\x09"]
    paths = [tmp_path / str(index) for index in range(4)]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(gzip.compress(content))
    (X, y), (X_test, y_test) = parse_mnist(paths)
    assert (X.shape, X.min(), X_test.max(), y.tolist(), y_test.tolist()) == ((2, 784), 1, 0, [3, 4], [9])


@pytest.mark.filterwarnings("ignore:loadtxt")
@pytest.mark.parametrize("content", [b"", b"<html>Moved</html>", b"PK\x03\x04truncated", b"1,2\n3,4\n"])
@pytest.mark.parametrize("name", ["abalone", "protein", "mammography", "fashion"])
def test_invalid_content_raises_value_error(tmp_path, name, content):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(ValueError, match=r"parse error|expected shape"):
        SOURCES[name].read_arrays([tmp_path / "file"] * len(SOURCES[name].files))
