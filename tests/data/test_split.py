import tracemalloc

import duckdb
import numpy as np
import pytest

from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data.split import read_split
from kernelscale.utils.errors import UserError

ROW_COUNT = 100
X = np.random.default_rng(0).normal(size=ROW_COUNT).round(4)
CLASSES = ["a"] * 70 + ["b"] * 28 + ["rare"] * 2


def test_split_is_a_stratified_partition(write_csv):
    split = read_split(write_csv({"x": X, "kind": CLASSES}))
    subsets = split.train, split.validation, split.test
    assert sorted(np.concatenate([subset.X.values[:, 0] for subset in subsets])) == sorted(X)
    for subset in (*subsets, split.train[:30]):
        assert np.mean(subset.y == "a") == pytest.approx(0.7, abs=0.08)
    assert set(split.train[:3].y) == {"a", "b", "rare"}


def test_unlabelled_rows_are_counted(write_csv):
    split = read_split(write_csv({"x": X, "kind": ["", "", *CLASSES[2:]]}))
    assert split.unlabelled_row_count == 2
    assert len(split.train) + len(split.validation) + len(split.test) == ROW_COUNT - 2


@pytest.mark.parametrize("label", ["kind", "KIND", "1", 1, "-2"])
def test_select_label_by_name_or_index(write_csv, label):
    assert read_split(write_csv({"kind": CLASSES, "x": X}), label=label).label == "kind"


@pytest.mark.parametrize(
    ("columns", "label", "message"),
    [
        ({"x": X, "kind": CLASSES}, "knid", "no label column 'knid'.*'x', 'kind'"),
        ({"x": X, "kind": CLASSES}, "0", "positions run from 1 to 2"),
        ({"x": X, "kind": ["a"] * ROW_COUNT}, None, "'kind' has a single class"),
        (
            {"Letter": CLASSES, "1": np.arange(ROW_COUNT) % 5, "2": np.arange(ROW_COUNT) % 4},
            None,
            "--label Letter",
        ),
        (
            {"Letter": CLASSES, "1": np.arange(ROW_COUNT) % 5, "2": np.arange(ROW_COUNT) % 4},
            "1",
            "could mean two columns",
        ),
        ({"x": X, "class": np.arange(ROW_COUNT) % 2, "town": CLASSES}, None, "--label class"),
    ],
)
def test_reject_invalid_or_ambiguous_label(write_csv, columns, label, message):
    with pytest.raises(UserError, match=message):
        read_split(write_csv(columns), label=label)


def test_test_columns_are_matched_by_name_with_new_categories_and_classes(write_csv):
    train_path = write_csv({"x": X, "town": ["Paris", "Rome"] * 50, "kind": CLASSES})
    test_path = write_csv(
        {"kind": ["a", "new"], "town": ["Rome", "Oslo"], "extra": [0, 0], "x": [1.5, 2.5]}, "test.csv"
    )
    split = read_split(train_path, test=test_path)
    preparation = Preparation().fit(split.train.X)
    x = split.train.X.values[:, 0]
    expected = [[(1.5 - x.mean()) / x.std(), 0, 1], [(2.5 - x.mean()) / x.std(), 0, 0]]
    if np.mean(split.train.X.values[:, 1]) > 0.5:  # Categories are sorted by descending frequency.
        expected[0][1:] = 1, 0
    np.testing.assert_allclose(preparation.transform(split.test.X), expected, rtol=1e-6)
    np.testing.assert_allclose(preparation.transform(read_table(test_path)), expected, rtol=1e-6)
    assert split.test.y.tolist() == ["a", "new"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"z": [1, 2], "kind": ["a", "b"]}, "column 'x', which is missing"),
        ({"x": [1, "tall", 2, 3], "kind": ["a", "b", "a", "b"]}, "'tall'"),
        ({"x": [1, 2], "kind": ["a.", "b."]}, "'a.' here, 'a' there"),
    ],
)
def test_reject_incompatible_test_file(write_csv, columns, message):
    with pytest.raises(UserError, match=f"test.csv: .*{message}"):
        read_split(write_csv({"x": X, "kind": CLASSES}), test=write_csv(columns, "test.csv"))


def test_libsvm_files_with_different_indices_are_aligned(tmp_path):
    lines = [f"{(-1) ** i:+} qid:{i} 0:{i % 2} 1:{i % 3 % 2} 3:{i % 5 % 2} # note\n" for i in range(40)]
    (tmp_path / "train").write_text("# comment\n" + "".join(lines))
    (tmp_path / "fewer_columns").write_text("1 1:1\n-1\n")
    (tmp_path / "more_columns").write_text("1.0 1:1 9:1\n-1.0 3:1\n")
    for file_name, expected in (
        ("fewer_columns", [[0, 1, 0], [0, 0, 0]]),
        ("more_columns", [[0, 1, 0], [0, 0, 1]]),
    ):
        split = read_split(tmp_path / "train", test=tmp_path / file_name)
        np.testing.assert_array_equal(Preparation().fit(split.train.X).transform(split.test.X), expected)
        assert split.test.y.tolist() == [1, -1]


