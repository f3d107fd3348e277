"""Locate a data set's files: in `KERNELSCALE_DATA`, else in the cache, else by downloading them."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

lazy import pooch

from kernelscale.utils.errors import DataUnavailable
lazy from kernelscale.datasets.transport import download_url

# Error messages by URL. Each experiment requests its data again, and must not repeat the timeout.
_download_errors: dict[str, str] = {}


@dataclass(frozen=True)
class RemoteFile:
    name: str
    base_url: str | None = None
    sha256: str | None = None


def get_cache_directory() -> Path:
    return Path(os.environ.get("KERNELSCALE_CACHE") or pooch.os_cache("kernelscale")).expanduser()


def find_local_file(file: RemoteFile) -> Path | None:
    """The path of the local copy, without verifying its content."""
    data_directory = os.environ.get("KERNELSCALE_DATA")
    if data_directory and (path := Path(data_directory).expanduser() / file.name).is_file():
        return path
    return path if (path := get_cache_directory() / file.name).is_file() else None


def fetch_files(files: Sequence[RemoteFile], validate: Callable[[list[Path]], object]) -> list[Path]:
    """The local paths of `files`, with pinned checksums verified.

    Downloads enter the cache only after `validate` accepts the whole set by not raising `ValueError`.
    """
    local_paths = {file: path for file in files if (path := find_local_file(file))}
    try:
        for file, path in local_paths.items():
            if not _has_expected_checksum(file, path):
                raise DataUnavailable(f"{path} is not the official file: its SHA-256 differs. Remove it")
        if len(local_paths) < len(files):
            local_paths |= _download_into_cache(files, local_paths, validate)
    except (DataUnavailable, OSError) as error:
        raise DataUnavailable(f"{error}. {_format_manual_instructions(files)}") from error
    return [local_paths[file] for file in files]


def _download_into_cache(
    files: Sequence[RemoteFile], local_paths: dict[RemoteFile, Path], validate: Callable[[list[Path]], object]
) -> dict[RemoteFile, Path]:
    urls = {file: _get_url(file) for file in files if file not in local_paths}
    cache_directory = get_cache_directory()
    cache_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=cache_directory) as staging_directory:
        staged_paths = {file: Path(staging_directory, file.name) for file in urls}
        for file, path in staged_paths.items():
            path.parent.mkdir(exist_ok=True)
            _download_file(file, urls[file], path)
        try:
            validate([(local_paths | staged_paths)[file] for file in files])
        except ValueError as error:
            source_locations = " and ".join(urls.get(file) or str(local_paths[file]) for file in files)
            raise DataUnavailable(f"{source_locations}: not the expected data ({error})") from error
        for file in staged_paths:
            (cache_directory / file.name).parent.mkdir(exist_ok=True)
        return {file: path.replace(cache_directory / file.name) for file, path in staged_paths.items()}


def _download_file(file: RemoteFile, url: str, destination: Path) -> None:
    if url not in _download_errors:
        try:
            download_url(url, destination)
        except (OSError, ValueError) as error:  # A malformed URL raises ValueError.
            _download_errors[url] = f"{file.name} could not be downloaded from {url} ({type(error).__name__})"
    if url in _download_errors:
        raise DataUnavailable(_download_errors[url])
    if not _has_expected_checksum(file, destination):
        raise DataUnavailable(f"{file.name} from {url} is not the official file: its SHA-256 differs")


def _get_url(file: RemoteFile) -> str:
    base_url = os.environ.get("KERNELSCALE_DATA_URL") or file.base_url
    if not base_url:
        raise DataUnavailable(f"{file.name} was not found, and has no download URL")
    return f"{base_url.rstrip('/')}/{file.name}"


def _has_expected_checksum(file: RemoteFile, path: Path) -> bool:
    return file.sha256 is None or hashlib.sha256(path.read_bytes()).hexdigest() == file.sha256


def _format_manual_instructions(files: Sequence[RemoteFile]) -> str:
    names = " and ".join(file.name for file in files)
    origin = f", from {files[0].base_url}," if files[0].base_url else ""
    return f"Put {names}{origin} in {get_cache_directory()} or in the directory named by KERNELSCALE_DATA."
