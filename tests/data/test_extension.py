import numpy as np
import pytest
from scipy import sparse

from kernelscale.data.extension import extend_preparation, transfer_feature_scales
from kernelscale.data.files import read_table
from kernelscale.data.preparation import MAX_CATEGORIES, Preparation
from kernelscale.data.table import Table
from kernelscale.utils.arrays import to_dense

TRAIN_ROW_COUNT = 40
NUMBERS = np.random.default_rng(0).normal(size=50).round(3).tolist()
# (cells, added_feature_count). The last 10 cells are held out, and add that number of features.
COLUMN_CASES = {
    "new category": (["Lyon", "Paris"] * 20 + ["Nice"] * 10, 1),
    "constant text": (["Lyon"] * 40 + ["Nice"] * 10, 2),
    "constant number": ([5] * 40 + [900] * 10, 1),
    "empty column": ([""] * 40 + [3, 4] * 5, 2),
    "indicator only": (["", 5] * 20 + [7] * 10, 1),
    "missing number": (NUMBERS[10:] + [""] * 10, 1),
    "larger numbers": (NUMBERS[10:] + [9.5] * 10, 0),
    "identifier with held-out duplicates": ([f"k{index % 21}" for index in range(50)], 0),
}


@pytest.mark.parametrize("scaling", ["each", "common"])
@pytest.mark.parametrize("case", COLUMN_CASES)
def test_extension_adds_features_and_preserves_distances(write_csv, case, scaling):
    cells, added_feature_count = COLUMN_CASES[case]
    table = read_table(write_csv({"cell": cells, "x": NUMBERS, "shape": ["round", "square"] * 25}))
    preparation = Preparation(scaling).fit(table[:TRAIN_ROW_COUNT])
    original_features = preparation.transform(table)
    extended = extend_preparation(preparation, table)
    features = extended.transform(table)
    assert features.shape[1] == original_features.shape[1] + added_feature_count
    np.testing.assert_array_equal(preparation.transform(table), original_features)

    scales = np.arange(1.0, original_features.shape[1] + 1)
    expected = (original_features * scales)[:TRAIN_ROW_COUNT]
    actual = (features * transfer_feature_scales(scales, preparation, extended))[:TRAIN_ROW_COUNT]
    distances, expected_distances = (np.linalg.norm(X[:, None] - X, axis=2) for X in (actual, expected))
    np.testing.assert_allclose(distances, expected_distances, atol=1e-5)


@pytest.mark.parametrize("column_count", [3, 1000])
def test_extension_adds_sparse_column(column_count):
    X = sparse.random(50, column_count, 0.1, "lil", rng=0)
    X[:, 0] = np.arange(50)[:, None] >= TRAIN_ROW_COUNT
    table = Table.from_matrix(sparse.csr_matrix(X))
    preparation = Preparation().fit(table[:TRAIN_ROW_COUNT])
    extended = extend_preparation(preparation, table)
    features = to_dense(extended.transform(table))
    is_known = np.isin(extended.feature_columns_, preparation.feature_columns_)
    np.testing.assert_array_equal(features[:, is_known], to_dense(preparation.transform(table)))
    np.testing.assert_array_equal(features[:, extended.feature_columns_ == 0], X[:, 0].toarray())
    assert extended.required_indices_ == np.unique(X.nonzero()[1]).tolist()


def test_extension_adds_vocabulary_terms(write_csv):
    notes = [f"order {index} was sent by {'post' if index < 40 else 'courier'} today" for index in range(50)]
    table = read_table(write_csv({"note": notes, "x": NUMBERS}))
    preparation = Preparation().fit(table[:TRAIN_ROW_COUNT])
    terms = extend_preparation(preparation, table).vocabularies_[0].terms
    assert set(terms) == {*preparation.vocabularies_[0].terms, "courier"}


def test_extension_enforces_max_categories(write_csv):
    towns = [f"town {index}" for index in range(MAX_CATEGORIES - 1)] * 3 + ["rare", "frequent", "frequent"]
    table = read_table(write_csv({"town": towns, "x": np.resize(NUMBERS, len(towns))}))
    extended = extend_preparation(Preparation().fit(table[:-3]), table)
    assert extended.transform(table[-3:])[:, 1:].sum(axis=1).tolist() == [0, 1, 1]
    assert extended.truncated_indices_ == [0]
