"""Compiled equivalents of `csv.reader`, `float` and `dict.fromkeys`, which create no object per cell.

Byte offsets are unsigned in the inner loops, because Numba tests every signed index for wraparound.
"""

from fractions import Fraction
from itertools import pairwise

import numpy as np
from numba import int64, uint64

from kernelscale.data.columns import CELL_SEPARATOR
from kernelscale.utils.jit import compile_cached

_SEPARATOR = ord(CELL_SEPARATOR)
_NEWLINE, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _LOWER_E, _UPPER_E = b'\n "+-0eE'
# Cells are copied in chunks of this many bytes, so every buffer has as many bytes of padding.
_CHUNK_BYTES = 8
# Within these limits the mantissa fits in uint64, and no partial product overflows or is subnormal.
_MAX_MANTISSA_DIGITS, _MAX_EXPONENT = 19, 200
# Up to these limits, the mantissa and the power of ten are exact in float64.
_MAX_EXACT_MANTISSA, _MAX_EXACT_EXPONENT = 2**53, 22
# Row e + _MAX_EXPONENT holds 10**e as the sum of two floats.
_POWERS_OF_TEN = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** exponent for exponent in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1))
    ]
)


def split_columns(
    text: str, delimiter: str, has_quoting: bool, column_count: int, max_row_count: int
) -> tuple[list[str], int, str] | None:
    """The raw columns of the first complete rows of `text`, their row count, and the text that they span.

    None if there is no such row, or if one may be blank, has another length than `column_count`, or has a
    quotation mark that RFC 4180 does not allow.
    """
    content = _encode_padded(text)
    cell_offsets = np.empty(len(content) + 1, np.uint32)
    output, column_offsets = np.empty_like(content), np.zeros(column_count + 1, np.int64)
    # No cell contains the separator, so as a quotation mark it never matches.
    quote = _QUOTE if has_quoting and '"' in text else _SEPARATOR
    row_count = _find_cells(
        content[:-_CHUNK_BYTES], ord(delimiter), quote, column_count, max_row_count, cell_offsets
    )
    if not (row_count and _transpose_cells(content, quote, cell_offsets, row_count, output, column_offsets)):
        return None
    buffer = output.data
    columns = [str(buffer[start : end - 1], "utf-8") for start, end in pairwise(column_offsets.tolist())]
    byte_count = int(cell_offsets[row_count * column_count])
    return (
        columns,
        row_count,
        text[:byte_count] if text.isascii() else str(content.data[:byte_count], "utf-8"),
    )


def parse_decimals(column: str, decimal_mark: str) -> tuple[np.ndarray, np.ndarray, str]:
    """Parse the cells such as -12.5 or 1e-3 of a raw column, with the rounding of `float`.

    Returns the numbers, of shape (n_rows,), with NaN for empty cells; the indices of the cells that were not
    parsed; and those cells as a raw column.
    """
    content = _encode_padded(column)[: 1 - _CHUNK_BYTES]
    numbers, unparsed_bytes = np.empty(np.count_nonzero(content == _SEPARATOR)), np.empty_like(content)
    byte_count = _parse_decimals(content, ord(decimal_mark), _POWERS_OF_TEN, numbers, unparsed_bytes)
    return numbers, np.flatnonzero(numbers == np.inf), _decode_cells(unparsed_bytes, byte_count)


def factorize_cells(column: str) -> tuple[np.ndarray, str]:
    """The code of each cell, of shape (n_rows,), and the raw column of distinct cells that they index."""
    content = _encode_padded(column)[: 1 - _CHUNK_BYTES]
    row_count = int(np.count_nonzero(content == _SEPARATOR))
    codes, offsets = np.empty(row_count, np.int64), np.zeros(row_count + 1, np.int64)
    hash_table, distinct_bytes = np.zeros(2 << row_count.bit_length(), np.int32), np.empty_like(content)
    return codes, _decode_cells(
        distinct_bytes, _factorize_cells(content, hash_table, codes, distinct_bytes, offsets)
    )


