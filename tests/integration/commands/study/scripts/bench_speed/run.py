"""A benchmark with constant durations, so that no test depends on the clock."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    repeat_count: int = 5


def run(p, record):
    record.timing("subject", [float(os.environ.get("SUBJECT_SECONDS", 1))] * p.repeat_count)
    record.timing("peer", [3.0] * p.repeat_count)
