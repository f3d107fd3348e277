from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data.split import read_split
from kernelscale.data.steps import describe_steps
from kernelscale.utils.errors import UserError

ROW_COUNT = 100
X = np.random.default_rng(0).normal(size=ROW_COUNT).round(4)
CLASSES = ["a"] * 70 + ["b"] * 28 + ["rare"] * 2


def test_preparation_fits_training_rows_only(write_csv):
    columns = {
        "row": range(ROW_COUNT),
        "name": [f"person {i}" for i in range(ROW_COUNT)],
        "constant": [7] * ROW_COUNT,
        "x": ["" if i % 10 == 0 else x for i, x in enumerate(X)],
        "kind": CLASSES,
    }
    test_columns = {"row": [1, 2], "name": ["p", "q"], "constant": [8, 9], "x": ["", 9], "kind": ["a", "b"]}
    split = read_split(write_csv(columns), test=write_csv(test_columns, "test.csv"))
    preparation = Preparation().fit(split.train.X)
    assert preparation.identifier_indices_ == [0, 1]
    x = split.train.X.values[:, 3]
    imputed = np.array([np.nanquantile(x, 0.5, method="lower"), 9])
    expected = np.c_[(imputed - np.nanmean(x)) / np.nanstd(x), [1, 0]]
    np.testing.assert_allclose(preparation.transform(split.test.X), expected, rtol=1e-6)


@pytest.mark.parametrize("magnitude", [1e-200, 1, 1e200])
def test_scaling_is_robust_to_outlier(write_csv, magnitude):
    table = read_table(write_csv({"x": np.r_[X[1:], 1e9] * magnitude, "kind": CLASSES})).select_columns([0])
    assert Preparation().fit_transform(table)[:-1].std() > 0.1


def test_common_scaling_preserves_ratios(write_csv):
    split = read_split(
        write_csv({"x": X, "tenth": X / 10, "flag": np.arange(ROW_COUNT) % 2, "kind": CLASSES})
    )
    features = Preparation("common").fit_transform(split.train.X)
    np.testing.assert_allclose(features[:, :2].std(axis=0), [1, 0.1], rtol=1e-5)
    assert set(features[:, 2]) == {0, 1}


def test_transform_of_million_columns_is_sparse(tmp_path):
    rows = "".join(f"{i % 2} {i % 2 + 1}:1 {1000 * i + 1000}:0.5\n" for i in range(1000))
    (tmp_path / "million_columns").write_text(rows)
    split = read_split(tmp_path / "million_columns")
    features = Preparation().fit_transform(split.train.X)
    assert split.train.X.shape[1] > 1_000_000
    assert sparse.issparse(features)
    assert features.nnz == 2 * len(split.train)


def sample_integers(low, high):
    return low + np.random.default_rng(1).choice(high - low, ROW_COUNT, replace=False)


IDENTIFIERS = {
    "nine digits, ascending": np.sort(sample_integers(10**8, 10**9)),
    "nine digits, unordered": sample_integers(10**8, 10**9),
    "variable width, descending": np.sort(sample_integers(1, 10**9))[::-1],
    "zero-padded": [f"{number:06}" for number in sample_integers(1, 10**5)],
    "exported as floats": sample_integers(10**8, 10**9).astype(float),
    "grouped digits": [f'"{number:,}"' for number in sample_integers(10**8, 10**9)],
    "beyond float64 precision": [10**18 + int(number) for number in sample_integers(0, 200)],
    "with a duplicate and a missing value": [*sample_integers(10**8, 10**9)[3:], 10**8, 10**8, ""],
}


@pytest.mark.parametrize("case", IDENTIFIERS)
def test_numeric_identifier_is_dropped(write_csv, case):
    split = read_split(write_csv({"client": IDENTIFIERS[case], "x": X, "kind": CLASSES}))
    preparation = Preparation().fit(split.train.X)
    assert preparation.identifier_indices_ == [0]
    assert preparation.transform(split.test.X).shape[1] == 1


