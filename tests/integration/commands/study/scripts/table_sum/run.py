"""Compute the sum of a data set's values."""

import os
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from kernelscale.utils.errors import DataUnavailable


@dataclass(frozen=True)
class Parameters:
    dataset: str = "values"


def run(p, record):
    path = Path(os.environ["KERNELSCALE_DATA"], f"{p.dataset}.txt")
    if not path.exists():
        raise DataUnavailable(f"{path.name} is unavailable. Put {path.name} in KERNELSCALE_DATA.")
    # The content is short enough to be its own fingerprint.
    dataset = record.uses(SimpleNamespace(name=p.dataset, fingerprint=path.read_text()))
    record.exact("sum", sum(map(float, dataset.fingerprint.split())))
