import numpy as np
import pytest

from kernelscale.data.split import read_split
from kernelscale.utils.errors import UserError

rng = np.random.default_rng(0)
X = rng.normal(size=1000).round(4)
LABEL_CASES = {
    "prices": (X * 3, "regression", float),
    "Poisson counts": (rng.poisson(9, 1000), "regression", float),
    "ages": (rng.integers(18, 70, 1000), "regression", float),
    "numbered classes": (rng.integers(1, 27, 1000), "classification", np.int64),
    "zero-padded codes": ([f"{code:02}" for code in rng.poisson(9, 1000)], "classification", object),
    "signs": (rng.choice(["+1", "-1"], 1000), "classification", np.int64),
    "integers exported as floats": (rng.choice([0.0, 1.0], 1000), "classification", np.int64),
    "booleans": (rng.choice(["TRUE", "FALSE"], 1000), "classification", bool),
}


@pytest.mark.parametrize("case", LABEL_CASES)
def test_label_determines_task_and_dtype(write_csv, case):
    labels, task, dtype = LABEL_CASES[case]
    split = read_split(write_csv({"x": X, "outcome": labels}))
    assert (split.task, split.labelled.y.dtype) == (task, dtype)
    expected = np.array(labels) == "TRUE" if dtype is bool else np.array(labels).astype(dtype)
    np.testing.assert_array_equal(split.labelled.y, expected[split.labelled.X.source_row_indices])


def test_task_can_be_overridden(write_csv):
    path = write_csv({"x": X, "age": LABEL_CASES["ages"][0]})
    assert read_split(path, task="classification").train.y.dtype == np.int64
    path = write_csv({"x": X, "stars": rng.integers(5, size=1000)})
    assert read_split(path, task="regression").train.y.dtype == float


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a", "b"] * 500, {"task": "regression"}, "holds text"),
        (X, {"task": "classification"}, "too many classes"),
        ([*X[1:], "2O"], {}, "data row 1,000 has '2O'"),
        (X, {"task": "ranking"}, "classification or regression"),
        (X, {"drop": ["price"]}, "is the label"),
        (X, {"drop": ["z"]}, "no column 'z'"),
    ],
)
def test_reject_invalid_task_or_dropped_column(write_csv, labels, options, message):
    with pytest.raises(UserError, match=message):
        read_split(write_csv({"x": X, "price": labels}), **options)


def test_labelled_rows_exclude_the_test_file(write_csv):
    test_path = write_csv({"x": [1, 2], "price": [0.5, 99]}, "test.csv")
    split = read_split(write_csv({"x": X, "price": X * 2}), test=test_path)
    assert sorted(split.labelled.y) == sorted(X * 2)
    assert split.test.y.tolist() == [0.5, 99]


def test_trailing_total_row_is_excluded_from_targets(write_csv):
    split = read_split(write_csv({"x": [*X, ""], "price": [*(X + 5), (X + 5).sum().round(2)]}))
    assert (split.unlabelled_row_count, split.labelled.y.max()) == (1, X.max() + 5)


def test_column_named_target_is_the_default_label(write_csv):
    assert read_split(write_csv({"target": X, "x": X * 2, "town": ["a", "b"] * 500})).label == "target"
