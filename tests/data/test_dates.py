"""Date parsing, and the invariance of the features to the date format."""

from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from kernelscale.data.dates import ParsedDates, is_date, parse_date
from kernelscale.data.files import read_table
from kernelscale.data.preparation import Preparation
from kernelscale.data.split import read_split
from kernelscale.data.steps import describe_steps
from kernelscale.utils.errors import UserError

DAY_OFFSETS = np.random.default_rng(0).integers(700, size=60).tolist()
DATES = [datetime(2024, 1, 1) + timedelta(offset) for offset in DAY_OFFSETS]
# The spreadsheet serial number of 1 January 2024 is 45292.
SERIAL_DATES = [45292 + offset for offset in DAY_OFFSETS]
DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d/%m/%Y",
    "%m/%d/%y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%d-%b-%y",
    "%B %d, %Y",
]
DATE_FORMATS += ["%d%b%Y"]


@pytest.fixture
def fit_preparation(write_csv):
    def fit_on_cells(cells, column_name="signup_date"):
        path = write_csv(
            {column_name: cells, "x": np.sin(range(60)), "kind": ["a", "b"] * 30}, delimiter="\t"
        )
        return Preparation().fit(read_split(path).labelled.X)

    return fit_on_cells


@pytest.fixture
def read_cells(write_csv):
    return lambda cells: read_table(write_csv({"signup_date": cells, "x": [0] * len(cells)}, "new", "\t"))


def format_dates(date_format):
    return [date.strftime(date_format) for date in DATES]


@pytest.mark.parametrize(
    "cells", [*map(format_dates, DATE_FORMATS), SERIAL_DATES], ids=lambda cells: str(cells[0])
)
def test_features_are_invariant_to_date_format(fit_preparation, read_cells, cells):
    iso_cells = format_dates(DATE_FORMATS[0])
    expected = (SERIAL_DATES - np.mean(SERIAL_DATES)) / np.std(SERIAL_DATES)
    for training_cells, new_cells in (iso_cells, cells), (cells, iso_cells), (cells, cells):
        preparation = fit_preparation(training_cells)
        assert describe_steps(preparation).dates == ["signup_date"]
        np.testing.assert_allclose(preparation.transform(read_cells(new_cells))[:, 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 18:00",
        "2024-01-31T18:00:00.000Z",
        "2024-01-31T23:30:00+05:30",
        "2024/1/31 13:00 -0500",
        "31.01.24 18:00:00 UTC",
        "1/31/2024 6:00 PM",
        "31 janv. 2024 18:00",
        "Wednesday, January 31st, 2024 6:00pm",
    ],
)
def test_timestamp_is_parsed_as_serial_number(cell):
    assert np.nanmax(parse_date(cell)) == 45322.75
    assert ParsedDates.from_levels([cell]).get_serials("unspecified") == 45322.75


@pytest.mark.parametrize(
    "cell", ["1.2.10", "10-11-12", "2024-02-30", "31/31/2024", "12 Oak 24", "2024-01", "1/2"]
)
def test_codes_and_invalid_dates_are_not_dates(cell):
    assert not is_date(cell)


def test_data_frame_dates_match_text_dates(fit_preparation, read_cells):
    preparation = fit_preparation(DATES)
    expected = preparation.transform(read_cells([*DATES, "NaT"]))
    for dates in (
        DATES,
        [date.replace(hour=2, tzinfo=timezone(timedelta(hours=2))) for date in DATES],
        SERIAL_DATES,
    ):
        frame = pd.DataFrame({"signup_date": [*dates, None], "x": 0})
        np.testing.assert_array_equal(preparation.transform(frame), expected)


def test_later_dates_are_clipped_to_the_training_range(fit_preparation, read_cells):
    features = fit_preparation(DATES).transform(read_cells([max(DATES), "2040-01-01"]))
    assert features[0, 0] == features[1, 0]


def test_empty_date_column_is_imputed(fit_preparation, read_cells):
    features = fit_preparation(DATES).transform(read_cells(["", ""]))
    np.testing.assert_allclose(
        features[:, 0], (np.median(SERIAL_DATES) - np.mean(SERIAL_DATES)) / np.std(SERIAL_DATES), atol=0.05
    )


def test_ambiguous_date_uses_the_training_order(fit_preparation, read_cells):
    for date_format, expected in ("%d/%m/%Y", "2024-03-02"), ("%m/%d/%Y", "2024-02-03"):
        features = fit_preparation(format_dates(date_format)).transform(read_cells(["02/03/2024", expected]))
        assert features[0, 0] == features[1, 0]


@pytest.mark.parametrize(
    ("training_format", "cells", "message"),
    [
        ("%Y-%m-%d", ["02/03/2024"], "could be 2024-03-02 or 2024-02-03"),
        ("%d/%m/%Y", ["02/03/2024", "02/13/2024"], "could be 2024-03-02 or 2024-02-03"),
        ("%Y-%m-%d", ["2024-02-30 10:00:00"], "holds dates in the training rows, but '2024-02-30"),
        ("%Y-%m-%d", ["2024"], "holds dates in the training rows, but '2024'"),
        ("%Y-%m-%d", ["1706659200"], "holds dates in the training rows, but '1706659200'"),
    ],
)
def test_reject_ambiguous_or_invalid_new_dates(fit_preparation, read_cells, training_format, cells, message):
    with pytest.raises(UserError, match=message):
        fit_preparation(format_dates(training_format)).transform(read_cells(cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (format_dates("%m/01/%Y"), "could be .* year-month-day"),
        (["13/01/2024", "01/13/2024", "02/03/2024"] * 20, "could be .* year-month-day"),
        ([*DATES[1:], "soon"], "holds dates, but data row 60 has 'soon'"),
    ],
)
def test_reject_ambiguous_or_invalid_training_dates(fit_preparation, cells, message):
    with pytest.raises(UserError, match=f"{message}.*--drop signup_date"):
        fit_preparation(cells)


def test_sorted_timestamps_are_an_identifier(fit_preparation):
    assert describe_steps(fit_preparation(sorted(DATES))).identifiers == ["signup_date"]


def test_serial_dates_are_inferred_from_column_name_or_integer_seconds(fit_preparation):
    for fractions, expected in (0, []), (np.arange(60) / 100, []), (np.arange(60) / 1440, ["seen"]):
        assert describe_steps(fit_preparation(np.add(SERIAL_DATES, fractions), "seen")).dates == expected


def test_date_labels_are_read_as_string_classes(write_csv):
    path = write_csv({"x": np.sin(range(60)), "cohort": ["2024-01-31", "2024-02-29"] * 30})
    assert set(read_split(path).train.y) == {"2024-01-31", "2024-02-29"}
    with pytest.raises(UserError, match="holds dates"):
        read_split(path, task="regression")
