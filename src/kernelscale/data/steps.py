"""The preparation steps that were applied to each column."""

from dataclasses import dataclass, field

import numpy as np

from kernelscale.data.preparation import Preparation


@dataclass(frozen=True)
class PreparationSteps:
    """Column names by step, in file order. A step that changed no column is empty."""

    # Columns excluded by `drop`, as row keys, and as constant, respectively.
    dropped_columns: list[str]
    identifiers: list[str]
    constant_columns: list[str]
    # Numeric columns, one feature each: those divided by a standard deviation, and those of 0 and 1, which
    # are unchanged. `centred_columns` equals `scaled_columns` unless the features are sparse.
    scaled_columns: list[str]
    centred_columns: list[str]
    binary: list[str]
    # Numeric columns in which a training value was clipped as an extreme outlier.
    clipped_columns: list[str]
    # Numeric columns with missing values: imputed with the median, plus one indicator feature each.
    imputed_columns: list[str]
    # Text columns, with their number of features: one per category, or one per word.
    one_hot: dict[str, int]
    tfidf: dict[str, int]
    # One-hot columns whose rarest categories have no feature; that hold codes made mostly of digits; in
    # which level variants that differ by letter case or spaces were merged.
    truncated_columns: list[str]
    codes: list[str]
    merged_level_columns: list[str]
    # Numeric columns that hold dates, as a number of days.
    dates: list[str] = field(default_factory=list)


def describe_steps(preparation: Preparation) -> PreparationSteps:
    """`preparation` is fitted. `constant_columns` omits the unused indices of a LIBSVM file."""
    schema, numeric_indices = preparation.schema_, preparation.numeric_indices_
    get_name, categories = schema.get_column_name, preparation.categories_
    scaled_columns = list(map(get_name, numeric_indices[~preparation.is_binary_]))
    return PreparationSteps(
        dropped_columns=list(map(get_name, schema.dropped_indices)),
        identifiers=list(map(get_name, preparation.identifier_indices_)),
        constant_columns=list(map(get_name, preparation.constant_indices_)),
        scaled_columns=scaled_columns,
        centred_columns=scaled_columns if preparation.dense_ or not schema.is_sparse else [],
        binary=list(map(get_name, numeric_indices[preparation.is_binary_])),
        clipped_columns=list(map(get_name, preparation.clipped_indices_)),
        imputed_columns=list(map(get_name, preparation.missing_value_indices_)),
        one_hot={get_name(index): len(codes) for index, codes in categories.items()},
        tfidf={
            get_name(index): len(vocabulary.terms) for index, vocabulary in preparation.vocabularies_.items()
        },
        truncated_columns=list(map(get_name, preparation.truncated_indices_)),
        codes=[
            get_name(index)
            for index in categories
            if np.mean([level.isdigit() for level in schema.levels[index]]) > 0.5
        ],
        merged_level_columns=[get_name(index) for index in schema.respelled_indices if index in categories],
        dates=[get_name(index) for index in numeric_indices if index in schema.date_orders],
    )
