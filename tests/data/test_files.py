import bz2
import gzip
import lzma
import zipfile

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelscale.data import limits
from kernelscale.data.files import read_contents, read_table
from kernelscale.data.numerals import parse_float_literals, parse_numeral
from kernelscale.data.split import read_split
from kernelscale.utils.deadline import DeadlineExceeded, limit_time
from kernelscale.utils.errors import UserError

COLUMN_NAMES = ["size", "price", "town", "class"]
rng = np.random.default_rng(0)
NUMBERS = np.c_[rng.normal(size=40).round(2), rng.uniform(500, 9000, 40).round(1)]
TOWNS = rng.choice(["New York", "Orléans", "Paris"], 40).tolist()
CLASSES = rng.choice(["no", "yes"], 40).tolist()


def format_csv(delimiter=",", format_number=str, header=True):
    rows = [
        [*map(format_number, x), *text_cells] for x, *text_cells in zip(NUMBERS, TOWNS, CLASSES, strict=True)
    ]
    return "".join(delimiter.join(row) + "\n" for row in [COLUMN_NAMES] * header + rows)


def format_decimal_comma(number):
    return str(number).replace(".", ",")


def write_file(directory, content, name="data.csv"):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def assert_equals_reference_table(table, names=COLUMN_NAMES):
    assert table.names == names
    np.testing.assert_allclose(table.values[:, :2], NUMBERS)
    for index, expected in ((2, TOWNS), (3, CLASSES)):
        assert [table.levels[index][int(code)] for code in table.values[:, index]] == expected


