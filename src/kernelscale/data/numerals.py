"""Parse numbers in spreadsheet notation: 1,5 or 1,234.5 or 12 % or #N/A."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kernelscale.data.columns import CELL_SEPARATOR
lazy from kernelscale.data.byte_parsers import parse_decimals

DECIMAL_MARKS = ".,"
# Smaller tables do not amortize loading Numba.
MIN_CELLS_TO_COMPILE = 2**15
# The markers that programs write for a missing value. Others, such as "none" and "-", also name categories.
EXPORTED_MISSING_MARKERS = frozenset({"NA", "N/A", "#N/A", "NaN", "nan", "<NA>", "NULL", "?", r"\N"})
_MISSING_MARKER = re.compile(
    r"|[-–—?.]|n/?a|n\.a\.|nan|(?-i:NaT)|<na>|null|none|\\n|[+-]?inf(inity)?|0000-00-00( 00:00:00)?"
    r"|#n/[a-z]|#nv|#[¡¿]?[a-z/0]+[!?]",
    re.I,
)
_CURRENCY_SIGNS = "$£¥" + "".join(map(chr, range(0x20A0, 0x20C1)))
_GROUP_SEPARATORS = " \u00a0\u202f'’"
_SYMBOLS = f"{_CURRENCY_SIGNS}{_GROUP_SEPARATORS}%)"
_SYMBOL_TRANSLATION = str.maketrans("−(", "--", _SYMBOLS)
# Excel's accounting format displays zero as a dash beside the currency sign.
_ACCOUNTING_ZERO = re.compile(rf"[{_CURRENCY_SIGNS}]\s*-|-\s*[{_CURRENCY_SIGNS}]")
_NUMERAL_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d?\d?(?:[{group}]\d\d\d)+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
# Between digits, a symbol is valid only as a thousands separator: 5'11 and "1, 2" are not numerals.
_MULTIPLE_NUMBERS = re.compile(rf"\d(?![{_GROUP_SEPARATORS}]+\d{{3}}(?!\d))[.,]?[{_SYMBOLS}]+[.,]?\d")
_NON_NUMERAL_LETTER = re.compile(r"[^\W\deE]")
_FLOAT_LITERAL_CHARACTERS = re.compile(f"[0-9eE.+ {CELL_SEPARATOR}-]*+")
# Such a mark cannot be a thousands separator.
_UNAMBIGUOUS_MARK_PATTERNS = {
    mark: re.compile(rf"[{mark}](?:(?<=\d.)|(?=\d))(?:(?!\d{{3}}(?!\d))|(?<![1-9].)(?<!\d\d.)|(?<=\d{{4}}.))")
    for mark in DECIMAL_MARKS
}


def parse_numeral(text: str, decimal_mark: str) -> float:
    """The value of `text`, or NaN if it is not a numeral with this `decimal_mark`."""
    if _NUMERAL_PATTERNS[decimal_mark].fullmatch(text):
        return float(
            text.replace(",", "") if decimal_mark == "." else text.replace(".", "").replace(",", ".")
        )
    if _NON_NUMERAL_LETTER.search(text):
        return np.nan
    if _ACCOUNTING_ZERO.fullmatch(text):
        return 0.0
    stripped_text = text.translate(_SYMBOL_TRANSLATION)
    if stripped_text.endswith("-") and not stripped_text.startswith(
        "-"
    ):  # Accounting notation: trailing sign.
        stripped_text = "-" + stripped_text[:-1]
    if stripped_text == text or _MULTIPLE_NUMBERS.search(text):
        return np.nan
    return parse_numeral(stripped_text, decimal_mark) / (100 if "%" in text else 1)


def is_numeral(text: str) -> bool:
    return not (math.isnan(parse_numeral(text, ".")) and math.isnan(parse_numeral(text, ",")))


def is_missing_marker(text: str) -> bool:
    return bool(_MISSING_MARKER.fullmatch(text))


def has_unambiguous_decimal_mark(column: str, decimal_mark: str) -> bool:
    """Whether `decimal_mark` occurs in a raw column where no thousands separator could."""
    return bool(_UNAMBIGUOUS_MARK_PATTERNS[decimal_mark].search(column))


def parse_float_literals(column: str, decimal_mark: str, table_cell_count: int) -> np.ndarray | None:
    """Fast path for a raw column of float literals and missing values. Returns shape (n_rows,), or None."""
    if table_cell_count < MIN_CELLS_TO_COMPILE:
        return _parse_cells(column, decimal_mark)
    # The first cell rejects most text columns.
    if _parse_cells(column[: max(column.find(CELL_SEPARATOR), 0)], decimal_mark) is None:
        return None
    numbers, unparsed_indices, unparsed_cells = parse_decimals(column, decimal_mark)
    if len(unparsed_indices):
        if (remaining_numbers := _parse_cells(unparsed_cells, decimal_mark)) is None:
            return None
        numbers[unparsed_indices] = remaining_numbers
    return numbers


def _parse_cells(column: str, decimal_mark: str) -> np.ndarray | None:
    """`parse_float_literals` without Numba."""
    if decimal_mark == ",":
        if "." in column:
            return None
        column = column.replace(",", ".")
    cells = column.split(CELL_SEPARATOR)
    if not (_FLOAT_LITERAL_CHARACTERS.fullmatch(column) and all(cells)):
        literals = {}
        for cell in set(cells):
            if is_missing_marker(cell.strip()):
                literals[cell] = "nan"
            elif not _FLOAT_LITERAL_CHARACTERS.fullmatch(cell):
                return None
        cells = [literals.get(cell, cell) for cell in cells]
    try:
        numbers = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
    numbers[np.isinf(numbers)] = np.nan
    return numbers


@dataclass(frozen=True)
class ParsedLevels:
    """The levels of a text column parsed with each decimal mark. Arrays have shape (n_levels,)."""

    levels: list[str]
    values: dict[str, np.ndarray]
    is_missing: np.ndarray

    @classmethod
    def from_levels(cls, levels: list[str]) -> Self:
        values = {mark: np.array([parse_numeral(level, mark) for level in levels]) for mark in DECIMAL_MARKS}
        return cls(levels, values, np.array([is_missing_marker(level) for level in levels], bool))

    @cached_property
    def valid_decimal_marks(self) -> str:
        """The decimal marks with which every level is a number or a missing-value marker."""
        return "".join(mark for mark in DECIMAL_MARKS if not self.find_invalid(mark).any())

    @property
    def ambiguous_levels(self) -> list[str]:
        """Levels such as 1,234, whose value depends on the decimal mark."""
        point_values, comma_values = self.values["."], self.values[","]
        return [
            self.levels[index]
            for index in np.flatnonzero((point_values < comma_values) | (point_values > comma_values))
        ]

    def find_invalid(self, decimal_mark: str) -> np.ndarray:
        return np.isnan(self.values[decimal_mark]) & ~self.is_missing


def get_conventional_mark(delimiter: str | None, ambiguous_numeral: str) -> str | None:
    """The usual decimal mark of files with this `delimiter`, if `ambiguous_numeral` contains it."""
    mark = "," if delimiter == ";" else "."
    return mark if mark in ambiguous_numeral else None


def format_ambiguity_error(numeral: str, column_name: str) -> str:
    return (
        f"{numeral!r} in {column_name!r} could be {parse_numeral(numeral, '.'):g} or "
        f"{parse_numeral(numeral, ','):g}. "
        "Save the file with commas between cells, decimal points and no thousands separator"
    )
