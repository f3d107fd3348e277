"""The result file of one experiment: its format, reading and writing."""

import hashlib
import json
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from kernelscale.report.estimates import Estimate, estimate_mean, estimate_median
from kernelscale.report.record import Metric
from kernelscale.utils.errors import UserError

FORMAT_VERSION = 1


class Provenance(msgspec.Struct, kw_only=True, omit_defaults=True):
    code: str
    # The source files that `code` hashes. Omitted when empty, so files without it keep their checksum.
    sources: list[str] = []
    data: dict[str, str]
    python: str
    libraries: dict[str, str]
    cpu: str
    threads: int
    blas: str
    seconds: float


class Result(msgspec.Struct, kw_only=True):
    format: int = FORMAT_VERSION
    experiment: str
    parameters: dict[str, Any]
    metrics: dict[str, Metric]
    skipped: list[str] = []
    provenance: Provenance
    checksum: str = ""

    def __getitem__(self, name: str) -> np.ndarray:
        """Return a metric's raw values."""
        if name not in self.metrics:
            raise UserError(f"results/{self.experiment}.json has no metric {name!r}.")
        values = np.array(self.metrics[name].values)
        return values.astype(float) if values.dtype == object else values

    def __contains__(self, name: str) -> bool:
        return name in self.metrics

    def estimate(self, name: str) -> Any:
        """Return an `Estimate` for a statistical or timing metric, else the raw values."""
        values = self[name]
        estimator = {"statistical": estimate_mean, "timing": estimate_median}.get(self.metrics[name].kind)
        summary: Estimate | None = estimator and estimator(values)
        return summary or values[()]

    @property
    def is_modified(self) -> bool:
        """Whether the content no longer matches the checksum."""
        return self.checksum != self.compute_checksum()

    def compute_checksum(self) -> str:
        content = msgspec.to_builtins(msgspec.structs.replace(self, checksum=""))
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


class MissingResult(Exception):
    """An experiment has not been run yet."""


class Results(dict[str, Result]):
    """Results by experiment name, and the values quoted from publications."""

    def __init__(self, results: dict[str, Result], published: dict[str, Any] | None = None) -> None:
        super().__init__(results)
        self.published = published or {}
        # The results of other machines, by machine and experiment.
        self.replications: dict[str, dict[str, Result]] = {}
        self.accessed: set[str] = set()
        self.missing: set[str] = set()

    def __getitem__(self, name: str) -> Result:
        if name not in self:
            self.missing.add(name)
            raise MissingResult(name)
        self.accessed.add(name)
        return super().__getitem__(name)


def encode_result(result: Result) -> bytes:
    # Round-trip first, so that the checksum covers the decoded types: a tolerance of 1 becomes 1.0.
    result = msgspec.json.decode(msgspec.json.encode(result), type=Result)
    checksummed_result = msgspec.structs.replace(result, checksum=result.compute_checksum())
    return (_format_json(msgspec.to_builtins(checksummed_result)) + "\n").encode()


def decode_result(content: bytes, origin: Path | str) -> Result:
    hint = "Restore it from version control, or delete it and run the report again."
    try:
        if (version := msgspec.json.decode(content, type=dict).get("format")) != FORMAT_VERSION:
            raise UserError(f"{origin} has format {version}, and format {FORMAT_VERSION} is expected. {hint}")
        return msgspec.json.decode(content, type=Result)
    except msgspec.DecodeError as error:
        raise UserError(f"{origin} is not a result file ({error}). {hint}") from error


def read_result(path: Path) -> Result:
    return decode_result(path.read_bytes(), path)


def _format_json(value: Any, indent: str = "") -> str:
    """Format JSON with each innermost list on one line, so that a diff has one line per measurement."""
    inner_indent = indent + " "
    if isinstance(value, dict) and value:
        lines, brackets = (
            [f"{_format_json(key)}: {_format_json(item, inner_indent)}" for key, item in value.items()],
            "{}",
        )
    elif isinstance(value, list | tuple) and any(isinstance(item, list | tuple | dict) for item in value):
        lines, brackets = [_format_json(item, inner_indent) for item in value], "[]"
    else:
        return json.dumps(value, ensure_ascii=False)
    return f"{brackets[0]}\n{inner_indent}" + f",\n{inner_indent}".join(lines) + f"\n{indent}{brackets[1]}"
