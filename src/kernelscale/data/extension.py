"""Extend a fitted `Preparation` to more rows, without rescaling the features that it already has."""

from collections.abc import Hashable
from contextlib import suppress
from copy import copy
from dataclasses import replace

import numpy as np

from kernelscale.data.column_statistics import ColumnStatistics
from kernelscale.data.preparation import NoFeatureError, Preparation
from kernelscale.data.sentences import Vocabulary
from kernelscale.data.table import Table
from kernelscale.utils.deadline import check_deadline


def extend_preparation(preparation: Preparation, X: Table) -> Preparation:
    """A copy with features for the categories, words, missing values and non-constant columns that `X` adds.

    `X` has the training rows of `preparation`, and other rows of the same table. Unlike a new fit, this keeps
    each column's type and statistics, on which tuned hyperparameters depend. Only IDF weights are refitted.
    """
    extended_preparation = copy(preparation)
    extended_preparation.categories_, extended_preparation.truncated_indices_ = (
        dict(preparation.categories_),
        [],
    )
    for index in preparation.categories_:
        check_deadline()
        column = X.get_column(index)
        codes, counts = np.unique(column.values[column.is_present], return_counts=True)
        extended_preparation._add_categories(index, codes, counts)
    extended_preparation.vocabularies_ = {
        index: Vocabulary.from_column(X.get_column(index)) or vocabulary
        for index, vocabulary in preparation.vocabularies_.items()
    }
    if not X.is_sparse:
        indices = preparation.numeric_indices_
        incomplete_indices = indices[np.isnan(X.values).any(axis=0)[indices]].tolist()
        extended_preparation.missing_value_indices_ = sorted(
            {*preparation.missing_value_indices_, *incomplete_indices}
        )

    excluded_indices = [*X.schema.dropped_indices, *preparation.identifier_indices_]
    excluded_indices += [*preparation.numeric_indices_, *preparation.categories_, *preparation.vocabularies_]
    with suppress(NoFeatureError):
        constant_columns = replace(X, schema=replace(X.schema, dropped_indices=excluded_indices))
        _append_columns(extended_preparation, Preparation().fit(constant_columns))
    return extended_preparation


def transfer_feature_scales(scales: np.ndarray, source: Preparation, target: Preparation) -> np.ndarray:
    """Map `scales` from shape (n_source_features,) to (n_target_features,).

    A new feature takes the median scale of its column, or of all the features if the column is new.
    """
    scale_by_key = dict(zip(_list_feature_keys(source), scales, strict=True))
    columns = source.feature_columns_
    column_medians = {index: np.median(scales[columns == index]) for index in source.required_indices_}
    overall_median = np.median(scales)
    return np.array(
        [
            scale_by_key.get(key, column_medians.get(key[0], overall_median))
            for key in _list_feature_keys(target)
        ]
    )


def _append_columns(preparation: Preparation, added_preparation: Preparation) -> None:
    """Rebind the attributes of `preparation`, whose values are shared with the original."""
    if preparation.scaling == "common" and len(preparation.std_):
        # A larger standard deviation would rescale every other column.
        added_preparation.std_ = added_preparation.std_.clip(max=preparation.std_.max())
    # Sorted columns keep the indices of sparse features sorted.
    order = np.argsort(np.concatenate([preparation.numeric_indices_, added_preparation.numeric_indices_]))
    for attribute_name in (f"{field}_" for field in ("numeric_indices", *ColumnStatistics._fields)):
        values = np.concatenate(
            [getattr(preparation, attribute_name), getattr(added_preparation, attribute_name)]
        )
        setattr(preparation, attribute_name, values[order])
    for attribute_name in "missing_value_indices_", "clipped_indices_", "truncated_indices_":
        setattr(
            preparation,
            attribute_name,
            sorted({*getattr(preparation, attribute_name), *getattr(added_preparation, attribute_name)}),
        )
    preparation.constant_indices_ = sorted(
        {*preparation.constant_indices_} - {*added_preparation.required_indices_}
    )
    preparation.categories_ = preparation.categories_ | added_preparation.categories_
    preparation.vocabularies_ = preparation.vocabularies_ | added_preparation.vocabularies_
    date_orders = preparation.schema_.date_orders | added_preparation.schema_.date_orders
    preparation.schema_ = replace(preparation.schema_, date_orders=date_orders)


def _list_feature_keys(preparation: Preparation) -> list[tuple[int, Hashable]]:
    """For each feature, its column index and a key that is unique within that column."""
    keys: list[Hashable] = ["value"] * len(preparation.numeric_indices_)
    keys += ["missing"] * len(preparation.missing_value_indices_)
    keys += [code for codes in preparation.categories_.values() for code in codes]
    keys += [term for vocabulary in preparation.vocabularies_.values() for term in vocabulary.terms]
    return list(zip(preparation.feature_columns_.tolist(), keys, strict=True))