@pytest.mark.parametrize(
    "classes",
    [
        ["1.1", "1.10", "1.2"],
        ["1.1", "1.10"],
        ["007", "010"],
        ["+1", "1"],
        ["1.234", "1,234"],
        ["90071992547409920000", "90071992547409920001"],
    ],
    ids=str,
)
def test_numeric_label_strings_are_not_normalized(write_csv, classes):
    labels = np.resize(classes, ROW_COUNT)
    split = read_split(write_csv({"x": X, "kind": [f'"{label}"' for label in labels]}))
    expected = dict(zip(X, labels, strict=True))
    assert split.train.y.tolist() == [expected[x] for x in split.train.X.values[:, 0]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["yes", "no", "NA", "#N/A"], {"yes", "no"}),
        (["TRUE", "FALSE", "NA", "?"], {True, False}),
        (["EU", "APAC", "NA", "NULL"], {"EU", "APAC", "NA"}),
        (["EU", "Other", "NA", "NULL"], {"EU", "Other", "NA"}),
        (["!", ".", "?", "NA"], {"!", ".", "?"}),
        (["yes", "no", "N/A", "", "#N/A"], {"yes", "no", "N/A"}),
        (["NAT", "NONE"], {"NAT", "NONE"}),
        (["1", "2", "Nat", "3"], {"1", "2", "Nat", "3"}),
        (["None", "mild", "-", "NaN"], {"None", "mild", "-"}),
        (["seen", "NULL"], {"seen", "NULL"}),
        ([f"{label:.18e}" for label in (-1, 0, 2, 12)], {-1, 0, 2, 12}),
        (["1.00", "2.00"], {1, 2}),
    ],
)
def test_missing_marker_labels_are_dropped_and_integers_are_parsed(write_csv, labels, expected):
    path = write_csv({"x": X, "kind": np.resize(labels, ROW_COUNT)})
    split = read_split(path, test=path)
    assert set(split.labelled.y.tolist()) == set(split.test.y.tolist()) == expected
    assert len(split.labelled) == len(split.test) == ROW_COUNT * len(expected) // len(labels)


def test_npz_integer_labels_above_float64_precision_are_exact(tmp_path):
    np.savez(tmp_path / "data.npz", X=X[:, None], y=2**53 + np.arange(ROW_COUNT) % 2)
    assert set(read_split(tmp_path / "data.npz").train.y) == {2**53, 2**53 + 1}


@pytest.mark.parametrize(
    ("classes", "test_labels", "expected"),
    [
        (["0", "1"], ["1.0", "0.0", "NA"], [1, 0]),
        (["1.1", "1.10"], ["1.10", "1.100"], ["1.10", "1.100"]),
        (["1.1", "2"], ["1.1", "1.10"], ["1.1", "1.10"]),
        (["01", "2A"], ["01", "01"], ["01", "01"]),
        (["True", "False"], ["TRUE", "FALSE"], [True, False]),
    ],
)
def test_test_labels_match_classes_when_unambiguous(write_csv, classes, test_labels, expected):
    train_path = write_csv({"x": X, "kind": classes * 50})
    test_path = write_csv({"x": X[: len(test_labels)], "kind": test_labels}, "test.csv")
    assert read_split(train_path, test=test_path).test.y.tolist() == expected


def test_peak_memory_is_bounded_with_long_label(write_csv):
    path = write_csv({"x": np.resize(X, 5000), "kind": ["z" * 10_000, *np.resize(["a", "b"], 4999)]})
    tracemalloc.start()
    try:
        split = read_split(path)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "z" * 10_000 in set(split.train.y)
    assert peak_bytes < 100 * path.stat().st_size


def test_missing_marker_is_valid_label_in_typed_formats(write_csv, tmp_path):
    labels = ["Asia", "Europe", "NA", "Asia"] * (ROW_COUNT // 4)
    duckdb.read_csv(write_csv({"x": X, "kind": labels})).write_parquet(str(tmp_path / "data.parquet"))
    np.savez(tmp_path / "data.npz", X=X[:, None], y=labels)
    header = "@relation r\n@attribute x numeric\n@attribute kind {Asia,Europe,NA}\n@data\n"
    (tmp_path / "data.arff").write_text(header + "".join(map("{},{}\n".format, X, labels, strict=True)))
    for file_name in "data.parquet", "data.npz", "data.arff":
        assert sorted(read_split(tmp_path / file_name).labelled.y) == sorted(labels)
