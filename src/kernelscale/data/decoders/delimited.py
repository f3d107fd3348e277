"""Decode CSV, TSV and other delimited text."""

import csv
import io
import sys
from _csv import Reader
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from kernelscale.data.columns import CELL_SEPARATOR, MIN_CHARACTERS_TO_COMPILE
from kernelscale.data.decoders.dialect import detect_dialect, is_blank, normalize_lines
from kernelscale.data.decoders.text import TextReader
from kernelscale.data.inference import infer_table
from kernelscale.data.limits import check_byte_count, check_shape
from kernelscale.data.raw_table import RawTable
from kernelscale.data.table import FileContents
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError
lazy from kernelscale.data.byte_parsers import split_columns

MAX_CELL_CHARACTERS = 2_000_000
# A block fits in the CPU cache, unless it needs more rows to amortize the slicing of each column.
_MIN_BLOCK_CHARACTERS, _MAX_BLOCK_CHARACTERS = 2**18, 2**20


class _RowBlock(NamedTuple):
    columns: list[str]
    row_count: int
    character_count: int
    repeated_header_indices: Sequence[int] = ()


class DelimitedReader:
    """Read the data rows of `text` in batches. `sample_lines` are its first lines.

    With `keep_empty_rows`, rows whose cells are all empty are retained. A blank line counts as such a row
    only in a single-column file, and not at the end of the file.
    """

    def __init__(
        self,
        text: TextReader,
        sample_lines: list[str],
        *,
        keep_empty_rows: bool,
        delimiter: str | None = None,
    ) -> None:
        # The limit is process-wide, so it is never decreased.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        self.dialect = detect_dialect(sample_lines, delimiter)
        if not self.dialect.column_count:
            raise UserError("the file has no rows of data")
        check_shape(0, self.dialect.column_count)
        self._text = TextReader(_drop_trailing_blank_lines(text)) if self.dialect.column_count == 1 else text
        self._keep_empty_rows, self._line_number, self._last_line = keep_empty_rows, 1, "\n"
        self._skip_title_and_header()

    def read_rows(self, max_row_count: int = sys.maxsize) -> RawTable:
        """The next `max_row_count` rows (default: all), or fewer at the end of the file."""
        dialect = self.dialect
        column_blocks: list[list[str]] = [[] for _ in range(dialect.column_count)]
        block_length = min(max(_MIN_BLOCK_CHARACTERS, 2**9 * dialect.column_count), _MAX_BLOCK_CHARACTERS)
        row_count = character_count = 0
        repeated_header_indices: list[int] = []
        while row_count < max_row_count and (block := self._text.peek_text(block_length)):
            check_deadline()
            remaining_count = max_row_count - row_count
            columns, block_row_count, length, header_indices = self._split_regular_rows(
                block, remaining_count
            ) or self._parse_rows(block, remaining_count)
            for blocks, column in zip(column_blocks, columns, strict=False):
                blocks.append(column)
            repeated_header_indices += [row_count + index for index in header_indices]
            row_count, character_count = row_count + block_row_count, character_count + length
            check_shape(row_count, dialect.column_count)
            check_byte_count(character_count)
        return RawTable(
            [CELL_SEPARATOR.join(blocks) for blocks in column_blocks],
            row_count,
            dialect.header,
            dialect.delimiter,
            [row for row in dialect.skipped_rows if len(row) == dialect.column_count],
            repeated_header_indices=repeated_header_indices,
            has_unterminated_line=not self._last_line.endswith("\n"),
        )

    def _split_regular_rows(self, block: str, max_row_count: int) -> _RowBlock | None:
        """Fast path of `_parse_rows`: None unless `split_columns` accepts the rows."""
        dialect, text = self.dialect, block
        if not MIN_CHARACTERS_TO_COMPILE <= len(block) <= MAX_CELL_CHARACTERS:
            return None
        needs_normalizing = dialect.delimiter == " " and not _is_single_spaced(block)
        if needs_normalizing:
            if not block.endswith("\n"):
                return None
            lines = block[:-1].split("\n")[:max_row_count]
            text = "".join(normalize_lines(lines, " "))
        result = split_columns(
            text, dialect.delimiter, dialect.has_quoting, dialect.column_count, max_row_count
        )
        if result is None:
            return None
        columns, row_count, consumed_text = result
        if dialect.may_repeat_header(columns):
            return None
        line_count = consumed_text.count("\n") if '"' in consumed_text else row_count
        length = sum(map(len, lines[:line_count])) + line_count if needs_normalizing else len(consumed_text)
        self._text.skip_text(length)
        self._line_number += line_count
        return _RowBlock(columns, row_count, length)

    def _parse_rows(self, block: str, max_row_count: int) -> _RowBlock:
        """Consume the rows that start in `block`. The last row may continue beyond it."""
        lines = list(islice(io.StringIO(block), max_row_count))
        self._text.skip_text(length := sum(map(len, lines)))
        column_count, header_indices = self.dialect.column_count, []
        rows: list[list[str]] = []
        first_line_number, reader = self._line_number, self._build_reader(chain(lines, self._text))
        try:
            for row in reader:
                if is_blank(row):
                    if self._keep_empty_rows and (len(row) > 1 or column_count == 1):
                        rows.append([""] * column_count)
                elif len(row) == column_count or (len(row) > column_count and is_blank(row[column_count:])):
                    del row[column_count:]
                    if self.dialect.is_repeated_header(row):
                        header_indices.append(len(rows))
                    else:
                        rows.append(row)
                else:
                    is_last_row = not any(map(str.strip, chain(lines[reader.line_num :], self._text)))
                    cause = ": the file looks truncated, or has a footer" if is_last_row else ""
                    raise UserError(
                        f"line {self._line_number:,} has {len(row)} cells "
                        f"where most have {column_count}{cause}"
                    )
                self._line_number = first_line_number + reader.line_num
                if reader.line_num >= len(lines):
                    break
        except csv.Error as error:
            cause = "a quotation mark that is not closed properly"
            if "field limit" in str(error):
                cause += f", or a cell of over {MAX_CELL_CHARACTERS:,} characters"
            raise UserError(f"line {self._line_number:,} has {cause}") from error
        self._last_line = lines[-1]
        columns = [CELL_SEPARATOR.join(cells) for cells in zip(*rows, strict=True)]
        return _RowBlock(columns, len(rows), length, header_indices)

    def _skip_title_and_header(self) -> None:
        reader, remaining_count = self._build_reader(self._text), len(self.dialect.skipped_rows)
        while remaining_count:
            try:
                remaining_count -= not is_blank(next(reader, ["end of file"]))
            except csv.Error:  # A title line need not be valid CSV.
                remaining_count -= 1
        self._line_number += reader.line_num

    def _build_reader(self, lines: Iterable[str]) -> Reader:
        delimiter, has_quoting = self.dialect.delimiter, self.dialect.has_quoting
        return csv.reader(
            normalize_lines(lines, delimiter) if has_quoting else lines,
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )


def decode_delimited(reader: DelimitedReader, decimal_mark: str | None = None) -> FileContents:
    """Decode every row. `decimal_mark` is passed to `infer_table`."""
    raw_table = reader.read_rows()
    if not raw_table.row_count:
        raise UserError("the file has no rows of data")
    file_format = "TSV" if raw_table.delimiter == "\t" else "CSV"
    table = infer_table(raw_table, decimal_mark=decimal_mark)
    return FileContents(table, file_format, title_line_count=reader.dialect.title_line_count)


def _is_single_spaced(text: str) -> bool:
    """Whether the only whitespace is single spaces inside lines, and line terminators."""
    joined_lines = " " + text.replace("\n", " ")
    return "  " not in joined_lines and joined_lines.isprintable()


def _drop_trailing_blank_lines(lines: Iterable[str]) -> Iterator[str]:
    blank_count = 0
    for line in lines:
        if line.isspace():
            blank_count += 1
            continue
        yield from ["\n"] * blank_count
        yield line
        blank_count = 0
