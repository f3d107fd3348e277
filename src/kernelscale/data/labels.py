"""Select the label column and the columns to drop, by name or by position."""

import re
import shlex
from collections.abc import Iterable

import numpy as np

from kernelscale.data.table import Table
from kernelscale.data.tasks import Task, get_label_error, infer_task
from kernelscale.utils.errors import UserError

type ColumnKey = str | int

_LABEL_NAME = re.compile(
    r"labels?|class|classe|target|cible|étiquette|outcome|species|diagnosis|survived", re.I
)
_TARGET_NAMES = ("target", "cible")


def find_label_index(table: Table, label_column: ColumnKey | None, task: Task | None = None) -> int:
    """Resolve a column name or a 1-based position (negative from the end). None selects the last column."""
    if table.shape[1] < 2:
        name = "".join(table.names or [])
        description = f", named {name[:60]!r}" if name else ""
        raise UserError(f"found a single column{description}. A table needs a label and at least one feature")
    if label_column is None:
        last_index = table.shape[1] - 1
        if (candidate_index := _find_alternative_label(table, task)) is not None:
            if _is_unambiguous_label(table, candidate_index, task):
                return candidate_index
            raise UserError(
                f"{table.get_column_name(candidate_index)!r} looks more like the label than the last column, "
                f"{table.get_column_name(last_index)!r}. "
                f"Choose: {format_column_option('--label', table, candidate_index)} "
                f"or {format_column_option('--label', table, last_index)}"
            )
        return last_index
    matches = _find_matching_indices(table, label_column, "label column")
    valid_matches = [index for index in matches if len(matches) > 1 and _is_valid_label(table, index, task)]
    return _get_single_index(table, valid_matches or matches[:1], "--label", label_column)


def find_dropped_indices(table: Table, columns: Iterable[ColumnKey]) -> list[int]:
    """Resolve each column like a label. In a LIBSVM file, a number is the file's own feature index."""
    return sorted(
        {
            _get_single_index(table, _find_matching_indices(table, column, "column"), "--drop", column)
            for column in columns
        }
    )


def format_column_option(option: str, table: Table, index: int) -> str:
    """A command-line `option` that selects column `index` unambiguously."""
    if table.names and not table.names[index].lstrip("-").isdigit():
        return f"{option} {shlex.quote(table.names[index])}"
    return f"{option}={index - table.shape[1]}" if table.names else f"{option} {index + 1}"


def _find_matching_indices(table: Table, column: ColumnKey, description: str) -> list[int]:
    names, column_count, key_text = table.names or [], table.shape[1], str(column).strip()
    # Without a header, the report names the columns "column 3" or "index 3".
    index_text = key_text if names else key_text.removeprefix("column ").removeprefix("index ")
    if table.is_sparse:
        if not (index_text.isdecimal() and int(index_text) < column_count):
            raise UserError(f"there is no {description} {key_text!r}. Indices run up to {column_count - 1}")
        return [int(index_text)]
    matches = [index for index, name in enumerate(names) if name == key_text and isinstance(column, str)]
    if re.fullmatch(r"-?\d+", index_text) and 0 < abs(position := int(index_text)) <= column_count:
        matches.append(position - 1 if position > 0 else column_count + position)
    matches = matches or [index for index, name in enumerate(names) if name.casefold() == key_text.casefold()]
    if not matches:
        name_list = ", ".join(map(repr, names[:12])) + (", …" if column_count > 12 else "")
        hint = f"Its columns are {name_list}" if names else "It has no header"
        raise UserError(
            f"there is no {description} {key_text!r}. {hint}; positions run from 1 to {column_count}"
        )
    return list(dict.fromkeys(matches))


def _get_single_index(table: Table, matches: list[int], option: str, column: ColumnKey) -> int:
    if len(matches) > 1:
        options = " or ".join(
            f"{format_column_option(option, table, index)} for the column named "
            f"{table.get_column_name(index)!r}"
            for index in sorted(matches)
        )
        raise UserError(f"{option} {column} could mean two columns. Use {options}")
    return matches[0]


def _is_valid_label(table: Table, index: int, task: Task | None) -> bool:
    """Without a `task`, whether the column holds classes."""
    if task is None and infer_task(table, index) == "regression":
        return False
    return get_label_error(table, index, task or "classification") is None


def _is_unambiguous_label(table: Table, index: int, task: Task | None) -> bool:
    """Whether column `index` alone has a label's name, and that name or the last column is unambiguous."""
    last_index = table.shape[1] - 1
    if [i for i in range(last_index) if _LABEL_NAME.fullmatch(table.get_column_name(i))] != [index]:
        return False
    # "class" and "species" also name features.
    if table.get_column_name(index).lower() in ("label", "labels", "étiquette", *_TARGET_NAMES):
        return True
    return get_label_error(table, last_index, task or infer_task(table, last_index)) is not None


def _find_alternative_label(table: Table, task: Task | None) -> int | None:
    """The index of a column that is more likely to be the label than the last one."""
    last_index = table.shape[1] - 1
    candidates = [
        index for index in range(last_index + 1) if _LABEL_NAME.fullmatch(table.get_column_name(index))
    ]
    if last_index in candidates or table.get_column_name(last_index).lower() == "y":
        return None
    if target_indices := [
        index for index in candidates if table.get_column_name(index).lower() in _TARGET_NAMES
    ]:
        return target_indices[0]
    if "x" not in (table.names or []):
        candidates += [index for index in range(last_index) if table.get_column_name(index) == "y"]
    # Files that start with the label: the only categorical column comes first, and the last is not binary.
    last_column = table.get_column(last_index)
    if last_column.levels is None and len(np.unique(last_column.values[last_column.is_present])) > 2:
        first_index = next(
            (index for index in sorted(table.levels) if _is_valid_label(table, index, task)), None
        )
        # An identifier may precede the label.
        if first_index is not None and first_index <= 1 and max(table.levels) == first_index:
            candidates.append(first_index)
    return next((index for index in candidates if _is_valid_label(table, index, task)), None)
