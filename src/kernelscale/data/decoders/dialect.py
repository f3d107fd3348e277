"""Detect the delimiter, the title lines and the header of a delimited text file.

`csv.Sniffer` and DuckDB's sniffer are not used: both split `1,5;2,5` at the commas, and DuckDB's silently
skips leading rows that are shorter than the rest.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from kernelscale.data.decoders.header import count_title_lines, is_header_row, is_repeatable_header
from kernelscale.data.numerals import is_numeral

# In order of preference, because `1,5;2,5` also splits consistently at commas.
DELIMITERS = "\t;,|"
ROW_NAMES_HEADER = "row name"
# A TSV cell such as `"Hi" she said`.
_PARTLY_QUOTED_CELL = re.compile(r'(?<![^\t])"[^"\t](?:[^"\t]|"")*+" *[^\s"][^\t\n]*')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    column_count: int
    header: list[str] | None
    title_line_count: int
    # The title and header rows, in file order.
    skipped_rows: list[list[str]]
    # False if quotation marks are literal text.
    has_quoting: bool
    # The first data rows.
    body: list[list[str]] = field(repr=False)
    # Whether a schema has shown that a copy of the header is not data.
    is_header_confirmed: bool = False

    def confirm_header(self, header: list[str]) -> Self:
        """Return a copy with `header` confirmed. If detection found no header, it becomes the skipped row."""
        skipped_rows = self.skipped_rows if self.header else [list(map(str.strip, header))]
        return replace(self, header=header, skipped_rows=skipped_rows, is_header_confirmed=True)

    def is_repeated_header(self, row: list[str]) -> bool:
        """Whether a full-width `row` is a copy of the header, as in files that were concatenated."""
        return (
            self.header is not None
            and row[-1].strip() == self.skipped_rows[-1][-1]
            and list(map(str.strip, row)) == self.skipped_rows[-1]
            and self._has_repeatable_header
        )

    def may_repeat_header(self, columns: list[str]) -> bool:
        """A prefilter on raw `columns`: false implies that no row satisfies `is_repeated_header`."""
        return (
            self.header is not None
            and all(map(str.__contains__, columns, self.skipped_rows[-1], strict=True))
            and self._has_repeatable_header
        )

    @cached_property
    def _has_repeatable_header(self) -> bool:
        return self.is_header_confirmed or is_repeatable_header(self.skipped_rows[-1], self.body)


def detect_dialect(sample_lines: list[str], delimiter: str | None = None) -> Dialect:
    has_quoting = delimiter is not None or not _has_literal_quotes(sample_lines)
    if has_quoting:
        delimiter = delimiter or _detect_delimiter(sample_lines)
        rows = _parse_sample(sample_lines, delimiter)
    else:
        delimiter = "\t"
        rows = [[cell.strip() for cell in line.split("\t")] for line in sample_lines if line.strip()]
    column_count = _get_modal_length(rows)
    rows = [
        row if len(row) == column_count or any(row[column_count:]) else row[:column_count] for row in rows
    ]
    title_line_count = count_title_lines(rows, column_count)
    first_row, *other_rows = rows[title_line_count:] or [[]]
    body = [row for row in other_rows if len(row) == column_count]
    # Data rows may end with a delimiter that the header lacks.
    if body and not any(cell for row in body for cell in row[len(first_row) :]):
        first_row = first_row + [""] * (column_count - len(first_row))
    is_header = bool(first_row) and len(first_row) == column_count and is_header_row(first_row, body)
    # R's write.table has no header cell for the row names, which are unique.
    if first_row and len(first_row) == column_count - 1 and 0 < len({row[0] for row in body}) == len(body):
        is_header = not all(map(is_numeral, first_row)) and is_header_row(
            first_row, [row[1:] for row in body]
        )
        first_row = [ROW_NAMES_HEADER, *first_row]
    header = [first_row[0].removeprefix("# "), *first_row[1:]] if is_header else None
    skipped_rows = rows[:title_line_count] + [first_row] * is_header
    return Dialect(delimiter, column_count, header, title_line_count, skipped_rows, has_quoting, body)


def normalize_lines(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """Remove the whitespace around quoted cells or, if `delimiter` is a space, collapse all whitespace.

    A TSV cell that only starts with a quotation is quoted as a whole.
    """
    if delimiter == " ":
        return (" ".join(line.split()) + "\n" for line in lines)
    if delimiter == "\t":
        lines = (_PARTLY_QUOTED_CELL.sub(_quote_match, line) if '"' in line else line for line in lines)
    padding, escaped_delimiter = " *" if delimiter == "\t" else "[ \t]*", re.escape(delimiter)
    quoted_cell = re.compile(
        rf'(^|{escaped_delimiter}){padding}("(?:[^"]++|"")*+"){padding}(?={escaped_delimiter}|$)'
    )
    # The csv module's skipinitialspace handles spaces before the opening quote.
    return (
        quoted_cell.sub(r"\1\2", line) if '"' in line and ('" ' in line or "\t" in line) else line
        for line in lines
    )


def is_blank(row: list[str]) -> bool:
    return not any(map(str.strip, row))


def _quote_match(match: re.Match[str]) -> str:
    return '"{}"'.format(match[0].replace('"', '""'))


def _detect_delimiter(lines: list[str]) -> str:
    consistency = {delimiter: _compute_consistency(lines, delimiter) for delimiter in DELIMITERS}
    delimiter = max(consistency, key=consistency.__getitem__)
    if consistency[delimiter] < 0.5:
        return "," if _is_single_text_column(lines) else " "
    return delimiter


def _has_literal_quotes(lines: list[str]) -> bool:
    """Whether each line is a full TSV row, although some cell opens a quotation that it does not close."""
    lines = [line for line in lines if not line.isspace() and line.endswith("\n")]
    tab_counts = {line.count("\t") for line in lines}
    if len(tab_counts) != 1 or 0 in tab_counts:
        return False
    cells = (cell for line in lines if '"' in line for cell in line.split("\t"))
    return any(cell.startswith('"') and cell.count('"') % 2 for cell in cells)


def _parse_sample(lines: list[str], delimiter: str) -> list[list[str]]:
    reader = csv.reader(normalize_lines(lines, delimiter), delimiter=delimiter, skipinitialspace=True)
    try:
        return list(filter(any, (list(map(str.strip, row)) for row in reader)))
    except csv.Error:  # With the wrong delimiter, a whole line can exceed the field size limit.
        return []


def _get_modal_length(rows: list[list[str]]) -> int:
    """The most frequent row length. Ties prefer a length that is not due to trailing delimiters."""
    counts = Counter(map(len, rows))
    unpadded_lengths = {len(row) for row in rows if row[-1]}
    max_trimmed_length = max(
        (index + 1 for row in rows[:2] for index, cell in enumerate(row) if cell), default=0
    )
    return max(
        counts,
        key=lambda length: (
            counts[length],
            length in unpadded_lengths and length >= max_trimmed_length,
            length,
        ),
        default=0,
    )


def _compute_consistency(lines: list[str], delimiter: str) -> float:
    """The fraction of rows that `delimiter` splits into the modal number of cells."""
    if not any(delimiter in line for line in lines[:200]):
        return 0
    rows = _parse_sample(lines[:200], delimiter)
    length = _get_modal_length(rows)
    if length < 2:
        return 0
    return sum(len(row) >= length and not any(row[length:]) for row in rows) / len(rows)


def _is_single_text_column(lines: list[str]) -> bool:
    """Whether the spaces in `lines` separate words rather than cells."""
    has_numerals = any(is_numeral(token) for line in lines[:200] for token in line.split())
    return not has_numerals and _compute_consistency(lines, " ") < 0.9
