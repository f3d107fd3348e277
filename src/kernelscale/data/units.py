"""Remove the unit from cells such as 77.5 kg."""

import re

from kernelscale.data.numerals import is_missing_marker

# An upper-case suffix without a space, as in 12A, is more likely part of a code.
_QUANTITY = re.compile(r"([-−+]?[\d.,' ]*\d)(?: |(?=[a-zµ°]))((?:[^\W\d_]|°)(?:[^\W\d_]|[/²³]){0,9})")


def find_common_unit(levels: list[str]) -> str | None:
    """Return the unit suffix shared by all non-missing `levels`, or None."""
    unit = None
    for level in levels:
        if (match := _QUANTITY.fullmatch(level)) and unit in (None, match[2]):
            unit = match[2]
        elif not is_missing_marker(level):
            return None
    return unit


def get_name_suffix(column_name: str) -> str:
    """Return the last token of `column_name`: "kg" for "weight_kg" or "Weight (kg)"."""
    return re.split(r"[\s_(\[]", column_name.rstrip(")]"))[-1]


def remove_unit(levels: list[str], unit: str) -> list[str]:
    """Strip the suffix `unit` from `levels`. A level with any other unit is unchanged."""
    matches = map(_QUANTITY.fullmatch, levels)
    return [
        match[1] if match and match[2] == unit else level
        for match, level in zip(matches, levels, strict=True)
    ]
