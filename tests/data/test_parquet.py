import json
import subprocess
import sys
import tempfile

import duckdb
import numpy as np
import pytest

from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data.split import read_split
from kernelscale.utils.errors import UserError


def write_parquet(path, expressions, row_count=60, options=""):
    query = f"SELECT {expressions} FROM range({row_count}) AS rows(i)"
    with duckdb.connect() as database:
        database.execute(f"COPY ({query}) TO '{path}' (FORMAT parquet{options})")
    return path


def test_named_pandas_index_is_first_column(tmp_path):
    options = f", KV_METADATA {{pandas: '{json.dumps({'index_columns': ['fold']})}'}}"
    path = write_parquet(tmp_path / "a.parquet", "sin(i) AS x, i % 2 AS kind, i % 3 AS fold", options=options)
    assert read_table(path).names == ["fold", "x", "kind"]
    assert read_split(path).label == "kind"


def test_names_that_differ_by_case_are_distinct(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", "i % 2 AS kind, i % 3 AS KINX, sin(i) AS x")
    # DuckDB would rename the second column on writing.
    path.write_bytes(path.read_bytes().replace(b"KINX", b"KIND"))
    assert read_table(path).names == ["kind", "KIND", "x"]
    assert set(read_split(path, label="KIND").train.y) == {0, 1, 2}


@pytest.mark.parametrize(
    ("expression", "cells"),
    [
        ("i % 2 = 1", ["False", "True"]),
        ("i % 2 = 1", ["FALSE", "TRUE"]),
        ("i % 2 = 1", ["0", "1"]),
        ("TIMESTAMP '2024-01-01' + INTERVAL (i % 2) DAY", ["2024-01-01", "2024-01-02"]),
        ("(i % 2 + 0.5)::DECIMAL(4, 2)", ["0.5", "1.5"]),
        ("nullif(i % 2, 0)", ["", "1"]),
    ],
)
def test_model_fitted_on_parquet_converts_csv(tmp_path, write_csv, expression, cells):
    path = write_parquet(tmp_path / "a.parquet", f"{expression} AS flag, i AS row, i % 2 AS kind")
    preparation = Preparation().fit(read_split(path).train.X)
    features = preparation.transform(read_table(write_csv({"flag": cells, "row": [0, 1]})))
    np.testing.assert_array_equal(features, preparation.transform(read_table(path))[:2])
    assert (features[0] != features[1]).any()


def test_integer_labels_above_float64_precision_are_exact(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", f"sin(i) AS x, {2**53} + i % 2 AS kind")
    assert set(read_split(path).train.y) == {2**53, 2**53 + 1}


def test_reject_dictionary_encoding_over_decoded_size_limit(tmp_path):
    options = ", COMPRESSION zstd, STRING_DICTIONARY_PAGE_SIZE_LIMIT 1000000"
    path = write_parquet(tmp_path / "a.parquet", "repeat('x', 10000) AS note, i % 2 AS kind", 60_000, options)
    assert path.stat().st_size < 100_000
    with pytest.raises(UserError, match="limit of 500 MB"):
        read_table(path)


@pytest.mark.parametrize("directory_name", ["key=value", "a[1]*?", "l'été"])
def test_special_characters_in_paths_are_literal(tmp_path, monkeypatch, write_csv, directory_name):
    directory = tmp_path / directory_name
    directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    paths = (
        write_parquet(tmp_path / "a.parquet", "i AS x, 1 AS kind", 2),
        write_csv({"x": [0, 1], "kind": [1, 1]}),
    )
    for path in paths:
        assert read_table(path.rename(directory / path.name)).values.tolist() == [[0, 1], [1, 1]]


def test_read_in_jupyter_without_ipywidgets(tmp_path, write_csv):
    program = """
import sys, types
shell = types.SimpleNamespace(config={"IPKernelApp": {}})
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: shell)
sys.modules["ipywidgets"] = None
from kernelscale.data.files import read_table
print(*(read_table(path).shape[0] for path in sys.argv[1:]))
"""
    paths = write_parquet(tmp_path / "a.parquet", "i AS x, 1 AS kind"), write_csv({"x": [0], "kind": [1]})
    assert subprocess.check_output([sys.executable, "-c", program, *paths], text=True) == "60 1\n"
