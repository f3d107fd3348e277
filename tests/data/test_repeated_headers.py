"""In concatenated files without a numeric column, repeated headers are skipped and data rows retained."""

import numpy as np
import pandas as pd
import pytest

from kernelscale.data.batches import iterate_batches
from kernelscale.data.decoders import delimited
from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data.raw_table import get_cells

HEADER = "colour,shape"


def sample_rows(row_count):
    rng = np.random.default_rng(0)
    colours, shapes = rng.choice(["blue", "green"], row_count), rng.choice(["flat", "round"], row_count)
    return list(map("{},{}".format, colours, shapes, strict=True))


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def get_lines(table):
    return list(map(",".join, zip(*map(get_cells, table.get_raw_table().columns), strict=True)))


@pytest.mark.parametrize("min_characters_to_compile", [0, 10**9])
@pytest.mark.parametrize("part_row_count", [5, 2500], ids=["within the sample", "beyond the sample"])
def test_repeated_header_is_skipped(tmp_path, monkeypatch, part_row_count, min_characters_to_compile):
    monkeypatch.setattr(delimited, "MIN_CHARACTERS_TO_COMPILE", min_characters_to_compile)
    rows = sample_rows(part_row_count)
    table = read_table(write_lines(tmp_path / "data.csv", [HEADER, *rows] * 3))
    assert (table.names, get_lines(table)) == (HEADER.split(","), rows * 3)


def test_repeated_header_of_free_text_column_is_skipped(tmp_path):
    rows = [f"message number {index} arrived,{'spam' if index % 3 else 'ham'}" for index in range(20)]
    table = read_table(write_lines(tmp_path / "data.csv", ["text,label", *rows[:9], "text,label", *rows[9:]]))
    assert (table.names, get_lines(table)) == (["text", "label"], rows)


HEADERLESS_FILES = {
    "shared value": ["red,flat", *sample_rows(20)] * 2,
    "one cell determines the row": ["cat,meow", *["dog,bark", "cow,moo"] * 10] * 2,
    "frequent row": [line for row in sample_rows(20) for line in ("red,square", row)],
    "sorted": ["red,square"] * 2 + sample_rows(20),
    "equal cells": ["unknown,unknown", *sample_rows(20)] * 2,
}


@pytest.mark.parametrize("case", HEADERLESS_FILES)
def test_duplicate_of_first_data_row_is_retained(tmp_path, case):
    table = read_table(write_lines(tmp_path / "data.csv", HEADERLESS_FILES[case]))
    assert (table.names, get_lines(table)) == (None, HEADERLESS_FILES[case])


MESSAGES = [f"key{index},message number {index} arrived by post today" for index in range(12)]
RARE_FIRST_ROWS = ["red,square", *sample_rows(10)] * 3
# The header, the data rows, and the lines of the file.
PREDICTION_INPUT_CASES = {
    "rows that resemble headers": (HEADER, RARE_FIRST_ROWS, RARE_FIRST_ROWS),
    "headers that resemble rows": ("key,text", MESSAGES * 3, ["key,text", *MESSAGES] * 3),
    "one row for each header": (HEADER, sample_rows(12), [f"{HEADER}\n{row}" for row in sample_rows(12)]),
    "category equal to its name": ("town", ["city", "town"] * 9, ["town", *["city", "town"] * 9]),
}


@pytest.mark.parametrize("batch_row_count", [4, 15, 100])
@pytest.mark.parametrize("case", PREDICTION_INPUT_CASES)
def test_schema_separates_headers_from_rows(tmp_path, case, batch_row_count):
    header, rows, lines = PREDICTION_INPUT_CASES[case]
    preparation = Preparation().fit(pd.DataFrame([row.split(",") for row in rows], columns=header.split(",")))
    path = write_lines(tmp_path / "new.csv", lines)
    assert get_lines(preparation.convert_input(read_table(path))) == rows
    batches = iterate_batches(path, preparation.schema_, preparation.required_indices_, batch_row_count)
    assert [line for batch in batches for line in get_lines(preparation.convert_input(batch))] == rows
