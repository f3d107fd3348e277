"""Convert a table to a feature matrix, with statistics fitted on the training rows only."""

from dataclasses import replace
from typing import Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.sparsefuncs import mean_variance_axis

from kernelscale.data.column_statistics import ColumnStatistics, compute_column_statistics
from kernelscale.data.conversion import apply_schema, convert_raw_table
from kernelscale.data.dates import is_serial_date_column
from kernelscale.data.frames import TableLike, convert_to_raw_table
from kernelscale.data.identifiers import is_identifier
from kernelscale.data.inference import infer_table
from kernelscale.data.sentences import Vocabulary, compute_mean_word_count
from kernelscale.data.table import Matrix, Table
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError

Scaling = Literal["each", "common"]
MAX_CATEGORIES = 100
MAX_DENSE_CELLS = 150_000_000
# Sparse input is densified if it has at most this many features, or more than this density.
MAX_FEATURES_TO_DENSIFY, MIN_DENSITY_TO_DENSIFY = 300, 0.2
# The mean word count from which a text column holds sentences rather than names or addresses, and the lower
# one that applies if no other column is usable.
MIN_SENTENCE_WORDS, MIN_SENTENCE_WORDS_AS_SOLE_FEATURE = 6, 1.5
# The bound on a scaled feature, in standard deviations. It prevents overflow in float32.
MAX_SCALED_VALUE = 1e6


class NoFeatureError(UserError):
    """Every column is dropped, constant or an identifier."""