CLEAN_CSV = format_csv()
CLEAN_LINES = CLEAN_CSV.splitlines(keepends=True)
EXPORT_VARIANTS = {
    "clean": CLEAN_CSV,
    "tabs": format_csv("\t"),
    "tabs and decimal commas": format_csv("\t", format_decimal_comma),
    "semicolons": format_csv(";"),
    "semicolons and decimal commas": format_csv(";", format_decimal_comma),
    "quoted decimal commas": format_csv(",", lambda x: f'"{format_decimal_comma(x)}"'),
    "thousands": format_csv(",", lambda x: f'"{x:,}"'),
    "German thousands": format_csv(";", lambda x: f"{x:,}".translate(str.maketrans(",.", ".,"))),
    "French currency": format_csv(";", lambda x: f"{x:,} €".replace(",", "\u202f").replace(".", ",")),
    "percentages": format_csv(",", lambda x: f"{100 * x:.0f}%"),
    "spaces after commas": format_csv(", "),
    "trailing delimiter in the header": CLEAN_CSV.replace("class", "class,"),
    "trailing delimiter in the rows": CLEAN_CSV.replace("\n", ",\n").replace("class,", "class"),
    "spaces before quotes": CLEAN_CSV.replace(",Paris,", ',   "Paris",'),
    "spaces around quotes": CLEAN_CSV.replace(",yes", ',  "yes"  ').replace("town", ' "town" '),
    "tabs around quotes": CLEAN_CSV.replace(",Paris,", ',\t"Paris"\t,'),
    "title with quotes": '"Sales" by town\n' + CLEAN_CSV,
    "non-breaking space": CLEAN_CSV.replace("New York", "New\u00a0York", 1),
    "BOM": "\ufeff" + CLEAN_CSV,
    "Windows-1252": CLEAN_CSV.encode("cp1252"),
    "UTF-16": format_csv("\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN_CSV).encode("utf-16-be"),
    "letter case and spaces": CLEAN_CSV.replace("New York", "new  york", 2).replace(",no", ",NO", 3),
    "CRLF": CLEAN_CSV.replace("\n", "\r\n"),
    "CR": CLEAN_CSV.replace("\n", "\r"),
    "no final line terminator": CLEAN_CSV.rstrip(),
    "title": "Sales, by town\n\n" + CLEAN_CSV,
    "padded title": "Sales 2024,,,\n,,,\n" + CLEAN_CSV,
    "comments": "# Sales, by town, 2024, final\n# n = 40\n" + CLEAN_CSV,
    "metadata lines": "Station,12\nYear,2024\n\n" + CLEAN_CSV,
    "padded metadata lines": "Station,12,,\nYear,2024,,\n,,,\n" + CLEAN_CSV,
    "concatenated": "\ufeff" + "".join([*CLEAN_LINES[:9], "\ufeff", CLEAN_LINES[0], *CLEAN_LINES[9:]]),
    "delimiter hint": "sep=;\n" + format_csv(";"),
    "empty rows": CLEAN_CSV.replace("yes\n", "yes\n\n,,,\n  \n"),
    "empty columns": CLEAN_CSV.replace("\n", ",,\n"),
    "decomposed accents": CLEAN_CSV.replace("é", "e\u0301", 1),
    "combined": ("\ufeffVentes;;;\n" + format_csv(";", format_decimal_comma) + ";;;\n").replace("\n", "\r\n"),
}


@pytest.mark.parametrize("variant", EXPORT_VARIANTS)
def test_export_variant_equals_clean_file(tmp_path, variant):
    assert_equals_reference_table(read_contents(write_file(tmp_path, EXPORT_VARIANTS[variant])).table)


@pytest.mark.parametrize(
    "content",
    [format_csv(header=False), format_csv(";", format_decimal_comma, header=False)],
    ids=["plain", "French"],
)
def test_headerless_first_row_is_data(tmp_path, content):
    assert_equals_reference_table(read_contents(write_file(tmp_path, content)).table, names=None)


@pytest.mark.parametrize("names", [["0", "1", "2", "3"], ["400", "410", "town", "class"]])
def test_numeric_column_names_are_a_header(tmp_path, names):
    assert_equals_reference_table(
        read_contents(write_file(tmp_path, ",".join(names) + "\n" + format_csv(header=False))).table, names
    )


def test_read_space_aligned_columns(tmp_path):
    path = write_file(tmp_path, "".join(f"{a:9} {b:9}\n" for a, b in NUMBERS))
    np.testing.assert_array_equal(read_contents(path).table.values, NUMBERS)


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_read_compressed_file_and_reject_truncation(tmp_path, suffix, module):
    compressed = module.compress(CLEAN_CSV.encode())
    assert_equals_reference_table(read_contents(write_file(tmp_path, compressed, f"data.csv.{suffix}")).table)
    with pytest.raises(UserError, match="truncated"):
        read_contents(write_file(tmp_path, compressed[:-30], f"truncated.csv.{suffix}"))


def test_zip_archive_equals_clean_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", CLEAN_CSV)
    assert_equals_reference_table(read_contents(tmp_path / "data.zip").table)


def test_read_parquet_and_reject_truncation(tmp_path):
    path = tmp_path / "data.parquet"
    rows = duckdb.read_csv(str(write_file(tmp_path, CLEAN_CSV)), dtype={"class": "VARCHAR"})
    rows.select("*, 7 AS __index_level_0__").write_parquet(str(path))
    assert_equals_reference_table(read_contents(path).table)
    with pytest.raises(UserError, match="truncated"):
        read_contents(write_file(tmp_path, path.read_bytes()[:-50], "truncated.parquet"))


def test_read_npz_with_test_arrays(tmp_path):
    images = NUMBERS.reshape(40, 2, 1)
    np.savez(
        tmp_path / "a.npz", x_train=images[:30], y_train=CLASSES[:30], x_test=images[30:], y_test=CLASSES[30:]
    )
    contents = read_contents(tmp_path / "a.npz")
    np.testing.assert_array_equal(contents.table.values, NUMBERS)
    assert (contents.train_row_count, contents.labels.levels[0]) == (30, ["no", "yes"])


def test_npz_byte_labels_are_decoded(tmp_path):
    np.savez(tmp_path / "a.npz", X=NUMBERS, y=[town.encode() for town in TOWNS])
    assert read_contents(tmp_path / "a.npz").labels.levels[0] == sorted(set(TOWNS))


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", X=NUMBERS, y=np.array(CLASSES, object))
    with pytest.raises(UserError, match="pickle"):
        read_contents(tmp_path / "a.npz")


def test_file_name_is_not_a_glob_pattern(tmp_path):
    write_file(tmp_path, format_csv(header=False), "a1.csv")
    assert_equals_reference_table(read_contents(write_file(tmp_path, CLEAN_CSV, "a[1].csv")).table)


@pytest.mark.parametrize("marker", ["", "NA", "?", "n/a", "#DIV/0!", "NaN", "inf", "#NV", "#¡DIV/0!"])
def test_missing_value_marker_is_nan(tmp_path, marker):
    table = read_contents(write_file(tmp_path, CLEAN_CSV + f"{marker},3,Paris,no\n")).table
    np.testing.assert_array_equal(table.values[:, 0], [*NUMBERS[:, 0], np.nan])


INVALID_FILES = {
    "empty": ("", "is empty"),
    "blank": ("\n \n", "is empty"),
    "header only": ("a,b,c\n", "no rows"),
    "truncated between cells": (CLEAN_CSV + "1.5,20", "line 42 has 2 cells.*truncated"),
    "truncated in the label": (CLEAN_CSV + "1.5,20,Paris,ye", "truncated"),
    "truncated in a quoted cell": (CLEAN_CSV + '1.5,20,Paris,"ye', "line 42 has a quotation mark"),
    "short first rows": ("1,2,a\n3,4,b\n" + format_csv(header=False), "line 1 has 3 cells"),
    "long row": (CLEAN_CSV + "1,2,Paris,no,5\n" + format_csv(header=False), "line 42 has 5 cells"),
    "typo": (CLEAN_CSV + "1.5,2O,Paris,no\n", "'price' holds numbers, but data row 41 has '2O'"),
    "two decimal separators": (format_csv(";", format_decimal_comma) + "1.5;2;Paris;no\n", "'size'.*'1.5'"),
    "ambiguous separator": ("a;b\n" + "1.234;x\n987;y\n" * 20, "could be 1.234 or 1234"),
    "binary": (bytes(range(256)), "not text.*--encoding"),
    "text in numeric column": (CLEAN_CSV + "1.5,unknown,Paris,no\n", "'unknown'.*--drop price"),
    "LIBSVM unsorted": ("1 1:2 2:3\n" * 6 + "1 2:2 1:3\n" + "1 1:2 2:3\n" * 9, "line 7 of.*sorted"),
    "LIBSVM precomputed": ("1 0:1 1:4 2:2\n-1 0:2 1:2 2:9\n", "precomputed-kernel"),
    "one column": ("a\n1\n2\n", "single column, named 'a'"),
    "LIBSVM truncated in a pair": ("1 1:2 2:3\n" * 5 + "1 1:2 2:", "truncated"),
    "LIBSVM truncated between pairs": ("1 1:2 2:3\n" * 5 + "1 1:2", "truncated"),
}


@pytest.mark.parametrize("case", INVALID_FILES)
def test_invalid_file_error_includes_path_and_cause(tmp_path, case):
    content, cause = INVALID_FILES[case]
    with pytest.raises(UserError, match=f"data.csv: .*{cause}") as error_info:
        read_split(write_file(tmp_path, content))
    assert "\n" not in str(error_info.value)


def test_reject_missing_file_and_directory(tmp_path):
    with pytest.raises(UserError, match="no such file"):
        read_contents(tmp_path / "absent.csv")
    for name in "data.csv", "data.parquet", "data.xlsx":
        (tmp_path / name).mkdir()
        with pytest.raises(UserError, match=r"cannot be read .*directory"):
            read_contents(tmp_path / name)


def test_reject_oversized_file_before_reading(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(UserError, match="limit of 500 MB"):
        read_contents(tmp_path / "huge.csv")


def test_limits_apply_after_decompression(tmp_path, monkeypatch):
    path = write_file(tmp_path, gzip.compress(CLEAN_CSV.encode() * 50), "data.csv.gz")
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(UserError, match="limit of 1,000 cells"):
        read_contents(path)
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with pytest.raises(UserError, match="MB, uncompressed"):
        read_contents(path)


@settings(derandomize=True, deadline=None)
@given(st.integers(-(10**12), 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numerals_round_trip(cents, separators):
    numeral = f"{cents / 100:,.2f}".translate(str.maketrans(",.", separators))
    assert parse_numeral(numeral, separators[1]) == cents / 100


@pytest.mark.parametrize("text", ["5'11", "1, 2", "1, 234", "1 ,5", "12€50", "5%10", "(200) 555", "12 34"])
def test_symbol_between_digits_is_not_a_numeral(text):
    assert np.isnan([parse_numeral(text, separator) for separator in ".,"]).all()


@pytest.mark.parametrize(
    ("text", "expected"), [("$ -", 0), ("-   €", 0), ("₹1,250.5", 1250.5), ("($ 1'200)", -1200), ("'-1'", -1)]
)
def test_symbols_around_numeral_are_parsed(text, expected):
    assert parse_numeral(text, ".") == expected


@pytest.mark.parametrize(
    "content", ["0,1,2\n" + "0,1,2\n5,3,7\n" * 10, "3+,no\n" + "3+,no\n1,no\n2,yes\n0,no\n" * 5]
)
def test_data_row_equal_to_ambiguous_header_is_retained(tmp_path, content):
    assert read_table(write_file(tmp_path, content)).shape[0] == 20


def test_first_row_with_empty_cells_is_data(tmp_path):
    table = read_table(write_file(tmp_path, "1.5,,,no\n" + format_csv(header=False)))
    assert (table.names, table.shape) == (None, (41, 4))


def test_duplicate_column_names_are_suffixed(tmp_path):
    table = read_table(write_file(tmp_path, "a,a,a (2),a\n" + format_csv(header=False)))
    assert_equals_reference_table(table, ["a", "a (2)", "a (2) (2)", "a (3)"])


def test_trailing_delimiter_in_header_with_integer_columns(tmp_path):
    rows = "".join(f"{index % 3},{index % 4},{CLASSES[index]}\n" for index in range(40))
    table = read_table(write_file(tmp_path, "a,b,kind,\n" + rows))
    assert (table.names, table.shape, table.levels[2]) == (["a", "b", "kind"], (40, 3), ["no", "yes"])


def test_read_table_raises_after_deadline(tmp_path):
    with limit_time(0), pytest.raises(DeadlineExceeded):
        read_table(write_file(tmp_path, CLEAN_CSV))


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text("019eE.+- ", min_size=1, max_size=7))
def test_float_fast_path_matches_numeral_parser(cell):
    numbers, expected = parse_float_literals(cell, ".", 1), parse_numeral(cell.strip(), ".")
    if numbers is None:
        assert np.isnan(expected) or " " in cell or cell.endswith("-")
    else:
        np.testing.assert_equal(numbers[0], expected if np.isfinite(expected) else np.nan)
