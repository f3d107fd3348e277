"""The cells of a file before any type is assigned to them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kernelscale.data.columns import CELL_SEPARATOR, Column, normalize_text

# Either the cells joined by CELL_SEPARATOR, which takes no more memory than the file, or the numeric array
# of a binary format, of shape (n_rows,) and possibly masked.
type RawColumn = str | np.ndarray
_BLANK_CELLS = re.compile(f"[ \t{CELL_SEPARATOR}]*+")


@dataclass(frozen=True)
class RawTable:
    """Untyped columns. They are kept so that the rows can be converted with another file's schema."""

    columns: list[RawColumn]
    row_count: int
    header: list[str] | None = None
    delimiter: str | None = None
    # Full-width rows that were classified as title or header. A schema can reclassify them as data.
    skipped_rows: Sequence[list[str]] = ()
    # For each copy of the header that was skipped, the index of the next row.
    repeated_header_indices: Sequence[int] = ()
    has_unterminated_line: bool = False
    # Whether a schema has already confirmed or corrected header detection.
    is_header_confirmed: bool = False
    # After alignment with a schema, the columns that the file lacks.
    absent_indices: Collection[int] = ()

    @cached_property
    def names(self) -> list[str] | None:
        return None if self.header is None else normalize_names(self.header)

    def select_columns(self, indices: Sequence[int]) -> Self:
        return replace(
            self,
            columns=[self.columns[index] for index in indices],
            header=self.header and [self.header[index] for index in indices],
            skipped_rows=[[row[index] for index in indices] for row in self.skipped_rows],
            has_unterminated_line=self.has_unterminated_line and len(self.columns) - 1 in indices[-1:],
        )

    def select_rows(self, row_indices: np.ndarray) -> Self:
        """The rows at `row_indices`, of shape (n_selected,)."""
        columns: list[RawColumn] = [
            CELL_SEPARATOR.join(np.array(get_cells(column), object)[row_indices])
            if isinstance(column, str)
            else column[row_indices]
            for column in self.columns
        ]
        return type(self)(columns, len(row_indices), self.header, self.delimiter, is_header_confirmed=True)

    def drop_padding_columns(self, min_column_count: int = 0) -> Self:
        """Drop empty unnamed columns, rightmost first. Spreadsheets export them around a table."""
        indices = list(range(len(self.columns)))
        for index in reversed(range(len(self.columns))):
            if len(indices) <= min_column_count:
                break
            if not (self.header and self.header[index]) and is_empty_column(self.columns[index]):
                del indices[index]
        return self if len(indices) == len(self.columns) else self.select_columns(indices)


def is_empty_column(column: RawColumn) -> bool:
    return isinstance(column, str) and bool(_BLANK_CELLS.fullmatch(column))


def format_cell(value: object) -> str:
    """A Python object as the text of its CSV export. None and NaN are empty."""
    if isinstance(value, float):
        return str(value).removesuffix(".0") if math.isfinite(value) else ""
    if isinstance(value, str):
        return value
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def join_cells(cells: Sequence[str]) -> str:
    """A raw column of arbitrary text."""
    column = CELL_SEPARATOR.join(cells)
    if column.count(CELL_SEPARATOR) < len(cells):
        return column
    return CELL_SEPARATOR.join(cell.replace(CELL_SEPARATOR, "\ufffd") for cell in cells)


def get_cells(column: RawColumn) -> list[str]:
    """The text of each cell. A number has the shortest form that round-trips in its dtype."""
    if isinstance(column, str):
        return column.split(CELL_SEPARATOR)
    values = np.ma.getdata(column)
    numbers, codes = np.unique(values, return_inverse=True)
    texts = np.array([*(str(number + 0).removesuffix(".0") for number in numbers), ""], object)
    return texts[np.where(np.ma.getmaskarray(column) | ~np.isfinite(values), -1, codes)].tolist()


def encode_text(column: RawColumn) -> Column:
    """Dictionary-encode the text of the cells."""
    return Column.from_joined_text(column) if isinstance(column, str) else Column.from_text(get_cells(column))


def normalize_names(header: Sequence[str]) -> list[str]:
    """Unique, non-empty column names."""
    duplicate_counts: Counter[str] = Counter()
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        name = base_name = " ".join(normalize_text(cell).split()) or f"column {position}"
        while name in names:
            duplicate_counts[base_name] += 1
            name = f"{base_name} ({duplicate_counts[base_name] + 1})"
        names[name] = None
    return list(names)
