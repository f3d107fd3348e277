"""Match the categories or classes of one file to those of another."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from kernelscale.data.columns import Column
from kernelscale.data.dates import parse_date
from kernelscale.data.numerals import is_numeral
from kernelscale.utils.errors import UserError

_DECIMAL_LITERAL = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d{1,3})?")
MAX_SHORT_CODE_LENGTH = 2
_BOOLEAN_VALUES = {"false": Decimal(0), "true": Decimal(1)}


def match_categories(levels: Sequence[str], known_levels: Sequence[str]) -> list[str]:
    """Replace each level by its unique equivalent in `known_levels`, independently of the other levels.

    Non-integer numbers match only by string equality, because 1.1 and 1.10 may be distinct codes.
    """
    known_level_set = set(known_levels)
    if not known_level_set or known_level_set.issuperset(levels):
        return list(levels)
    known_groups = _group_by_value(known_levels)
    matched_levels = []
    for level in levels:
        value = _get_canonical_value(level)
        is_fraction = isinstance(value, Decimal) and value != value.to_integral_value()
        candidates = [] if level in known_level_set or is_fraction else known_groups.get(value, [])
        matched_levels.append(candidates[0] if len(candidates) == 1 else level)
    return matched_levels


def match_classes(levels: Sequence[str], known_levels: Sequence[str]) -> list[str]:
    """Replace each level by its unique equivalent in `known_levels`, except numbers in several notations."""
    known_groups = _group_by_value(known_levels)
    replacements = {
        level: known_groups[value][0]
        for value, group in _group_by_value(levels).items()
        if len(known_groups.get(value, [])) == 1 and (len(group) == 1 or isinstance(value, str))
        for level in group
        if level.endswith(".") == known_groups[value][0].endswith(".") or not isinstance(value, str)
    }
    return [replacements.get(level, level) for level in levels]


def merge_level_variants(column: Column) -> Column:
    """Map levels that differ only by letter case, spaces or a final period to the most frequent variant.

    Returns `column` itself if no level changes. Codes such as `Aa` and `AA` merge only if one is rare.
    """
    levels, groups = column.levels or [], defaultdict(list)
    keys = list(map(_normalize_level, levels))
    if len(set(keys)) == len(levels):
        return column
    for code, key in enumerate(keys):
        groups[key].append(code)
    counts, canonical_levels = np.bincount(column.values[column.is_present].astype(int)), list(levels)
    for key, codes in groups.items():
        modal_code = max(codes, key=counts.__getitem__)
        for code in codes:
            if len(key) > MAX_SHORT_CODE_LENGTH or key == "no" or counts[code] < counts[modal_code] / 5:
                canonical_levels[code] = levels[modal_code]
    return (
        column
        if canonical_levels == levels
        else Column(column.values, canonical_levels).recode(sorted(set(canonical_levels)))
    )


def check_last_cell(column: Column, known_levels: Sequence[str] = ()) -> None:
    """Detect truncation in the last cell of a file, which would add a level "norm" beside "normal"."""
    if not column.levels or (column.values == column.values[-1]).sum() != 1:
        return
    cell = column.levels[int(column.values[-1])]
    if cell in known_levels or is_numeral(cell):
        return
    if any(level != cell and level.startswith(cell) for level in known_levels or column.levels):
        raise UserError(f"the file looks truncated: it ends at {cell[:40]!r}, with no line terminator")


def _get_canonical_value(level: str) -> Decimal | str:
    """A key shared by the forms in which programs export one value: 1, 1.0, 01, TRUE; dates; letter case."""
    if _DECIMAL_LITERAL.fullmatch(level):
        return Decimal(level)
    if len(serials := {serial for serial in parse_date(level) if not math.isnan(serial)}) == 1:
        return f"date {serials.pop()}"
    return _BOOLEAN_VALUES.get(level.lower(), _normalize_level(level))


def _normalize_level(level: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", level).split()).casefold()
    # The period of "1." or "-." is not punctuation.
    return text[:-1] if text.endswith(".") and text[-2:-1].isalpha() else text


def _group_by_value(levels: Sequence[str]) -> dict[Decimal | str, list[str]]:
    groups = defaultdict(list)
    for level in levels:
        groups[_get_canonical_value(level)].append(level)
    return groups
