"""Read a file, or a named data set, with the decoder for its format."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from pathlib import Path

from kernelscale.data.decoders.arff import decode_arff, is_arff
from kernelscale.data.decoders.arrays import DATASET_NAMES, decode_named_dataset, decode_npz
from kernelscale.data.decoders.delimited import DelimitedReader, decode_delimited
from kernelscale.data.decoders.libsvm import decode_libsvm, is_libsvm
from kernelscale.data.decoders.text import SUPPORTED_FORMATS, TextReader, open_text
from kernelscale.data.limits import check_byte_count
from kernelscale.data.table import FileContents, Table
from kernelscale.utils.errors import DataUnavailable, UserError
lazy from kernelscale.data.decoders.parquet import decode_parquet
lazy from kernelscale.data.decoders.workbook import decode_workbook

type FilePath = str | os.PathLike[str]

_BINARY_FORMATS = {
    ".npz": "npz",
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".json", ".jsonl", ".npy", ".pkl", ".tar"), "unsupported"),
}
_PARQUET_CODEC_SUFFIXES = (".gzip", ".snappy", ".zstd", ".brotli", ".lz4")


def read_table(source: FilePath, *, encoding: str | None = None, sheet: str | None = None) -> Table:
    """Read every row of a file, for the `predict` of a model or of a pipeline that starts with `Preparation`.

    The table retains the text of its cells, which `Preparation` converts with the training schema.
    `encoding` defaults to UTF-8, UTF-16 or Windows-1252. `sheet` selects among the sheets of a workbook.
    """
    with prefix_errors_with_path(source):
        return decode_source(source, encoding, sheet, keep_empty_rows=True).table


def read_contents(source: FilePath, *, encoding: str | None = None, sheet: str | None = None) -> FileContents:
    """Decode training or test data, skipping the rows whose cells are all empty."""
    with prefix_errors_with_path(source):
        return decode_source(source, encoding, sheet, keep_empty_rows=False)


def decode_source(
    source: FilePath, encoding: str | None, sheet: str | None, keep_empty_rows: bool
) -> FileContents:
    """Decode the file at `source` or, if there is none, the data set of that name."""
    if _is_dataset_name(source):
        return decode_named_dataset(str(source))
    with translate_read_errors():
        contents = _decode_file(Path(source).expanduser(), encoding, sheet, keep_empty_rows)
    if contents.table.shape[0] == 0:
        raise UserError("the file has no rows of data")
    return contents


def decode_text(text: TextReader, keep_empty_rows: bool) -> FileContents:
    """Decode a text file, whose first lines determine the format."""
    sample_lines = text.peek_sample_lines()
    if is_arff(sample_lines):
        return decode_arff(text)
    if is_libsvm(sample_lines):
        return decode_libsvm(text)
    return decode_delimited(DelimitedReader(text, sample_lines, keep_empty_rows=keep_empty_rows))


def is_text_source(source: FilePath) -> bool:
    return not (_is_dataset_name(source) or _get_binary_format(Path(source)))


@contextmanager
def prefix_errors_with_path(source: FilePath) -> Iterator[None]:
    """Prefix the message of any `UserError` raised in the block with `source`."""
    try:
        yield
    except DataUnavailable:
        raise
    except UserError as error:
        raise UserError(f"{source}: {error}.") from error


@contextmanager
def translate_read_errors() -> Iterator[None]:
    """Convert the exceptions from opening or decompressing a file to `UserError`."""
    try:
        yield
    except FileNotFoundError as error:
        raise UserError(f"no such file, and no such data set ({', '.join(DATASET_NAMES)})") from error
    except (EOFError, zlib.error, lzma.LZMAError, ZstdError, zipfile.BadZipFile) as error:
        raise UserError("the compressed file is truncated or corrupt") from error
    except OSError as error:
        raise UserError(f"cannot be read ({error.strerror or error})") from error


def _is_dataset_name(source: FilePath) -> bool:
    return str(source) in DATASET_NAMES and not Path(source).is_file()


def _get_binary_format(path: Path) -> str | None:
    # In data.parquet.gzip, the last suffix names the internal compression.
    if ".parquet" in path.name.lower() and path.suffix.lower() in _PARQUET_CODEC_SUFFIXES:
        return "parquet"
    return _BINARY_FORMATS.get(path.suffix.lower())


def _decode_file(path: Path, encoding: str | None, sheet: str | None, keep_empty_rows: bool) -> FileContents:
    if path.is_dir():
        raise UserError("cannot be read (it is a directory). Name one file")
    check_byte_count(path.stat().st_size)
    if path.is_file() and path.stat().st_size == 0:
        raise UserError("the file is empty")
    match _get_binary_format(path):
        case "npz":
            return decode_npz(path)
        case "parquet":
            return decode_parquet(path)
        case "workbook":
            return decode_workbook(path, sheet, keep_empty_rows)
        case "unsupported":
            raise UserError(f"{path.suffix} files are not supported. Use {SUPPORTED_FORMATS}")
    return decode_text(open_text(path, encoding), keep_empty_rows)
