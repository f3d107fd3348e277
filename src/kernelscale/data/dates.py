"""Parse dates and timestamps as spreadsheet serial numbers: days since 30 December 1899."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Literal, Self

import numpy as np
lazy from babel.dates import get_month_names

from kernelscale.data.numerals import DECIMAL_MARKS, is_missing_marker, parse_numeral

# The order of the fields of 01/02/2024. A column that has no date in such a form is "unspecified".
type DateOrder = Literal["day-first", "month-first", "unspecified"]

_EPOCH = datetime(1899, 12, 30)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_SECONDS_PER_DAY = 86_400
# From 1908 to 2173. The range excludes years, Unix times and numbers such as 20240131.
_MIN_SERIAL, _MAX_SERIAL = 3_000, 100_000
# A two-digit year maps to the range [_MIN_TWO_DIGIT_YEAR, _MIN_TWO_DIGIT_YEAR + 100).
_MIN_TWO_DIGIT_YEAR = 1950
_DATE_COLUMN_NAME = re.compile(
    r"(?i:(.*[\W_])?(date|datetime|timestamp|dob)([\W_].*)?|.*ed_(at|on))|.*[a-z]Date"
)
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?P<second>:\d\d(?:[.,]\d+)?)?"
    r" ?(?P<meridiem>[AP]M)? ?(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
)
_YEAR, _MONTH_NAME = r"(?P<year>\d{4}|\d\d)", r"(?P<month>[^\W\d]{3,9})\.?"
# With two-digit years, only slashes or padded fields distinguish dates from codes such as 1.2.10.
_DATE_PATTERNS = [
    re.compile(pattern + _TIME, re.I)
    for pattern in (
        r"(?P<year>[12]\d{3})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>[12]\d{3}|(?<=\d\d\.\d\d\.)\d\d)",
        r"(?P<day>\d\d?)(?P<separator>[-/])(?P<month>\d\d?)\2(?P<year>[12]\d{3}|(?<=/)\d\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th|er)?[- /]{_MONTH_NAME}[- /]{_YEAR}",
        rf"(?P<day>\d\d){_MONTH_NAME}(?P<year>[12]\d{{3}})",
        rf"(?:[a-z]+day, )?{_MONTH_NAME} (?P<day>\d\d?)(?:st|nd|rd|th)?,? {_YEAR}",
    )
]
_ISO_DATE = re.compile(r"[12]\d{3}-\d\d-\d\d(?:[ T]\d\d:|$)")
_UTC_TIMESTAMP = re.compile(r"[12]\d{3}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d{1,9})?Z?")


def parse_date(text: str) -> tuple[float, float]:
    """The serial numbers of `text` in day-first and in month-first order; NaN if invalid.

    The two are equal unless `text` is like 01/02/2024. A time with a UTC offset is converted to UTC.
    """
    if _ISO_DATE.match(text) and not math.isnan(serial := _parse_iso_date(text)):
        return serial, serial
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATE_PATTERNS)), None)
    if match is None:
        return np.nan, np.nan
    year, day, time = int(match["year"]), int(match["day"]), _format_iso_time(match)
    month = (
        int(match["month"])
        if match["month"].isdigit()
        else _get_month_numbers().get(match["month"].lower(), 0)
    )
    if len(match["year"]) == 2:
        year = _MIN_TWO_DIGIT_YEAR + (year - _MIN_TWO_DIGIT_YEAR) % 100
    serial = _parse_iso_date(f"{year:04}-{month:02}-{day:02}{time}")
    if "separator" not in match.re.groupindex:
        return serial, serial
    return serial, _parse_iso_date(f"{year:04}-{day:02}-{month:02}{time}")


def is_date(text: str) -> bool:
    return not all(map(math.isnan, parse_date(text)))


def is_serial_date_column(name: str, values: np.ndarray) -> bool:
    """Whether a column's sorted `values`, of shape (n_distinct,), are date serial numbers."""
    if not (len(values) and values[0] >= _MIN_SERIAL and values[-1] <= _MAX_SERIAL):
        return False
    # Timestamps are whole seconds. So are measurements such as 0.25, but those are multiples of 27 seconds.
    seconds = values * _SECONDS_PER_DAY
    is_whole_seconds = len(values) >= 10 and np.allclose(seconds, np.rint(seconds), rtol=0, atol=0.05)
    is_timestamp = is_whole_seconds and np.mean(np.rint(seconds) % 27 > 0) > 0.5
    return bool(is_timestamp or _DATE_COLUMN_NAME.fullmatch(name))


