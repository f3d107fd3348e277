"""Score the rows of a file with a saved model, and write the predictions as CSV."""

import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

import msgspec
import numpy as np

from kernelscale.data.batches import iterate_batches
from kernelscale.data.columns import CELL_SEPARATOR
from kernelscale.data.files import FilePath, prefix_errors_with_path
from kernelscale.data.preparation import Preparation
from kernelscale.data.raw_table import get_cells
from kernelscale.data.table import Table
from kernelscale.data_report.model.model import Model
from kernelscale.data_report.model.model_file import load_model
from kernelscale.report.progress import log_progress
from kernelscale.utils.arrays import to_dense
from kernelscale.utils.errors import UserError

_FORMULA_PREFIXES = ("=", "+", "-", "@")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
# Spreadsheets in some locales split cells at semicolons.
_CSV_SPECIAL_CHARACTER = re.compile(r'[,;"\t\r\n]')
_TOTAL_LABEL = re.compile(r"\s*((grand )?totals?|total général)\s*:?\s*", re.I)


def write_predictions(
    model_path: FilePath,
    source: FilePath,
    output_path: Path | None = None,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> None:
    """Write one row per row of `source` to `output_path` or standard output; on failure, write nothing."""
    model = load_model(model_path)
    preparation, input_statistics = model.preparation, _InputStatistics(model.preparation)
    batches = iterate_batches(
        source,
        preparation.schema_,
        preparation.required_indices_,
        model.batch_row_count,
        encoding=encoding,
        sheet=sheet,
    )
    with _open_output(output_path, [model_path, source]) as output, prefix_errors_with_path(source):
        for batch in batches:
            table = preparation.convert_input(batch)
            identifiers = _get_identifier_cells(preparation, table)
            if not input_statistics.row_count:
                output.write(_format_header(model, list(identifiers)).encode())
            output.write(_format_rows(model, table, list(identifiers.values())).encode())
            input_statistics.add_rows(table)
        if not input_statistics.row_count:
            raise UserError("the file has no rows of data")
    for warning in input_statistics.format_warnings():
        log_progress(f"Warning: {warning}")
    if output_path:
        log_progress(f"Rows predicted: {input_statistics.row_count:,}, in {output_path}.")


class _InputStatistics:
    """Counts empty rows and unknown categories, and detects a trailing total row."""

    def __init__(self, preparation: Preparation) -> None:
        self.preparation, self.row_count, self.empty_row_count = preparation, 0, 0
        self.unknown_category_counts: Counter[int] = Counter()
        self.unknown_examples: dict[int, str] = {}
        self.has_trailing_total_row = False

    def add_rows(self, table: Table) -> None:
        self.row_count += table.shape[0]
        if table.is_sparse:
            return
        last_cells = (
            column.rpartition(CELL_SEPARATOR)[2]
            for column in table.get_raw_table().columns
            if isinstance(column, str)
        )
        self.has_trailing_total_row = any(map(_TOTAL_LABEL.fullmatch, last_cells))
        is_missing = np.isnan(table.values[:, self.preparation.required_indices_])
        self.empty_row_count += int(is_missing.all(axis=1).sum())
        for index, known_codes in self.preparation.categories_.items():
            # The schema also lists the categories of held-out rows. Those of a truncated column may be known.
            if index in self.preparation.truncated_indices_:
                known_codes = np.arange(len(self.preparation.schema_.levels[index]))
            column = table.get_column(index)
            unknown_codes = column.values[column.is_present & ~np.isin(column.values, known_codes)]
            if len(unknown_codes):
                self.unknown_category_counts[index] += len(unknown_codes)
                self.unknown_examples.setdefault(index, table.levels[index][int(unknown_codes.min())])

    def format_warnings(self) -> Iterator[str]:
        for index, count in self.unknown_category_counts.items():
            name, example = self.preparation.schema_.get_column_name(index), self.unknown_examples[index]
            yield (
                f"in {count:,} of {self.row_count:,} rows, {name!r} has a category that the training rows "
                f"lack, such as {example[:40]!r}."
            )
        if self.has_trailing_total_row:
            yield "the last row is labelled as a total, and was scored like any other row."
        if self.empty_row_count:
            yield (
                f"in {self.empty_row_count:,} of {self.row_count:,} rows, every column that the model "
                "uses is empty. Their predictions come from imputed values alone."
            )


@contextmanager
def _open_output(path: Path | None, input_paths: Sequence[FilePath]) -> Iterator[IO[bytes]]:
    """A temporary file, whose content is written to `path` or standard output only if the block succeeds."""
    path = path and path.expanduser()
    if path and path.is_dir():
        raise UserError(f"--out {path} is a directory. Name a file.")
    if path and path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".npz", ".gz", ".zip"):
        raise UserError(f"--out {path}: predictions are written as CSV. Name a .csv file.")
    input_files = [Path(input_path).expanduser() for input_path in input_paths]
    if (
        path
        and path.is_file()
        and any(input_file.is_file() and path.samefile(input_file) for input_file in input_files)
    ):
        raise UserError(f"--out {path} is an input of this command. Name another file.")
    if path is None or (path.exists() and not path.is_file()):  # A stream or a device cannot be replaced.
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            with path.open("wb") if path else nullcontext(sys.stdout.buffer) as stream:
                shutil.copyfileobj(file, stream)
                stream.flush()
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary_path.open("wb") as output:
            if path.exists():
                shutil.copymode(path, temporary_path)
            yield output
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _get_identifier_cells(preparation: Preparation, table: Table) -> dict[str, list[str]]:
    """The text of the identifier columns that the file has, by name."""
    schema, indices = preparation.schema_, preparation.identifier_indices_
    if table.is_sparse:
        columns = list(to_dense(table.values[:, indices]).T)
    else:
        raw_table = table.get_raw_table().drop_padding_columns(schema.column_count)
        indices = [index for index in indices if index not in raw_table.absent_indices]
        columns = [raw_table.columns[index] for index in indices]
    return {
        schema.get_column_name(index): get_cells(column)
        for index, column in zip(indices, columns, strict=True)
    }


