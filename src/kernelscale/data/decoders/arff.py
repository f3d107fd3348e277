"""Decode dense ARFF files with SciPy."""

import html
import io
from collections.abc import Iterable

import numpy as np
lazy from scipy.io import arff

from kernelscale.data.inference import infer_table
from kernelscale.data.limits import check_byte_count, check_shape
from kernelscale.data.raw_table import RawColumn, RawTable, format_cell, join_cells
from kernelscale.data.table import FileContents
from kernelscale.utils.errors import UserError


def is_arff(sample_lines: list[str]) -> bool:
    content_lines = filter(_is_content_line, map(str.strip, sample_lines))
    return next(content_lines, "").lower().startswith("@relation")


def decode_arff(source_lines: Iterable[str]) -> FileContents:
    """Nominal attributes are text columns, and the last attribute is the default label."""
    lines, byte_count = [], 0
    for line in filter(_is_content_line, map(str.strip, source_lines)):
        check_byte_count(byte_count := byte_count + len(line))
        lines.append(line)
    attribute_count = sum(line[:10].lower() == "@attribute" for line in lines)
    rows = lines[attribute_count + 2 :]
    check_shape(len(rows), attribute_count)
    if not rows:
        raise UserError("the file has no rows of data")
    if rows[0].startswith("{"):
        raise UserError("sparse ARFF is not supported. Use the LIBSVM format")
    # SciPy infers the quotation mark from the first row alone, so a quoted row is duplicated at index 0.
    lines.insert(attribute_count + 2, next((row for row in rows if "'" in row or '"' in row), rows[0]))
    # SciPy stores nominal values as ASCII.
    text = "\n".join(lines).replace("&", "&amp;").encode("ascii", "xmlcharrefreplace").decode()
    try:
        records, metadata = arff.loadarff(io.StringIO(text))
    except NotImplementedError as error:
        raise UserError("ARFF string attributes are not supported. Use CSV") from error
    except (arff.ArffError, ValueError, IndexError, StopIteration) as error:
        raise UserError(f"this ARFF file is truncated or malformed ({str(error)[:100]})") from error
    names, records = metadata.names(), records[1:]
    columns = [_convert_attribute(records[name]) for name in names]
    untyped_table = RawTable(columns, len(records), [html.unescape(name) for name in names])
    text_indices = [index for index, kind in enumerate(metadata.types()) if kind == "nominal"]
    return FileContents(infer_table(untyped_table, text_indices=text_indices), "ARFF", default_label=-1)


def _is_content_line(line: str) -> bool:
    return bool(line) and not line.startswith("%")


def _convert_attribute(values: np.ndarray) -> RawColumn:
    if values.dtype.kind == "S":
        return join_cells(["" if cell == b"?" else html.unescape(cell.decode()) for cell in values.tolist()])
    if values.dtype.kind == "M":
        return join_cells([format_cell(value) for value in values.tolist()])
    if values.dtype.kind != "f":
        raise UserError("ARFF relational attributes are not supported. Use CSV")
    return np.ascontiguousarray(values)