@pytest.mark.parametrize("bounds", [(20_000, 90_000), (10**6, 10**7), (10**6, 10**10)])
def test_distinct_integer_measurement_is_retained(write_csv, bounds):
    split = read_split(write_csv({"income": sample_integers(*bounds), "x": X, "kind": CLASSES}))
    assert Preparation().fit(split.train.X).numeric_indices_.tolist() == [0, 1]


@pytest.mark.parametrize("step", [1, -1])
def test_sorted_integer_measurement_is_retained(write_csv, step):
    income = np.sort(sample_integers(20_000, 900_000))[::step]
    split = read_split(write_csv({"income": income, "x": X, "kind": CLASSES}))
    assert Preparation().fit(split.train.X).numeric_indices_.tolist() == [0, 1]


def test_steps_and_feature_columns_identify_source_columns(write_csv):
    columns = {
        "row": range(ROW_COUNT),
        "constant": [7] * ROW_COUNT,
        "x": ["", *X[2:], 1e9],
        "flag": np.arange(ROW_COUNT) % 2,
        "town": ["ROME", *["Paris", "Rome"] * 49, "Oslo"],
        "zip": [*np.resize(range(98000, 98020), ROW_COUNT - 1), "98033-6314"],
        "typo": [*X[1:], "2O"],
    }
    split = read_split(write_csv(columns | {"kind": CLASSES}), drop=["typo"])
    preparation = Preparation().fit(split.labelled.X)
    assert asdict(describe_steps(preparation)) == {
        **{
            "dropped_columns": ["typo"],
            "identifiers": ["row"],
            "constant_columns": ["constant"],
            "binary": ["flag"],
        },
        **{
            step: ["x"]
            for step in ("scaled_columns", "centred_columns", "clipped_columns", "imputed_columns")
        },
        **{"one_hot": {"town": 3, "zip": 21}, "tfidf": {}, "truncated_columns": []},
        **{"codes": ["zip"], "merged_level_columns": ["town"], "dates": []},
    }
    assert preparation.feature_columns_.tolist() == [2, 3, 2, *[4] * 3, *[5] * 21]
    assert preparation.transform(split.test.X).shape[1] == 27


@pytest.mark.parametrize("word_count", [3, 60])
def test_sentences_are_encoded_as_tfidf_features(write_csv, word_count):
    words = np.random.default_rng(0).choice([f"mot{index}" for index in range(400)], (ROW_COUNT, word_count))
    sentences = [" ".join(row) for row in words]
    preparation = Preparation().fit(read_split(write_csv({"text": sentences, "kind": CLASSES})).labelled.X)
    new_sentences = [sentences[0].upper(), "", "unknown words"]
    features = preparation.transform(pd.DataFrame({"text": new_sentences}))
    expected = TfidfVectorizer(min_df=2).fit(sentences).transform(new_sentences)
    np.testing.assert_allclose(sparse.csr_array(features).toarray(), expected.toarray(), rtol=1e-6)


def test_sparse_input_drops_identifiers_and_clips_outliers(tmp_path):
    rows = zip(IDENTIFIERS["nine digits, ascending"], [*X[1:], 1e9], strict=True)
    lines = (f"{index // 50} 1:{client} 2:{x}\n" for index, (client, x) in enumerate(rows))
    (tmp_path / "train").write_text("".join(lines))
    preparation = Preparation()
    features = preparation.fit_transform(read_table(tmp_path / "train"))
    assert preparation.identifier_indices_ == [1]
    assert features[:-1].std() > 0.1


def test_fit_rejects_typo_in_numeric_column(write_csv):
    table = read_table(write_csv({"x": [*X[1:], "2O"], "kind": CLASSES}))
    with pytest.raises(UserError, match="data row 100 has '2O'"):
        Preparation().fit(table)
