"""Read the rows of a file in batches, for prediction in bounded memory."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from kernelscale.data.alignment import can_repeat_header, reclassify_header
from kernelscale.data.columns import CELL_SEPARATOR
from kernelscale.data.decoders.arff import is_arff
from kernelscale.data.decoders.delimited import DelimitedReader
from kernelscale.data.decoders.libsvm import is_libsvm, iterate_libsvm_batches
from kernelscale.data.decoders.text import open_text
from kernelscale.data.files import (
    FilePath,
    decode_source,
    decode_text,
    is_text_source,
    translate_read_errors,
)
from kernelscale.data.raw_table import RawTable
from kernelscale.data.schema import Schema
from kernelscale.data.table import Table


def iterate_batches(
    source: FilePath,
    schema: Schema,
    required_indices: Collection[int],
    row_count: int,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Table | RawTable]:
    """Yield the rows of `read_table` in batches. Each size but the last is a multiple of `row_count`.

    Delimited and LIBSVM files are streamed, and have no size limit. Other formats yield one batch.
    `schema` and `required_indices` determine whether the first row is a header.
    """
    if not is_text_source(source):
        yield decode_source(source, encoding, sheet, keep_empty_rows=True).table
        return
    with translate_read_errors():
        text = open_text(Path(source).expanduser(), encoding, has_size_limit=False)
        sample_lines = text.peek_sample_lines()
        if is_arff(sample_lines):
            yield decode_text(text, keep_empty_rows=True).table
        elif is_libsvm(sample_lines):
            yield from iterate_libsvm_batches(text, row_count)
        else:
            reader = DelimitedReader(text, sample_lines, keep_empty_rows=True)
            yield from _iterate_delimited_batches(reader, schema, required_indices, row_count)


def _iterate_delimited_batches(
    reader: DelimitedReader, schema: Schema, required_indices: Collection[int], row_count: int
) -> Iterator[RawTable]:
    batch = reclassify_header(reader.read_rows(row_count), schema, required_indices)
    if batch.header is None:  # Duplicates of the first row are data too.
        reader.dialect = replace(reader.dialect, header=None)
    elif can_repeat_header(batch, schema):
        reader.dialect = reader.dialect.confirm_header(batch.header)
    # Reclassification adds or removes rows.
    if (remainder := reader.read_rows(-batch.row_count % row_count)).row_count:
        columns = [
            f"{batch_cells}{CELL_SEPARATOR}{remainder_cells}"
            for batch_cells, remainder_cells in zip(batch.columns, remainder.columns, strict=True)
        ]
        batch = replace(
            remainder,
            columns=list(columns),
            row_count=batch.row_count + remainder.row_count,
            header=batch.header,
        )
    header = batch.header
    while batch.row_count:
        yield replace(batch, header=header, skipped_rows=(), is_header_confirmed=True)
        batch = reader.read_rows(row_count)
