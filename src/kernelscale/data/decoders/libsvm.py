"""Decode the LIBSVM sparse text format."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

import numpy as np
from scipy import sparse
lazy from sklearn.datasets import load_svmlight_file

from kernelscale.data.limits import MAX_SPARSE_COLUMNS
from kernelscale.data.table import FileContents, Table
from kernelscale.utils.arrays import to_dense
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError

_LIBSVM_LINE = re.compile(r"\s*[^\s,;:]+(,\d+)*\s+(qid:\d+\s+)?\d+:[^\s:,;]+(\s+\d+:\S*)*\s*(#.*)?\s*")


def is_libsvm(sample_lines: list[str]) -> bool:
    # An all-zero row is a label alone, which is no evidence of the format.
    lines = [line for line in sample_lines[:200] if re.search(r"[:,;|]|\S\s+\S", line.partition("#")[0])]
    return sum(bool(_LIBSVM_LINE.fullmatch(line)) for line in lines) > len(lines) / 2


def decode_libsvm(lines: Iterable[str]) -> FileContents:
    contents = _decode_lines(list(enumerate(lines, start=1)))
    X = contents.table.values
    if X.shape[1] == X.shape[0] + 1 and (to_dense(X[:, [0]]).ravel() == np.arange(1, X.shape[1])).all():
        raise UserError("this is LIBSVM's precomputed-kernel format. Use the file of features instead")
    return contents


def iterate_libsvm_batches(lines: Iterable[str], row_count: int) -> Iterator[Table]:
    """The features, in batches of `row_count` rows."""
    rows = ((number, line) for number, line in enumerate(lines, start=1) if line.lstrip()[:1] not in "#")
    for batch in batched(rows, row_count, strict=False):
        yield _decode_lines(batch).table


def _parse_lines(numbered_lines: Sequence[tuple[int, str]]) -> tuple[sparse.csr_matrix, np.ndarray]:
    content = "".join([line for _, line in numbered_lines]).encode()
    # Index i is always column i, so files are aligned whether or not they use index 0.
    return load_svmlight_file(io.BytesIO(content), zero_based=True)


def _find_invalid_line_number(numbered_lines: Sequence[tuple[int, str]]) -> int:
    """Find the first invalid line by bisection, because the parser's errors have no line number."""
    while len(numbered_lines) > 1:
        middle_index = len(numbered_lines) // 2
        try:
            _parse_lines(numbered_lines[:middle_index])
            numbered_lines = numbered_lines[middle_index:]
        except ValueError, OverflowError:
            numbered_lines = numbered_lines[:middle_index]
    return numbered_lines[0][0]


def _decode_lines(numbered_lines: Sequence[tuple[int, str]]) -> FileContents:
    last_line_number, last_line = numbered_lines[-1]
    has_unterminated_line = not last_line.endswith("\n")
    try:
        X, y = _parse_lines(numbered_lines)
    except (ValueError, OverflowError) as error:
        line_number = _find_invalid_line_number(numbered_lines)
        is_truncated = has_unterminated_line and line_number == last_line_number
        cause = "truncated or malformed" if is_truncated else "malformed"
        raise UserError(
            f"line {line_number:,} of this LIBSVM file is {cause} ({str(error)[:100]})"
        ) from error
    check_deadline()
    if X.shape[1] > MAX_SPARSE_COLUMNS:
        raise UserError(f"index {X.shape[1] - 1:,} is over the limit of {MAX_SPARSE_COLUMNS:,} columns")
    if not np.isfinite(X.data).all():
        raise UserError("a value is NaN or infinite, which the LIBSVM format does not allow")
    if (np.isfinite(y) & (np.abs(y) >= 2**53)).any():
        raise UserError("a label is 2**53 or more, so float64 could merge classes. Renumber the classes")
    row_lengths = np.diff(X.indptr)
    if has_unterminated_line and len(y) > 1 and row_lengths[-1] < row_lengths[:-1].min():
        raise UserError("the file looks truncated: its last line is the shortest, and has no line terminator")
    X.eliminate_zeros()
    labels = np.where(np.isfinite(y), y, np.nan)[:, None]
    return FileContents(Table.from_matrix(X), "LIBSVM", Table.from_matrix(labels))
