"""The recorder that an experiment writes its metrics to."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, Protocol

import msgspec
import numpy as np

from kernelscale.utils.errors import DataUnavailable

type MetricKind = Literal["exact", "statistical", "timing", "machine"]


class Metric(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Raw values, with the kind and tolerances that determine their comparison between runs."""

    kind: MetricKind
    values: Any
    rtol: float = 0.0
    atol: float = 0.0


class FingerprintedDataset(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def fingerprint(self) -> str: ...


class Recorder:
    """Collects named metrics. Values are numbers, text, or rectangular nested lists or arrays of them."""

    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}
        self.data: dict[str, str] = {}
        self.skipped: dict[str, str] = {}

    def uses[Data: FingerprintedDataset](self, dataset: Data) -> Data:
        """Record the fingerprint of `dataset` as a dependency of the result, and return `dataset`."""
        self.data[dataset.name] = dataset.fingerprint
        return dataset

    def exact(self, name: str, values: Any, rtol: float = 1e-6, atol: float = 0.0) -> None:
        """Record deterministic values, such as counts, that any machine reproduces within tolerance."""
        self._add_metric(name, Metric("exact", _round_values(values, 12), rtol, atol))

    def statistical(self, name: str, values: Any, atol: float = 0.0) -> None:
        """Record seed-dependent values of shape (..., n_seeds). `atol` bounds rounding error."""
        self._add_metric(name, Metric("statistical", _round_values(values, 6), atol=atol))

    def timing(self, name: str, seconds: Any) -> None:
        """Record durations of shape (..., n_repeats). They are compared as ratios within one result."""
        self._add_metric(name, Metric("timing", _round_values(seconds, 4)))

    def machine(self, name: str, values: Any) -> None:
        """Record machine-dependent values, such as peak memory. They are never compared."""
        self._add_metric(name, Metric("machine", _round_values(values, 4)))

    @contextmanager
    def optional(self, case: str) -> Iterator[None]:
        """Record `case` as skipped if the block raises `DataUnavailable`."""
        try:
            yield
        except DataUnavailable as error:
            self.skipped[case] = str(error)

    def _add_metric(self, name: str, metric: Metric) -> None:
        if name in self.metrics:
            raise ValueError(f"metric {name!r} is recorded twice")
        self.metrics[name] = metric


def _round_values(values: Any, digits: int) -> Any:
    """Convert to nested lists rounded to `digits` significant digits. Non-finite values become None."""
    if isinstance(values, np.ndarray | np.generic):
        values = values.tolist()
    if isinstance(values, list | tuple | range):
        return [_round_values(value, digits) for value in values]
    if isinstance(values, float):
        return float(f"{values:.{digits}g}") if math.isfinite(values) else None
    return values