def _format_header(model: Model, identifier_names: list[str]) -> str:
    classes = [] if model.calibrator is None or model.classes_ is None else model.classes_.tolist()
    result_names = ["prediction", *(f"probability_{name}" for name in classes)]
    # On a collision, the identifier is renamed.
    names = [f"input_{name}" if name in result_names else name for name in identifier_names]
    return ",".join(map(_escape_text, [*names, *result_names])) + "\n"


def _format_rows(model: Model, table: Table, identifier_columns: list[list[str]]) -> str:
    scores = model.decision_function(table)
    predictions = model.convert_to_predictions(scores)
    columns = [_escape_cells(cells) for cells in identifier_columns]
    if model.classes_ is None:
        columns.append(_format_numbers(predictions[:, None]))
    else:
        escaped_labels = {name: _escape_text(str(name)) for name in model.classes_.tolist()}
        columns.append(list(map(escaped_labels.__getitem__, predictions.tolist())))
    if model.calibrator:
        columns.append(_format_numbers(model.calibrator.predict_proba(scores)))
    return "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _format_numbers(values: np.ndarray) -> list[str]:
    """One string per row of `values`, of shape (n_rows, n_columns). Each number round-trips exactly."""
    # Several times faster than `repr`.
    return msgspec.json.encode(values.tolist())[2:-2].decode().split("],[")


def _escape_cells(cells: list[str]) -> list[str]:
    return [cell if cell.isalnum() else _escape_text(cell) for cell in cells]


def _escape_text(text: str) -> str:
    """A CSV cell that a spreadsheet displays rather than evaluates."""
    text = text.strip()
    if text.startswith(_FORMULA_PREFIXES) and len(text) > 1 and not _SIGNED_NUMBER.fullmatch(text):
        text = "'" + text
    return '"{}"'.format(text.replace('"', '""')) if _CSV_SPECIAL_CHARACTER.search(text) else text
