"""New rows are converted with the training schema, independently of the other rows of their file."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data.split import read_split
from kernelscale.utils.errors import UserError

X = np.random.default_rng(0).normal(size=120).round(4)
CLASSES = ["a", "b"] * 60


@pytest.mark.parametrize(
    "categories",
    [
        ["01", "02", "06", "2A", "2B"],
        ["10%", "20%", "30%", "low", "high"],
        ["1.0", "1.10", "1.1", "low", "high"],
        ["NA", "1", "2", "EU", "AS"],
        ["1e3", "1000", "1_0", "x", "z"],
    ],
    ids=str,
)
def test_pipeline_predicts_categories_with_numeric_names(write_csv, categories):
    classes = ["a", "b", "c", "d", "e"]
    split = read_split(write_csv({"code": categories * 24, "x": X, "kind": classes * 24}))
    model = make_pipeline(Preparation(), SVC(kernel="linear")).fit(split.train.X, split.train.y)
    path = write_csv({"code": categories[:3], "x": X[:3]}, "new.csv")
    assert pickle.loads(pickle.dumps(model)).predict(read_table(path)).tolist() == classes[:3]
    assert model.predict(read_table(path)[1:]).tolist() == classes[1:3]


@pytest.mark.parametrize("marker", ["NA", "None", "N/A", "null", ""])
def test_category_that_pandas_reads_as_nan_preserves_its_feature(write_csv, marker):
    path = write_csv({"garage": ["attached", "detached", marker] * 40, "x": X, "kind": CLASSES})
    preparation = Preparation().fit(read_split(path).train.X)
    features = preparation.transform(pd.read_csv(path))
    np.testing.assert_array_equal(features, preparation.transform(read_table(path)))
    assert features[2, 1:].sum() == bool(marker)


def test_empty_cell_is_distinct_from_marker_if_training_has_both(write_csv):
    path = write_csv({"garage": ["attached", "None", ""] * 40, "x": X, "kind": CLASSES})
    preparation = Preparation().fit(read_split(path).train.X)
    new_rows = read_table(write_csv({"garage": ["None", ""], "x": X[:2]}, "new.csv"))
    assert preparation.transform(new_rows)[:, 1:].sum(axis=1).tolist() == [1, 0]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_features_are_invariant_to_row_subset(write_csv, delimiter, header):
    rng = np.random.default_rng(0)
    decimal_mark = "," if delimiter == ";" else "."
    columns = {
        "code": rng.choice(["01", "1", "2A", "NA", "1.0", "3B", "4C", "X"], 120),
        "amount": [
            cell.replace(".", decimal_mark) for cell in rng.choice(["1.234", "2.5", "7", "", "?"], 120)
        ],
        "count": rng.integers(4, size=120),
        "town": rng.choice(["Paris", "New York", "75", ""], 120),
    }
    train_path = write_csv(columns | {"kind": CLASSES}, delimiter=delimiter, header=header)
    preparation = Preparation().fit(read_split(train_path, label=-1).train.X)
    expected = preparation.transform(read_table(write_csv(columns, "all.csv", delimiter, header)))
    for row_count in [1, 2, 3, 10] * 15:
        indices = rng.choice(120, row_count)
        subset = {name: np.array(cells)[indices] for name, cells in columns.items()}
        table = read_table(write_csv(subset, "subset.csv", delimiter, header))
        np.testing.assert_array_equal(preparation.transform(table), expected[indices])


def test_single_column_may_contain_spaces(write_csv):
    split = read_split(write_csv({"town": ["New York", "Paris"] * 60, "kind": CLASSES}))
    model = make_pipeline(Preparation(), SVC()).fit(split.train.X, split.train.y)
    table = read_table(write_csv({"town": ["New York", "Paris", "New York"]}, "new.csv"))
    assert model.predict(table).tolist() == ["a", "b", "a"]


def test_text_cell_among_numeric_codes_is_a_category(write_csv):
    codes = [*(f"{number:02}" for number in range(1, 13)), *(f"2{letter}" for letter in "ABCDEFGH")]
    split = read_split(write_csv({"code": codes * 6, "kind": CLASSES}))
    table = read_table(write_csv({"code": codes[:13]}, "new.csv"))
    features = Preparation().fit(split.train.X).transform(table)
    np.testing.assert_array_equal(features @ features.T, np.eye(13))


@pytest.mark.parametrize(
    ("training_cell", "training_delimiter", "cell", "delimiter", "expected"),
    [
        ("2.000,5", ";", "1.234", ";", 1234),
        ("2000.5", ";", "1.234", ";", 1.234),
        ("2000,5", "\t", "1,234", "\t", 1.234),
        ("2000.5", ",", "1,234", ";", 1.234),
        ("2000,5", ";", "1.234", ",", 1.234),
    ],
)
def test_ambiguous_numeral_uses_training_mark_or_delimiter(
    write_csv, training_cell, training_delimiter, cell, delimiter, expected
):
    train_path = write_csv({"x": [training_cell, "0"] * 60, "kind": CLASSES}, delimiter=training_delimiter)
    preparation = Preparation().fit(read_split(train_path).train.X)
    table = read_table(write_csv({"x": [cell], "kind": ["a"]}, "new.csv", delimiter))
    assert preparation.transform(table)[0, 0] == pytest.approx((expected - 1000.25) / 1000.25, abs=0.02)


def test_reject_numeral_with_ambiguous_decimal_mark(write_csv):
    preparation = Preparation().fit(read_split(write_csv({"x": X, "kind": CLASSES})).train.X)
    with pytest.raises(UserError, match=r"could be 1\.234 or 1234"):
        preparation.transform(read_table(write_csv({"x": ["1.234"], "kind": ["a"]}, "new.csv", ";")))


def test_identifier_column_is_optional_in_new_rows(write_csv):
    split = read_split(write_csv({"id": range(120), "x": X, "kind": CLASSES}))
    preparation = Preparation().fit(split.train.X)
    x = split.train.X.values[:, 1]
    for columns in {"x": [0.5]}, {"id": ["new"], "x": [0.5]}:
        features = preparation.transform(read_table(write_csv(columns, "new.csv")))
        np.testing.assert_allclose(features, [[(0.5 - x.mean()) / x.std()]], rtol=1e-6)


@pytest.mark.parametrize(
    ("column_name", "suffix"), [("weight", " kg"), ("weight", "kg"), ("Weight (kg)", "")]
)
def test_unit_is_removed_if_it_matches_training_column(write_csv, column_name, suffix):
    split = read_split(write_csv({column_name: [f"{x}{suffix}" for x in X], "kind": CLASSES}))
    preparation = Preparation().fit(split.labelled.X)
    features = preparation.transform(
        read_table(write_csv({column_name: ["0.5 kg", "0.5"], "kind": "ab"}, "new.csv"))
    )
    np.testing.assert_allclose(features, (0.5 - X.mean()) / X.std(), rtol=1e-6)
    with pytest.raises(UserError, match="but '1 lb' here"):
        preparation.transform(read_table(write_csv({column_name: ["1 lb"], "kind": "a"}, "new.csv")))


@pytest.mark.parametrize("column_name", ["Net Weight", "net.weight"])
def test_column_name_matches_with_other_word_separators(write_csv, column_name):
    preparation = Preparation().fit(read_split(write_csv({"net_weight": X, "kind": CLASSES})).labelled.X)
    features = preparation.transform(read_table(write_csv({"other": [7], column_name: [0.5]}, "new.csv")))
    np.testing.assert_allclose(features, (0.5 - X.mean()) / X.std(), rtol=1e-6)


@pytest.mark.parametrize(
    "cells", [[f"{x} kg" for x in X], [f"2024-01-{day % 28 + 1:02}" for day in range(120)]]
)
def test_first_row_with_a_unit_or_a_date_is_not_a_header(write_csv, cells):
    columns = {"x": cells, "town": ["Paris", "Rome", "Oslo"] * 40}
    preparation = Preparation().fit(read_split(write_csv(columns | {"kind": CLASSES})).labelled.X)
    path = write_csv({name: cells[:3] for name, cells in columns.items()}, "new.csv", header=False)
    assert len(preparation.transform(read_table(path))) == 3
