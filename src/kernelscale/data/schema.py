"""The column names and types of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from kernelscale.data.dates import DateOrder


@dataclass(frozen=True)
class Schema:
    """Everything needed to convert new rows as the training rows were. Each field is JSON-serializable."""

    column_count: int
    # None for a file without a header, whose columns are matched by position.
    names: list[str] | None = None
    # The categories of each text column, by column index. All other columns are numeric.
    levels: dict[int, list[str]] = field(default_factory=dict)
    # "." or "," by column index, where the file determines it.
    decimal_marks: dict[int, str] = field(default_factory=dict)
    delimiter: str | None = None
    is_sparse: bool = False
    # Columns that the user excludes from the features.
    dropped_indices: list[int] = field(default_factory=list)
    # Text columns in which level variants that differ by letter case or spaces were merged.
    respelled_indices: list[int] = field(default_factory=list)
    # The position that the label column had among these columns in the training file.
    label_index: int | None = None
    # The numeric columns that hold dates as serial numbers, by column index.
    date_orders: dict[int, DateOrder] = field(default_factory=dict)
    # The unit that follows the numbers of a column, as in 77.5 kg, by column index.
    units: dict[int, str] = field(default_factory=dict)
    # The level of an empty cell, in a text column whose training rows had a marker such as NA instead.
    missing_levels: dict[int, str] = field(default_factory=dict)

    def get_column_name(self, index: int) -> str:
        if self.names:
            return self.names[index]
        if self.is_sparse:
            return f"index {index}"
        follows_label = self.label_index is not None and index >= self.label_index
        return f"column {index + 1 + follows_label}"

    def select_columns(self, indices: Sequence[int]) -> Self:
        return replace(
            self,
            column_count=len(indices),
            names=self.names and [self.names[index] for index in indices],
            levels=reindex_columns(self.levels, indices),
            decimal_marks=reindex_columns(self.decimal_marks, indices),
            dropped_indices=list(reindex_columns(dict.fromkeys(self.dropped_indices), indices)),
            respelled_indices=list(reindex_columns(dict.fromkeys(self.respelled_indices), indices)),
            label_index=None,
            date_orders=reindex_columns(self.date_orders, indices),
            units=reindex_columns(self.units, indices),
            missing_levels=reindex_columns(self.missing_levels, indices),
        )


def reindex_columns[T](by_column: Mapping[int, T], indices: Sequence[int]) -> dict[int, T]:
    """The entries of the columns at `indices`, keyed by their position in `indices`."""
    return {
        new_index: by_column[old_index]
        for new_index, old_index in enumerate(indices)
        if old_index in by_column
    }
