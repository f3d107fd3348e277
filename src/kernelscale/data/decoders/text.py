"""Stream the lines of a text file, whatever its compression, encoding and line terminators."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import zipfile
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Self

lazy import charset_normalizer

from kernelscale.data.limits import check_byte_count
from kernelscale.utils.deadline import check_deadline
from kernelscale.utils.errors import UserError

# In order of preference. Unrestricted detection misdecodes files that are mostly ASCII.
CANDIDATE_ENCODINGS = ["utf_8", "cp1252", "utf_16"]
SUPPORTED_FORMATS = "CSV, TSV, LIBSVM, ARFF, a workbook, Parquet or .npz"
_NOT_TEXT_ERROR = (
    "this is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding, "
    f"or use {SUPPORTED_FORMATS}"
)
_CHUNK_BYTES = 1 << 20
_SAMPLE_CHARACTERS, _MIN_SAMPLE_LINES, _MAX_SAMPLE_LINES = 300_000, 20, 2000


class TextReader:
    """Read text by line or by block. Each of `blocks` ends with LF, except possibly the last."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self._blocks, self._buffer, self._offset = iter(blocks), "", 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        if not (line := self.peek_text(1)):
            raise StopIteration
        self._offset += len(line)
        return line

    def peek_text(self, min_length: int) -> str:
        """The next whole lines, with at least `min_length` characters unless the text ends."""
        if (length := len(self._buffer) - self._offset) < min_length:
            blocks = [self._buffer[self._offset :]]
            for block in self._blocks:
                blocks.append(block)
                if (length := length + len(block)) >= min_length:
                    break
            self._buffer, self._offset = "".join(blocks), 0
        end = self._buffer.find("\n", self._offset + min_length - 1) + 1 or len(self._buffer)
        return self._buffer[self._offset : end]

    def skip_text(self, length: int) -> None:
        """Consume the first `length` characters of the last `peek_text`."""
        self._offset += length

    def peek_sample_lines(self) -> list[str]:
        """The first lines, from which the format and the dialect are detected."""
        text = self.peek_text(_SAMPLE_CHARACTERS)
        while text.count("\n") < _MIN_SAMPLE_LINES and len(
            extended_text := self.peek_text(len(text) + 1)
        ) > len(text):
            text = extended_text
        sample = list(islice(io.StringIO(text), _MAX_SAMPLE_LINES))
        if not any(map(str.strip, sample)):
            raise UserError("the file is empty")
        return sample


def open_text(path: Path, encoding: str | None, *, has_size_limit: bool = True) -> TextReader:
    """The decompressed text, with no byte-order mark, and LF as its line terminator."""
    return TextReader(_align_blocks_to_lines(_decode_chunks(_read_chunks(path, has_size_limit), encoding)))


def _read_chunks(path: Path, has_size_limit: bool) -> Iterator[bytes]:
    byte_count = 0
    with _OPENERS.get(path.suffix.lower(), io.open)(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            check_deadline()
            # Detection needs whole characters. UTF-16, which has NUL bytes, is aligned already.
            chunk += b"" if b"\0" in chunk else file.readline(_CHUNK_BYTES)
            byte_count += len(chunk)
            if has_size_limit:
                check_byte_count(byte_count)
            yield chunk


def _decode_chunks(chunks: Iterable[bytes], encoding: str | None) -> Iterator[str]:
    """Without `encoding`, the first chunk that is not ASCII determines it."""
    decoder = None if encoding is None else _build_decoder(encoding)
    newline_decoder = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for chunk in chain(chunks, [b""]):
            if decoder is None and not chunk.isascii():
                encoding = _detect_encoding(chunk)
                decoder = _build_decoder(encoding)
            text = decoder.decode(chunk, final=not chunk) if decoder else chunk.decode()
            if "\0" in text:
                raise UserError(_NOT_TEXT_ERROR)
            # Concatenated files have several byte-order marks.
            yield newline_decoder.decode(text.replace("\ufeff", ""), final=not chunk)
    except UnicodeError as error:
        raise UserError(
            f"the text is not valid {encoding} throughout: the file is truncated, or needs another --encoding"
        ) from error


def _detect_encoding(chunk: bytes) -> str:
    # threshold=inf disables the plausibility filter, which assumes natural-language text.
    matches = charset_normalizer.from_bytes(
        chunk, cp_isolation=CANDIDATE_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    candidates = {name for match in matches for name in match.could_be_from_charset}
    if not candidates:
        raise UserError(_NOT_TEXT_ERROR)
    return min(candidates, key=CANDIDATE_ENCODINGS.index)


def _build_decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # Rejects codecs such as base64 too.
    except LookupError as error:
        raise UserError(f"{encoding!r} is not a known text encoding") from error
    return codecs.getincrementaldecoder(encoding)()


def _align_blocks_to_lines(blocks: Iterable[str]) -> Iterator[str]:
    fragments: list[str] = []
    for block in blocks:
        head, terminator, tail = block.rpartition("\n")
        if terminator:
            yield "".join([*fragments, head, terminator])
            fragments.clear()
        fragments.append(tail)
        check_byte_count(sum(map(len, fragments)))
    yield "".join(fragments)


def _open_zip_member(path: Path, _mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise UserError(f"the archive contains {len(names)} files. Extract the one to use")
        try:
            return archive.open(names[0])
        except RuntimeError as error:
            raise UserError(
                "the archive is encrypted, or its compression method is not supported. Extract it"
            ) from error


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
    ".zip": _open_zip_member,
}