class Preparation(TransformerMixin, BaseEstimator):
    """Transform a `Table`, a pandas or polars data frame, or an array into float32 features.

    Constant and identifier columns are dropped. A text column is one-hot encoded over its most frequent
    categories, or becomes TF-IDF features if it holds sentences. A missing number is imputed with the median
    and sets an indicator feature. Extreme outliers are clipped, and dates are clipped to the training range.
    High-dimensional sparse data is not densified. New rows are converted with the training schema.
    `steps.describe_steps` names the columns of each step.

    Parameters
    ----------
    scaling : "each" or "common"
        Divide each numeric column by its own standard deviation, or all by the largest, which suits
        columns that share a unit, such as pixels. Binary columns are not scaled.

    Attributes
    ----------
    schema_ : Schema
        The names and types of the training columns.
    numeric_indices_, identifier_indices_, missing_value_indices_ : sequences of int
        Indices of the numeric columns that are used, of the identifiers, and of the numeric columns with
        missing values.
    categories_ : dict
        For each text column that is used, the codes of its most frequent levels.
    vocabularies_ : dict
        For each column of sentences, its `Vocabulary`.
    constant_indices_, clipped_indices_, truncated_indices_ : list of int
        Indices of the columns with one value, with a clipped outlier, and with too many categories.
    required_indices_ : list of int
        Indices of the columns from which some feature derives.
    feature_columns_ : ndarray of shape (n_features,)
        The index of the column from which each feature derives. `schema_.get_column_name` gives its name.
    lower_bound_, upper_bound_, mean_, std_, is_binary_ : ndarray of shape (len(numeric_indices_),)
        Statistics of the numeric columns. `median_` holds the values that replace missing ones.
    dense_ : bool
        Whether `transform` returns a dense array.
    """

    def __init__(self, scaling: Scaling = "each") -> None:
        self.scaling = scaling

    def fit(self, X: TableLike, y: object = None) -> Self:
        if sparse.issparse(X):
            X = Table.from_matrix(sparse.csr_matrix(check_array(X, accept_sparse="csr", dtype=float)))
        elif not isinstance(X, Table):
            X = infer_table(convert_to_raw_table(X))
        X.check_column_types()
        self.schema_ = replace(X.schema, levels=X.levels, date_orders=dict(X.schema.date_orders))
        self.categories_: dict[int, np.ndarray] = {}
        self.identifier_indices_: list[int] = []
        self.missing_value_indices_: list[int] = []
        self.vocabularies_: dict[int, Vocabulary] = {}
        self.constant_indices_: list[int] = []
        self.clipped_indices_: list[int] = []
        self.truncated_indices_: list[int] = []
        if X.is_sparse:
            self._fit_sparse(X)
        else:
            self._fit_dense(X)
        feature_count = len(self.feature_columns_)
        if feature_count == 0:
            raise NoFeatureError("no column can be used as a feature: each is constant or an identifier")
        cell_count = X.shape[0] * feature_count
        is_low_density = (
            X.values.size <= MIN_DENSITY_TO_DENSIFY * cell_count if X.is_sparse else bool(self.vocabularies_)
        )
        self.dense_ = cell_count <= MAX_DENSE_CELLS and (
            feature_count <= MAX_FEATURES_TO_DENSIFY or not is_low_density
        )
        return self

    @property
    def feature_columns_(self) -> np.ndarray:
        feature_counts = {index: len(codes) for index, codes in self.categories_.items()}
        feature_counts |= {index: len(vocabulary.terms) for index, vocabulary in self.vocabularies_.items()}
        text_columns = np.repeat(list(feature_counts), np.array(list(feature_counts.values()), int))
        return np.concatenate([self.numeric_indices_, self.missing_value_indices_, text_columns]).astype(int)

    @property
    def required_indices_(self) -> list[int]:
        return np.unique(self.feature_columns_).tolist()

    def transform(self, X: TableLike) -> Matrix:
        """Return shape (n_rows, n_features): numeric columns, missing indicators, one-hot, then TF-IDF."""
        table = self.convert_input(X)
        values = table.values
        std = np.full_like(self.std_, self.std_.max(initial=0)) if self.scaling == "common" else self.std_
        scale = 1 / np.where(self.is_binary_, 1, std)
        numeric_features = values[:, self.numeric_indices_]
        if table.is_sparse:
            numeric_features = sparse.csr_matrix(numeric_features)
            indices = numeric_features.indices
            numeric_features.data = numeric_features.data.clip(
                self.lower_bound_[indices], self.upper_bound_[indices]
            )
            if not self.dense_:
                numeric_features.data = (numeric_features.data * scale[indices]).clip(
                    -MAX_SCALED_VALUE, MAX_SCALED_VALUE
                )
                return _convert_to_float32_csr(numeric_features)
            numeric_features = numeric_features.toarray()
        else:
            np.copyto(numeric_features, self.median_, where=np.isnan(numeric_features))
            numeric_features.clip(self.lower_bound_, self.upper_bound_, out=numeric_features)
        # Centring in float64 preserves the precision of columns with a large offset.
        numeric_features -= np.where(self.is_binary_, 0, self.mean_)
        numeric_features *= scale
        numeric_features.clip(-MAX_SCALED_VALUE, MAX_SCALED_VALUE, out=numeric_features)
        indicators = [np.isnan(values[:, self.missing_value_indices_])] if self.missing_value_indices_ else []
        one_hot = (values[:, [index]] == codes for index, codes in self.categories_.items())
        tfidf = [
            vocabulary.compute_features(table.get_column(index))
            for index, vocabulary in self.vocabularies_.items()
        ]
        if self.dense_:
            blocks = [numeric_features, *indicators, *one_hot, *(block.toarray() for block in tfidf)]
            return np.ascontiguousarray(np.hstack(blocks, dtype=np.float32))
        blocks = [
            *map(sparse.csr_matrix, [numeric_features, *indicators]),
            *map(sparse.csr_matrix, one_hot),
            *tfidf,
        ]
        return _convert_to_float32_csr(sparse.hstack(blocks, format="csr"))

    def convert_input(self, X: TableLike) -> Table:
        """The rows of `X` in the training schema. Columns from which no feature derives are unspecified."""
        if self.schema_.is_sparse:
            return apply_schema(X if isinstance(X, Table) else self._convert_to_libsvm_table(X), self.schema_)
        if isinstance(X, Table):
            return apply_schema(X, self.schema_, self.required_indices_)
        return convert_raw_table(convert_to_raw_table(X), self.schema_, self.required_indices_)

    def _convert_to_libsvm_table(self, X: TableLike) -> Table:
        matrix = sparse.csr_matrix(check_array(X, accept_sparse="csr", dtype=float, ensure_min_samples=0))
        # Other readers leave out column 0 of a file that is indexed from 1.
        expected_column_count = self.schema_.column_count - (0 not in self.numeric_indices_)
        if matrix.shape[1] == expected_column_count < self.schema_.column_count:
            matrix = sparse.hstack([sparse.csr_matrix((matrix.shape[0], 1)), matrix], format="csr")
        if matrix.shape[1] != self.schema_.column_count:
            raise UserError(
                f"there are {matrix.shape[1]} columns, and {expected_column_count} in the training rows"
            )
        return Table.from_matrix(matrix)

    def _fit_dense(self, X: Table) -> None:
        numeric_indices, statistics = [], []
        word_counts: dict[int, float] = {}
        for index in sorted(set(range(X.shape[1])) - set(X.schema.dropped_indices)):
            check_deadline()
            column = X.get_column(index)
            distinct_values, counts = np.unique(column.values[column.is_present], return_counts=True)
            has_missing_values = 0 < counts.sum() < X.shape[0]
            if column.levels is None and is_serial_date_column(X.get_column_name(index), distinct_values):
                self.schema_.date_orders.setdefault(index, "unspecified")
            is_date = index in self.schema_.date_orders
            is_key = is_identifier(X, index, distinct_values, is_date)
            if column.levels is not None and (is_key or len(counts) > MAX_CATEGORIES):
                word_counts[index] = compute_mean_word_count(column, distinct_values)
                if word_counts[index] >= MIN_SENTENCE_WORDS and self._fit_vocabulary(X, index):
                    continue
            if is_key:
                self.identifier_indices_.append(index)
            elif len(distinct_values) + has_missing_values < 2:
                self.constant_indices_.append(index)
            elif column.levels is not None:
                self._add_categories(index, distinct_values, counts)
            else:
                if has_missing_values:
                    self.missing_value_indices_.append(index)
                if len(distinct_values) > 1:
                    numeric_indices.append(index)
                    statistics.append(compute_column_statistics(distinct_values, counts))
                    if is_date:
                        # New rows are mostly later than every training row, where kernel values decay to 0.
                        statistics[-1] = statistics[-1]._replace(
                            lower_bound=max(statistics[-1].lower_bound, distinct_values[0]),
                            upper_bound=min(statistics[-1].upper_bound, distinct_values[-1]),
                        )
                    self._record_clipping(index, distinct_values, statistics[-1])
        if not (numeric_indices or self.missing_value_indices_ or self.categories_ or self.vocabularies_):
            for index, word_count in word_counts.items():
                if word_count >= MIN_SENTENCE_WORDS_AS_SOLE_FEATURE and self._fit_vocabulary(X, index):
                    self.identifier_indices_.remove(index)
        self.numeric_indices_ = np.array(numeric_indices, int)
        statistic_arrays = np.reshape(statistics, (-1, len(ColumnStatistics._fields))).T
        self.lower_bound_, self.upper_bound_, self.median_, self.mean_, self.std_, is_binary = (
            statistic_arrays
        )
        self.is_binary_ = is_binary.astype(bool)

    def _add_categories(self, index: int, codes: np.ndarray, counts: np.ndarray) -> None:
        """Append the most frequent new `codes` to a column's categories. Both arrays are (n_distinct,)."""
        known_codes = self.categories_.get(index, codes[:0])
        new_codes = codes[np.argsort(-counts, kind="stable")]
        new_codes = new_codes[~np.isin(new_codes, known_codes)]
        self.categories_[index] = np.concatenate([known_codes, new_codes])[:MAX_CATEGORIES]
        self.truncated_indices_ += [index] * (len(codes) > MAX_CATEGORIES)

    def _fit_vocabulary(self, X: Table, index: int) -> bool:
        """Return whether column `index` has a non-empty vocabulary."""
        if vocabulary := Vocabulary.from_column(X.get_column(index)):
            self.vocabularies_[index] = vocabulary
        return vocabulary is not None

    def _record_clipping(self, index: int, distinct_values: np.ndarray, statistics: ColumnStatistics) -> None:
        if distinct_values[0] < statistics.lower_bound or distinct_values[-1] > statistics.upper_bound:
            self.clipped_indices_.append(index)

    def _fit_sparse(self, X: Table) -> None:
        matrix = sparse.csr_matrix(X.values)
        stored_indices = np.setdiff1d(matrix.indices, X.schema.dropped_indices).astype(int)
        is_binary = ~np.isin(stored_indices, matrix.indices[matrix.data != 1])
        matrix = matrix[:, stored_indices].tocsc()
        lower_bound, upper_bound = np.full((2, len(stored_indices)), [[-np.inf], [np.inf]])
        # In a column that is over 99% zeros, the central range is empty and nothing is clipped.
        for position in np.flatnonzero(~is_binary & (np.diff(matrix.indptr) > X.shape[0] // 100)):
            check_deadline()
            stored_values = matrix.data[matrix.indptr[position] : matrix.indptr[position + 1]]
            values = np.pad(stored_values, (0, X.shape[0] - len(stored_values)))
            distinct_values, counts = np.unique(values, return_counts=True)
            if len(stored_values) == X.shape[0]:
                column = replace(Table.from_matrix(values[:, None]), row_indices=X.row_indices)
                if is_identifier(column, 0, distinct_values):
                    self.identifier_indices_.append(int(stored_indices[position]))
            if len(distinct_values) > 1:
                statistics = compute_column_statistics(distinct_values, counts)
                self._record_clipping(int(stored_indices[position]), distinct_values, statistics)
                # The bounds include zero, so that clipping preserves sparsity.
                lower_bound[position] = min(statistics.lower_bound, 0)
                upper_bound[position] = max(statistics.upper_bound, 0)
                stored_values.clip(lower_bound[position], upper_bound[position], out=stored_values)
        mean, variance = mean_variance_axis(matrix, axis=0) if len(stored_indices) else np.empty((2, 0))
        is_used = (np.sqrt(variance) > 1e-12 * np.abs(mean)) & ~np.isin(
            stored_indices, self.identifier_indices_
        )
        self.constant_indices_ = np.setdiff1d(stored_indices[~is_used], self.identifier_indices_).tolist()
        self.numeric_indices_, self.is_binary_ = stored_indices[is_used], is_binary[is_used]
        self.lower_bound_, self.upper_bound_ = lower_bound[is_used], upper_bound[is_used]
        self.mean_, self.std_ = mean[is_used], np.sqrt(variance[is_used])
        self.median_ = np.zeros_like(self.mean_)


def _convert_to_float32_csr(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """float32 values with the 32-bit indices that LIBLINEAR requires."""
    indices, indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_matrix((matrix.data.astype(np.float32), indices, indptr), matrix.shape)