def _encode_padded(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-8", "surrogatepass") + bytes([_SEPARATOR] * _CHUNK_BYTES), np.uint8)


def _decode_cells(content: np.ndarray, byte_count: int) -> str:
    """The first `byte_count` bytes, without the separator that ends them."""
    return str(content.data[: max(byte_count - 1, 0)], "utf-8", "surrogatepass")


@compile_cached()
def _find_cells(
    content: np.ndarray, delimiter: int, quote: int, column_count: int, max_row_count: int, starts: np.ndarray
) -> int:
    """Write the offset of each cell to `starts`. Returns the row count, or 0 for an irregular row."""
    starts[0], cell_count, row_count, is_unquoted = 0, 0, 0, True
    for offset in range(len(content)):
        byte = content[uint64(offset)]
        is_unquoted ^= byte == quote
        starts[uint64(cell_count + 1)] = offset + 1
        cell_count += is_unquoted & ((byte == delimiter) | (byte == _NEWLINE))
        if byte == _NEWLINE and is_unquoted:
            if cell_count != (row_count + 1) * column_count:
                return 0
            # A row without a visible ASCII character may be blank.
            position = int64(starts[row_count * column_count])
            while not _SPACE < content[position] < 128 or content[position] in (delimiter, quote):
                position += 1
                if position >= offset:
                    return 0
            row_count += 1
            if row_count == max_row_count:
                break
    return row_count


@compile_cached()
def _transpose_cells(
    content: np.ndarray,
    quote: int,
    starts: np.ndarray,
    row_count: int,
    output: np.ndarray,
    offsets: np.ndarray,
) -> bool:
    """Copy the cells to `output` by column, unquoted. `offsets` receives the bounds of the columns."""
    column_count, write_offset = len(offsets) - 1, 0
    for column in range(column_count):
        for row in range(row_count):
            cell_index = row * column_count + column
            start, end = int64(starts[uint64(cell_index)]), int64(starts[uint64(cell_index + 1)]) - 1
            if quote == _SEPARATOR:
                for chunk in range(0, end - start, _CHUNK_BYTES):
                    for index in range(_CHUNK_BYTES):
                        output[uint64(write_offset + chunk + index)] = content[uint64(start + chunk + index)]
                write_offset += end - start
            else:
                is_quoted = content[uint64(start)] == quote
                if is_quoted and content[end - 1] != quote:
                    return False
                start, end = start + is_quoted, end - is_quoted
                while start < end:
                    byte = output[uint64(write_offset)] = content[uint64(start)]
                    start, write_offset = start + 1, write_offset + 1
                    if byte == quote:
                        if not (is_quoted and start < end and content[start] == quote):
                            return False
                        start += 1
            output[uint64(write_offset)] = _SEPARATOR
            write_offset += 1
        offsets[column + 1] = write_offset
    return True


@compile_cached()
def _parse_decimals(
    content: np.ndarray,
    decimal_mark: int,
    powers: np.ndarray,
    numbers: np.ndarray,
    unparsed_bytes: np.ndarray,
) -> int:
    """Store infinity for an unparsed cell and copy it to `unparsed_bytes`. Return the byte count."""
    offset = unparsed_length = 0
    for row in range(len(numbers)):
        start = offset
        while content[uint64(offset)] == _SPACE:
            offset += 1
        is_negative = content[uint64(offset)] == _MINUS
        offset += is_negative | (content[uint64(offset)] == _PLUS)
        mantissa, digit_count, significant_count, mark_index = uint64(0), 0, 0, -1
        while True:
            byte = content[uint64(offset)]
            if _ZERO <= byte <= _ZERO + 9:
                mantissa = mantissa * uint64(10) + uint64(byte - _ZERO)
                digit_count += 1
                significant_count += (significant_count > 0) | (byte != _ZERO)
            elif byte == decimal_mark and mark_index < 0:
                mark_index = digit_count
            else:
                break
            offset += 1
        exponent = 0
        if byte in (_LOWER_E, _UPPER_E):
            sign = content[offset + 1]
            offset = exponent_start = offset + 1 + (sign in (_PLUS, _MINUS))
            while _ZERO <= content[offset] <= _ZERO + 9 and exponent <= _MAX_EXPONENT:
                exponent, offset = 10 * exponent + (content[offset] - _ZERO), offset + 1
            exponent *= -1 if sign == _MINUS else 1
            digit_count *= offset > exponent_start
        exponent -= digit_count - mark_index if mark_index >= 0 else 0
        number = np.nan if offset == start else np.inf
        if content[uint64(offset)] != _SEPARATOR:
            number = np.inf
        elif digit_count and significant_count <= _MAX_MANTISSA_DIGITS and abs(exponent) <= _MAX_EXPONENT:
            if mantissa <= uint64(_MAX_EXACT_MANTISSA) and -_MAX_EXACT_EXPONENT <= exponent <= 0:
                number = int64(mantissa) / powers[uint64(_MAX_EXPONENT - exponent), 0]
            else:
                index = _MAX_EXPONENT + exponent
                number = _multiply_rounded(mantissa, powers[index, 0], powers[index, 1])
        if number == np.inf:
            offset = start - 1
            while offset < start or content[offset] != _SEPARATOR:
                offset += 1
                unparsed_bytes[unparsed_length], unparsed_length = content[offset], unparsed_length + 1
        else:
            number *= 1 - 2 * is_negative
        numbers[row], offset = number, offset + 1
    return unparsed_length


@compile_cached()
def _multiply_rounded(mantissa: int, power: float, power_tail: float) -> float:
    """mantissa × (power + power_tail), correctly rounded, or infinity if it is near a rounding tie."""
    head = float(mantissa)
    tail = float(int64(mantissa - uint64(head)))
    # Dekker's product: with factors split into 26-bit halves, `error` is exactly that of `product`.
    scaled_head, scaled_power = head * (2**27 + 1), power * (2**27 + 1)
    head_high, power_high = scaled_head - (scaled_head - head), scaled_power - (scaled_power - power)
    head_low, power_low, product = head - head_high, power - power_high, head * power
    error = head_high * power_high - product + head_high * power_low + head_low * power_high
    error += head_low * power_low
    correction, margin = error + (head * power_tail + tail * power), product * 2.0**-95
    rounded_product = product + (correction - margin)
    return rounded_product if rounded_product == product + (correction + margin) else np.inf


@compile_cached()
def _factorize_cells(
    content: np.ndarray,
    hash_table: np.ndarray,
    codes: np.ndarray,
    distinct_bytes: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Linear probing in `hash_table`, which holds code + 1. Returns the size of `distinct_bytes`."""
    start = distinct_count = 0
    for row in range(len(codes)):
        end, digest = start, uint64(0)
        while content[uint64(end)] != _SEPARATOR:
            digest = (digest + uint64(content[uint64(end)])) * uint64(0x9E3779B97F4A7C15)
            end += 1
        slot, length = int64(digest >> uint64(33)), end + 1 - start
        while True:
            slot = (slot + 1) & (len(hash_table) - 1)
            code = hash_table[uint64(slot)] - 1
            if code < 0:
                code, distinct_count = distinct_count, distinct_count + 1
                hash_table[slot], offsets[code + 1] = code + 1, offsets[code] + length
                for index in range(length):
                    distinct_bytes[uint64(offsets[code] + index)] = content[uint64(start + index)]
                break
            index, stored_offset = 0, offsets[uint64(code)]
            while (
                index < length
                and distinct_bytes[uint64(stored_offset + index)] == content[uint64(start + index)]
            ):
                index += 1
            if index == length:
                break
        codes[row], start = code, end + 1
    return offsets[distinct_count]