@dataclass(frozen=True)
class ParsedDates:
    """The levels of a text column parsed in each order. Arrays have shape (n_levels,)."""

    levels: list[str]
    day_first: np.ndarray
    month_first: np.ndarray
    # Neither a date, a serial number nor a missing-value marker.
    is_invalid: np.ndarray

    @classmethod
    def from_levels(cls, levels: list[str]) -> Self:
        serials = _parse_dates(levels)
        is_invalid = np.zeros(len(levels), bool)
        for index in np.flatnonzero(np.isnan(serials).all(axis=1)):
            numbers = (parse_numeral(levels[index], mark) for mark in DECIMAL_MARKS)
            serials[index] = next(
                (number for number in numbers if _MIN_SERIAL <= number <= _MAX_SERIAL), None
            )
            is_invalid[index] = np.isnan(serials[index, 0]) and not is_missing_marker(levels[index])
        # Round to seconds, because programs export the same time with different precision.
        day_first, month_first = (np.rint(serials * _SECONDS_PER_DAY) / _SECONDS_PER_DAY).T
        return cls(levels, day_first, month_first, is_invalid)

    def resolve_order(
        self, delimiter: str | None, training_order: DateOrder = "unspecified"
    ) -> DateOrder | None:
        """The date order of the column, or None if its cells are ambiguous or inconsistent.

        A semicolon `delimiter` implies a locale in which the day comes first.
        """
        has_day_first = (np.isnan(self.month_first) & ~np.isnan(self.day_first)).any()
        has_month_first = (np.isnan(self.day_first) & ~np.isnan(self.month_first)).any()
        order: DateOrder = (
            "day-first" if has_day_first else "month-first" if has_month_first else "unspecified"
        )
        if not self._is_ambiguous.any():
            return "unspecified" if has_day_first and has_month_first else order
        if has_day_first and has_month_first:
            return None
        if training_order != "unspecified":
            return training_order if order in (training_order, "unspecified") else None
        if order == "unspecified":
            return "day-first" if delimiter == ";" else None
        return order

    def get_serials(self, order: DateOrder) -> np.ndarray:
        """Shape (n_levels,). `order` applies to the levels that are valid in both orders."""
        serials = self.month_first if order == "month-first" else self.day_first
        return np.where(np.isnan(serials), np.fmax(self.day_first, self.month_first), serials)

    def format_ambiguity_error(self, column_name: str) -> str:
        index = self._is_ambiguous.argmax()
        day_first_date, month_first_date = (
            (_EPOCH + timedelta(serials[index])).date() for serials in (self.day_first, self.month_first)
        )
        return (
            f"{self.levels[index]!r} in {column_name!r} could be {day_first_date} or {month_first_date}. "
            "Write the dates as year-month-day"
        )

    @property
    def _is_ambiguous(self) -> np.ndarray:
        return np.abs(self.day_first - self.month_first) > 0


def _parse_dates(texts: list[str]) -> np.ndarray:
    """`parse_date` of each text, as shape (n_texts, 2)."""
    # Timestamps are mostly distinct, and NumPy parses their usual form several times faster.
    if all(map(_UTC_TIMESTAMP.fullmatch, texts)):
        with suppress(ValueError):
            timestamps = np.array([text.removesuffix("Z") for text in texts], "datetime64[us]")
            return np.column_stack([(timestamps - np.datetime64(_EPOCH)) / np.timedelta64(1, "D")] * 2)
    return np.array(list(map(parse_date, texts)))


def _parse_iso_date(text: str) -> float:
    try:
        timestamp = datetime.fromisoformat(text)
    except ValueError:
        return np.nan
    return (timestamp - (_UTC_EPOCH if timestamp.tzinfo else _EPOCH)).total_seconds() / _SECONDS_PER_DAY


def _format_iso_time(match: re.Match[str]) -> str:
    if not match["hour"]:
        return ""
    hour, offset = int(match["hour"]), match["offset"] or ""
    if match["meridiem"]:
        hour = hour % 12 + 12 * (match["meridiem"].upper() == "PM")
    return f"T{hour:02}:{match['minute']}{match['second'] or ''}{'Z' if offset.isalpha() else offset}"


@cache
def _get_month_numbers() -> dict[str, int]:
    """The number of each month, by its English or French name or abbreviation."""
    return {
        name.lower().removesuffix("."): number
        for locale in ("en", "en_GB", "fr")
        for width in ("wide", "abbreviated")
        for number, name in get_month_names(width, locale=locale).items()
    }
