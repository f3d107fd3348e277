"""Infer the dtype of class labels and convert them: integer, boolean or text."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from kernelscale.data.numerals import EXPORTED_MISSING_MARKERS
from kernelscale.utils.errors import UserError

# pandas writes the integer 1 as 1.0 in a column with missing values, and `numpy.savetxt` as 1.000e+00.
# 1.000 is excluded, because its period may be a thousands separator.
_UNPADDED_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)(\.0{1,2}|\.0{4,}|\.[0-9]+[eE]\+[0-9]{2})?")
_MAX_INTEGER = 10**18 - 1
_BOOLEANS = {"false": False, "true": True}
# Missing-value markers that are also plausible class names.
_AMBIGUOUS_MARKERS = {"NA", "N/A", "NULL", "?"}
# A marker is a class if another class matches its pattern: NA (North America) with EU, or ? with !.
_COOCCURRING_CLASS_PATTERNS = {
    "NA": re.compile(r"(?!(TRUE|FALSE|YES|NO)$)[A-Z]{2,5}"),
    "?": re.compile(r"[!.,;:]"),
}


def remove_missing_labels(levels: Sequence[str], has_null_value: bool) -> list[str]:
    """The `levels` of a text label without missing-value markers, unless fewer than 2 classes remain.

    `has_null_value`: whether the file denotes a missing label in another way than with a text marker.
    """
    non_marker_levels = [level for level in levels if level not in EXPORTED_MISSING_MARKERS]
    class_markers = (
        _AMBIGUOUS_MARKERS
        if has_null_value
        else {
            marker
            for marker, pattern in _COOCCURRING_CLASS_PATTERNS.items()
            if any(map(pattern.fullmatch, non_marker_levels))
        }
    )
    classes = [level for level in levels if level in class_markers or level not in EXPORTED_MISSING_MARKERS]
    return classes if len(classes) > 1 else list(levels)


def infer_class_dtype(levels: Sequence[str]) -> np.dtype:
    """int64 or bool if each level converts to a distinct value; otherwise object, for `str` labels."""
    for dtype in map(np.dtype, (np.int64, np.bool_)):
        parsed_classes = {_parse_class(level, dtype) for level in levels}
        if None not in parsed_classes and len(parsed_classes) == len(levels):
            return dtype
    # A fixed-width string dtype would pad every row to the longest label.
    return np.dtype(object)


def convert_classes(levels: Sequence[str], dtype: np.dtype) -> np.ndarray:
    """The labels as an array of shape (n_levels,)."""
    classes = [_parse_class(level, dtype) for level in levels]
    if None in classes:
        type_name = "booleans" if dtype == np.bool_ else "integers"
        raise UserError(
            f"the training labels are {type_name}, but a test row has {levels[classes.index(None)][:40]!r}"
        )
    return np.array(classes, dtype)


def _parse_class(level: str, dtype: np.dtype) -> int | bool | str | None:
    if dtype == np.int64:
        if not _UNPADDED_NUMBER.fullmatch(level):
            return None
        number = Decimal(level)
        return int(number) if abs(number) <= _MAX_INTEGER and number == int(number) else None
    return _BOOLEANS.get(level.lower()) if dtype == np.bool_ else level
