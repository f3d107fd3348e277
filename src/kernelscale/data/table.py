"""Typed rows in memory, independent of the file format."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse

from kernelscale.data.columns import Column
from kernelscale.data.raw_table import RawTable, encode_text
from kernelscale.data.schema import Schema, reindex_columns
from kernelscale.utils.errors import UserError

type Matrix = np.ndarray | sparse.csr_matrix


@dataclass(frozen=True)
class Table:
    """`values` is float64 of shape (n_rows, n_columns), dense or CSR. Text columns index into `levels`."""

    values: Matrix
    schema: Schema
    # The schema's levels, followed by any that occur only in these rows.
    levels: dict[int, list[str]] = field(default_factory=dict)
    source: RawTable | None = field(default=None, repr=False)
    # The source row of each row, of shape (n_rows,). None means all rows in file order.
    row_indices: np.ndarray | None = None
    # Columns left as text because type inference failed. They are errors only in training features.
    type_errors: dict[int, str] = field(default_factory=dict)

    @classmethod
    def from_matrix(cls, values: Matrix) -> Self:
        return cls(values, Schema(values.shape[1], is_sparse=sparse.issparse(values)))

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def names(self) -> list[str] | None:
        return self.schema.names

    @property
    def is_sparse(self) -> bool:
        return self.schema.is_sparse

    @property
    def source_row_indices(self) -> np.ndarray:
        return np.arange(self.shape[0]) if self.row_indices is None else self.row_indices

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return replace(self, values=self.values[rows], row_indices=self.source_row_indices[rows])

    def get_column_name(self, index: int) -> str:
        return self.schema.get_column_name(index)

    def get_column(self, index: int) -> Column:
        return Column(self.values[:, index], self.levels.get(index))

    def get_text_column(self, index: int) -> Column:
        """The raw text of column `index`, whatever its inferred type."""
        if index in self.levels:
            return self.get_column(index)
        return encode_text(self.select_columns([index]).get_raw_table().columns[0])

    def get_raw_table(self) -> RawTable:
        """The untyped cells of these rows. Dense tables only."""
        if self.source is None:
            return RawTable(list(self.values.T), self.shape[0], self.names)
        return self.source if self.row_indices is None else self.source.select_rows(self.row_indices)

    def select_columns(self, indices: Sequence[int]) -> Self:
        return replace(
            self,
            values=self.values[:, indices],
            schema=self.schema.select_columns(indices),
            levels=reindex_columns(self.levels, indices),
            source=self.source and self.source.drop_padding_columns(self.shape[1]).select_columns(indices),
            type_errors=reindex_columns(self.type_errors, indices),
        )

    def check_column_types(self, hint: str | None = None) -> None:
        if self.type_errors:
            index = min(self.type_errors)
            hint = hint or f"Correct the file, or use --drop {shlex.quote(self.get_column_name(index))}"
            raise UserError(f"{self.type_errors[index]}. {hint}")


@dataclass(frozen=True)
class FileContents:
    """A decoded file. `labels` (one column) and `train_row_count` are set if the format defines them."""

    table: Table
    format: str
    labels: Table | None = None
    train_row_count: int | None = None
    title_line_count: int = 0
    # The 1-based position of the label, if the format has a convention for it.
    default_label: int | None = None
