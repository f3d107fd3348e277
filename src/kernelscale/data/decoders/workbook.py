"""Decode one sheet of an Excel or OpenDocument workbook, as its CSV export would be."""

import csv
import io
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kernelscale.data.decoders.delimited import DelimitedReader, decode_delimited
from kernelscale.data.decoders.text import TextReader
from kernelscale.data.limits import check_archive_size, check_shape
from kernelscale.data.raw_table import format_cell
from kernelscale.data.table import FileContents
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError


def decode_workbook(path: Path, sheet_name: str | None, keep_empty_rows: bool) -> FileContents:
    """`sheet_name` is required if several visible sheets have a table, and ignored if only one has."""
    if zipfile.is_zipfile(path):
        check_archive_size(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _select_sheet(workbook, sheet_name)
    except CalamineError as error:
        raise UserError(
            f"this workbook is truncated, encrypted, too large, or in another format than {path.suffix} "
            f"({str(error)[:100]}). Save it again as .xlsx or CSV"
        ) from error
    text = TextReader(_iterate_csv_lines(sheet))
    reader = DelimitedReader(text, text.peek_sample_lines(), keep_empty_rows=keep_empty_rows, delimiter=",")
    return replace(decode_delimited(reader, decimal_mark="."), format=path.suffix[1:].upper())


def _select_sheet(workbook: CalamineWorkbook, sheet_name: str | None) -> CalamineSheet:
    worksheets = [item for item in workbook.sheets_metadata if item.typ == SheetTypeEnum.WorkSheet]
    matching_names = [
        item.name for item in worksheets if item.name.casefold() == (sheet_name or "").casefold()
    ]
    visible_names = [item.name for item in worksheets if item.visible == SheetVisibleEnum.Visible]
    loaded_sheets = (
        workbook.get_sheet_by_name(name, load_merged_cells=False) for name in matching_names or visible_names
    )
    sheets = [sheet for sheet in loaded_sheets if sheet.height]
    if not sheets:
        raise UserError(
            f"the sheet {matching_names[0]!r} is empty" if matching_names else "the workbook is empty"
        )
    # Ignore single-row and single-column sheets (usually notes) if another sheet has a table.
    sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets
    if len(sheets) > 1:
        cause = "several sheets have cells" if sheet_name is None else f"there is no sheet {sheet_name!r}"
        raise UserError(
            f"{cause}. Select one with --sheet: {', '.join(repr(sheet.name) for sheet in sheets)}"
        )
    check_shape(sheets[0].height, sheets[0].width)
    return sheets[0]


def _iterate_csv_lines(sheet: CalamineSheet) -> Iterator[str]:
    line = io.StringIO()
    writer = csv.writer(line, lineterminator="\n")
    for row in sheet.iter_rows():
        check_deadline()
        writer.writerow([format_cell(value) for value in row])
        yield line.getvalue().replace("\0", "\ufffd")
        line.seek(0)
        line.truncate()
