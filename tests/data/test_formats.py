import datetime

import numpy as np
import pytest
import xlsxwriter

from kernelscale.data import limits
from kernelscale.data.decoders import text
from kernelscale.data.files import read_table
from kernelscale.data.split import read_split
from kernelscale.utils.errors import UserError

ARFF_HEADER = "% note\n@RELATION r\n@attribute 'a b' real\n@attribute town {'New York',Orléans,R&D}\n"
ARFF = ARFF_HEADER + "@attribute grade {1,2}\n@data\n1.5,'New York',1\n?,Orléans,2\n% note\n3,?,1\n"


def get_rows(table):
    columns = [table.get_column(index) for index in range(table.shape[1])]
    return [
        [
            None if np.isnan(value) else column.levels[int(value)] if column.levels else value
            for column, value in zip(columns, row, strict=True)
        ]
        for row in table.values
    ]


def read_table_from_text(tmp_path, content, file_encoding="utf-8", **options):
    (tmp_path / "data").write_text(content, file_encoding)
    return read_table(tmp_path / "data", **options)


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


def test_workbook_cells_preserve_their_values(tmp_path):
    rows = [[1.234, "2,5", 'a,"b"\nc', True, datetime.date(2024, 1, 31)], [7, None, "007", False, None]]
    path = write_workbook(tmp_path / "a.xlsx", empty=[], data=[["Sales"], [], list("vwxyz"), *rows])
    table = read_table(path)
    assert table.names == list("vwxyz")
    assert get_rows(table) == [
        [1.234, 2.5, 'a,"b"\nc', "True", 45322],
        [7, None, "007", "False", None],
    ]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match="truncated"):
        read_table(path)


def test_multiple_sheets_require_sheet_option(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", first=[["a", "b"], [1, 2]], second=[["a", "b"], [3, 4]])
    assert get_rows(read_table(path, sheet="second")) == [[3, 4]]
    for sheet in None, "third":
        with pytest.raises(UserError, match="--sheet: 'first', 'second'"):
            read_table(path, sheet=sheet)


def test_notes_sheet_is_skipped(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", notes=[["Read me"], ["Draft"]], data=[["a", "b"], [3, 4]])
    assert get_rows(read_table(path)) == [[3, 4]]


def test_arff_cells_preserve_their_values(tmp_path):
    table = read_table_from_text(tmp_path, ARFF + "4,R&D,2\n")
    assert table.names == ["a b", "town", "grade"]
    assert get_rows(table) == [
        [1.5, "New York", "1"],
        [None, "Orléans", "2"],
        [3, None, "1"],
        [4, "R&D", "2"],
    ]


def test_arff_unquotes_values_after_unquoted_first_row(tmp_path):
    table = read_table_from_text(tmp_path, ARFF_HEADER + "@data\n1,Orléans\n2,'New York'\n")
    assert get_rows(table) == [[1, "Orléans"], [2, "New York"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "4,Orl", "truncated"),
        (ARFF + "4\n", "truncated"),
        (ARFF_HEADER + "@data\n{0 1}\n", "sparse ARFF"),
        (ARFF_HEADER + "@attribute s string\n@data\n1,R&D,a\n", "string attributes"),
    ],
)
def test_reject_invalid_arff(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read_table_from_text(tmp_path, content)


@pytest.mark.parametrize(
    ("limit_name", "limit_value"), [("MAX_CELLS", 50), ("MAX_COLUMNS", 2), ("MAX_BYTES", 7000)]
)
def test_limits_apply_to_workbooks_and_arff(tmp_path, monkeypatch, limit_name, limit_value):
    path = write_workbook(tmp_path / "a.xlsx", data=[[1, 2, 3]] * 100)
    monkeypatch.setattr(limits, limit_name, limit_value)
    with pytest.raises(UserError, match="over the limit"):
        read_table(path)
    with pytest.raises(UserError, match="over the limit"):
        read_table_from_text(tmp_path, ARFF + "3,?,1\n" * 2000)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_detect_encoding_after_many_ascii_chunks(tmp_path, monkeypatch, encoding):
    monkeypatch.setattr(text, "_CHUNK_BYTES", 64)
    table = read_table_from_text(tmp_path, "x,town\r\n" + "1,Paris\r\n" * 50 + "2,Crèvecœur €\r\n", encoding)
    assert get_rows(table) == [[1, "Paris"]] * 50 + [[2, "Crèvecœur €"]]


def test_explicit_encoding_is_used_or_rejected(tmp_path):
    assert get_rows(read_table_from_text(tmp_path, "x,town\n1,Омск\n", "cp1251", encoding="cp1251")) == [
        [1, "Омск"]
    ]
    for encoding, message in ("ascii", "not valid ascii"), ("base64", "not a known text encoding"):
        with pytest.raises(UserError, match=message):
            read_table(tmp_path / "data", encoding=encoding)


@pytest.mark.parametrize("delimiter", " \t,")
def test_read_r_export_with_unnamed_row_name_column(tmp_path, delimiter):
    rows = [['"x"', '"kind"'], *([f'"{7 * i}"', str(i / 4), f'"{"ab"[i % 2]}"'] for i in range(30))]
    table = read_table_from_text(tmp_path, "".join(delimiter.join(row) + "\n" for row in rows))
    assert table.names == ["row name", "x", "kind"]
    assert get_rows(table)[1] == [7, 0.25, "b"]


@pytest.mark.parametrize("cell", ['"Hi" she said', '"Hi she said', '"Hi", "Ho" he said', '5" nails'])
def test_tsv_quotes_are_literal_text(tmp_path, cell):
    table = read_table_from_text(tmp_path, f'x\ttext\n1\t{cell}\n2\tplain\n3\tsix 6"\n')
    assert get_rows(table) == [[1, cell], [2, "plain"], [3, 'six 6"']]


def test_tsv_quoted_cell_preserves_newline(tmp_path):
    table = read_table_from_text(tmp_path, 'x\ttext\n1\t"a\n""b"" c"\n2\tplain\n')
    assert get_rows(table) == [[1, 'a\n"b" c'], [2, "plain"]]


@pytest.mark.parametrize(
    ("cell", "is_code"), [("2A004", True), ("98033-6314", True), ("none!", False), ("12kg", False)]
)
def test_numeric_column_accepts_code_and_rejects_other_text(write_csv, cell, is_code):
    path = write_csv({"zip": [*range(75001, 75040), cell], "kind": ["a", "b"] * 20})
    if is_code:
        assert cell in read_split(path).train.X.levels[0]
    else:
        with pytest.raises(UserError, match=f"{cell}.*--drop zip"):
            read_split(path)
