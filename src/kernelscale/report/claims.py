"""Claims: functions from results to a verdict with its evidence, and their shared criteria."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kernelscale.report.estimates import Estimate, estimate_ratio
from kernelscale.report.results import Results

# A speedup claim holds only if the ratio's whole confidence interval exceeds this.
MIN_SPEEDUP = 1.2


class Verdict(StrEnum):
    HOLDS = "holds"
    AS_RUN = "holds only as originally run"
    FAILS = "does not hold"
    INCONCLUSIVE = "inconclusive"
    ANSWERED = "answered"


class Finding:
    """A verdict, and the named values that templates cite as its evidence."""

    def __init__(self, verdict: Verdict, **evidence: Any) -> None:
        self.verdict = verdict
        self.evidence = evidence


@dataclass(frozen=True)
class Claim:
    id: str
    evaluate: Callable[[Results], Finding]

    @property
    def criterion(self) -> str:
        """The docstring of `evaluate`, on one line."""
        return " ".join((self.evaluate.__doc__ or "").split())


def claim(id: str) -> Callable[[Callable[[Results], Finding]], Claim]:
    """Declare a claim in a present.py. The function's docstring states the criterion."""
    return lambda evaluate: Claim(id, evaluate)


def get_natural_sort_key(id: str) -> list[int | str]:
    """Return a sort key that orders A2 before A10."""
    return [int(part) if part.isdigit() else part for part in re.split(r"(\d+)", id)]


def check_conditions(*conditions: ArrayLike) -> Verdict:
    """Return HOLDS if every element of the deterministic `conditions` is true, else FAILS."""
    return Verdict.HOLDS if all(np.all(condition) for condition in conditions) else Verdict.FAILS


def within(estimate: Estimate, low: float, high: float) -> Verdict:
    """Return HOLDS if every interval is inside (low, high), FAILS if one is outside, else INCONCLUSIVE."""
    if np.any((estimate.high <= low) | (estimate.low >= high)):
        return Verdict.FAILS
    return Verdict.HOLDS if np.all((estimate.low > low) & (estimate.high < high)) else Verdict.INCONCLUSIVE


def check_above(estimate: Estimate, threshold: float) -> Verdict:
    return within(estimate, threshold, np.inf)


def check_below(estimate: Estimate, threshold: float) -> Verdict:
    return within(estimate, -np.inf, threshold)


def check_faster(seconds: ArrayLike, than: ArrayLike) -> Verdict:
    return check_above(estimate_ratio(than, seconds), MIN_SPEEDUP)


def combine_verdicts(*verdicts: Verdict) -> Verdict:
    """Return the minimum of `verdicts` in the order FAILS < INCONCLUSIVE < AS_RUN < HOLDS."""
    return min(verdicts, key=[Verdict.FAILS, Verdict.INCONCLUSIVE, Verdict.AS_RUN, Verdict.HOLDS].index)


def combine_correction_verdicts(as_run: Verdict, corrected: Verdict) -> Verdict:
    """Return the `corrected` test's verdict, or AS_RUN if it fails and the original test holds."""
    return Verdict.AS_RUN if (as_run, corrected) == (Verdict.HOLDS, Verdict.FAILS) else corrected
