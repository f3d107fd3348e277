"""Compare the compiled parsers with Python's `float`, `dict` and `csv`."""

import csv
import io

import numpy as np
import pytest

from kernelscale.data import columns, numerals
from kernelscale.data.byte_parsers import factorize_cells, parse_decimals, split_columns
from kernelscale.data.decoders import delimited
from kernelscale.data.files import read_table
from kernelscale.utils.errors import UserError


def generate_cells(rng, characters, max_length, cell_count):
    lengths = rng.integers(max_length + 1, size=cell_count)
    return [
        "".join(row[:length])
        for row, length in zip(rng.choice(characters, (cell_count, max_length)), lengths, strict=True)
    ]


def assert_equal_to_float(cells):
    """Assert that each parsed cell equals `float(cell)` bitwise. Return the unparsed cells."""
    numbers, unparsed_indices, unparsed_text = parse_decimals("\0".join(cells), ".")
    unparsed_cells = [cells[index] for index in unparsed_indices]
    assert unparsed_text == "\0".join(unparsed_cells)
    expected = np.array([float(cell or "nan") for cell in np.delete(cells, unparsed_indices)])
    assert np.delete(numbers, unparsed_indices).tobytes() == expected.tobytes()
    return unparsed_cells


def test_decimal_rounding_matches_float():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=5000) * 10.0 ** rng.integers(-150, 150, 5000)).tolist()
    cells = [format(value, spec) for value in values for spec in ("", ".18e", ".3E")]
    cells += [
        *map(str, rng.random(5000).tolist()),
        "-0.0",
        "+.5",
        " 7.",
        "0e-99",
        "",
        "0.000000000000000000001",
    ]
    # Some large integers, such as 6.462E+21, are rounding ties.
    assert len(assert_equal_to_float(cells)) < len(cells) / 1000


def test_ties_and_extreme_decimals_fall_back_to_float():
    cells = [str(2**53 + 1), "4503599627370497.5", "1" * 20, "1e309", "5e-324", "1e" + "9" * 30]
    assert assert_equal_to_float(cells) == cells


def test_malformed_decimals_are_not_parsed():
    cells = generate_cells(np.random.default_rng(0), [*"0123456789" * 2, *"..-+eE ,é"], 8, 5000)
    assert 1000 < len(assert_equal_to_float(cells)) < 4000


def test_factorize_cells_matches_dict_fromkeys():
    cells = generate_cells(np.random.default_rng(0), [*"ab é😀"], 6, 3000)
    codes, distinct_text = factorize_cells("\0".join(cells))
    assert distinct_text.split("\0") == list(dict.fromkeys(cells))
    assert np.array(distinct_text.split("\0"))[codes].tolist() == cells


@pytest.mark.parametrize("characters", ["abé ", 'ab,"\né'])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_split_columns_inverts_csv_writer(characters, quoting):
    cells = generate_cells(np.random.default_rng(0), [*characters], 20, 200)
    rows, text = [(cells[index], "1", cells[index + 100]) for index in range(100)], io.StringIO()
    writer = csv.writer(text, quoting=quoting, lineterminator="\n")
    writer.writerows(rows[:60])
    consumed_text = text.getvalue()
    writer.writerows(rows[60:])
    expected_columns = list(map("\0".join, zip(*rows[:60], strict=True)))
    assert split_columns(text.getvalue(), ",", True, 3, 60) == (expected_columns, 60, consumed_text)


@pytest.mark.parametrize("delimiter", ",\t ")
def test_compiled_reader_matches_python_reader(tmp_path, monkeypatch, delimiter):
    irregular_lines = [
        "",
        "\n",
        ",,\n",
        '"","",""\n',
        "\u00a0,,\n",
        '1,"a\nb",2\n',
        "1,a,2,\n",
        "1,a\n1,a,2,3\n",
    ]
    irregular_lines += [
        '1,5" x,2\n',
        '1, "a" ,2\n',
        '1,"a"b,2\n',
        '1,"a\n',
        "NA,a,?\n",
        "1.234,a,1e400\n",
        "1,a,2",
        "a,b,c\n",
    ]
    rows = "".join(f"{index / 4}, é{index % 3},{index % 2 or ''}{index % 5}\n" for index in range(40))
    monkeypatch.setattr(delimited, "_MAX_BLOCK_CHARACTERS", 50)
    for line in irregular_lines:
        path, results = tmp_path / "data", []
        path.write_text(
            f'a,b,c\n1,"x\ny",2\n{rows}{line}{rows * line.endswith("\n")}'.replace(",", delimiter)
        )
        for threshold in np.inf, 0:
            monkeypatch.setattr(delimited, "MIN_CHARACTERS_TO_COMPILE", threshold)
            monkeypatch.setattr(columns, "MIN_CHARACTERS_TO_COMPILE", threshold)
            monkeypatch.setattr(numerals, "MIN_CELLS_TO_COMPILE", threshold)
            try:
                table = read_table(path)
                results.append((table.values.tobytes(), table.schema))
            except UserError as error:
                results.append(str(error))
        assert results[0] == results[1], line
        if line == "1,a\n1,a,2,3\n":
            assert "line 44 has 2 cells" in results[1]


@pytest.mark.parametrize("line", ["1 2 3", " 1 2 3", "1 2 3 ", "1  2 3", "1\t2 3", "1\u00a02 3", "1 2 3\n"])
def test_compiled_reader_splits_at_any_whitespace(tmp_path, monkeypatch, line):
    monkeypatch.setattr(delimited, "MIN_CHARACTERS_TO_COMPILE", 0)
    (tmp_path / "data").write_text("a b c\n" + "4 5 6\n" * 9 + line + "\n4 5 6\n")
    assert read_table(tmp_path / "data").values.tolist() == [[4, 5, 6]] * 9 + [[1, 2, 3], [4, 5, 6]]
