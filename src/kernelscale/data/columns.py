"""A typed column: float64 values, or dictionary-encoded text."""

import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

lazy from kernelscale.data.byte_parsers import factorize_cells

CELL_SEPARATOR = "\0"
# Shorter text does not amortize loading Numba.
MIN_CHARACTERS_TO_COMPILE = 2**17


@dataclass(frozen=True)
class Column:
    """`values` has shape (n_rows,) and holds numbers or, with `levels`, indices into it. NaN is missing."""

    values: np.ndarray
    levels: list[str] | None = None

    @classmethod
    def from_text(cls, cells: Collection[str]) -> Self:
        """Dictionary-encode `cells`, with sorted levels. A blank cell is missing."""
        cell_codes = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(cell_codes.__getitem__, cells), int, len(cells))
        return cls._from_codes(codes, list(map(normalize_text, cell_codes)))

    @classmethod
    def from_joined_text(cls, column: str) -> Self:
        """`from_text` for cells that are joined by CELL_SEPARATOR."""
        if len(column) < MIN_CHARACTERS_TO_COMPILE:
            return cls.from_text(column.split(CELL_SEPARATOR))
        codes, distinct_cells = factorize_cells(column)
        return cls._from_codes(
            codes, list(map(str.strip, normalize_text(distinct_cells).split(CELL_SEPARATOR)))
        )

    @classmethod
    def _from_codes(cls, codes: np.ndarray, texts: list[str]) -> Self:
        """`codes`, of shape (n_rows,), indexes `texts`, which may repeat or be empty."""
        order = np.array(sorted(range(len(texts)), key=texts.__getitem__), int)
        sorted_texts = np.array(["", *texts], object)[np.append(0, order + 1)]
        is_new_level = sorted_texts[1:] != sorted_texts[:-1]
        level_counts, level_codes = np.cumsum(is_new_level), np.empty(len(texts))
        level_codes[order] = np.where(level_counts, level_counts - 1, np.nan)
        return cls(level_codes[codes], sorted_texts[1:][is_new_level].tolist())

    @property
    def is_present(self) -> np.ndarray:
        """Boolean mask of the cells that are not missing, of shape (n_rows,)."""
        return ~np.isnan(self.values)

    def recode(self, levels: list[str]) -> Self:
        """Encode the same text against `levels`. Text that is not in `levels` becomes missing."""
        codes = {level: code for code, level in enumerate(levels)}
        return type(self)(self.map_levels([codes.get(level, np.nan) for level in self.levels or []]), levels)

    def map_levels(self, level_values: Sequence[float] | np.ndarray) -> np.ndarray:
        """Map `level_values`, of shape (n_levels,), to the cells. Returns shape (n_rows,)."""
        return np.append(level_values, np.nan)[np.where(self.is_present, self.values, -1).astype(int)]


def normalize_text(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).replace("\u00a0", " ").strip()


def convert_to_float(values: np.ndarray) -> np.ndarray:
    """A float64 copy of `values`, of the same shape, with NaN for masked and infinite entries."""
    numbers = np.ma.filled(values.astype(float), np.nan)
    numbers[np.isinf(numbers)] = np.nan
    return numbers
