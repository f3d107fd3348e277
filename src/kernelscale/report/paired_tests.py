"""Significance tests for two classifiers that were scored on the same rows."""

from typing import Literal

lazy import numpy as np
lazy from numpy.typing import ArrayLike
lazy from scipy.stats import binomtest

SIGNIFICANCE_LEVEL = 0.05


def count_discordant_pairs(is_correct: ArrayLike, is_reference_correct: ArrayLike) -> tuple[int, int]:
    """Count the rows that only the model, and those that only the reference, classifies correctly.

    Both arguments are boolean, of shape (n_samples,).
    """
    model_mask, reference_mask = np.asarray(is_correct, bool), np.asarray(is_reference_correct, bool)
    return int((model_mask & ~reference_mask).sum()), int((reference_mask & ~model_mask).sum())


def compute_mcnemar_p_value(
    model_only_correct_count: int,
    reference_only_correct_count: int,
    alternative: Literal["two-sided", "less", "greater"] = "two-sided",
) -> float:
    """McNemar's exact test. The alternative "less" is that the model is less accurate than the reference."""
    if model_only_correct_count + reference_only_correct_count == 0:
        return 1.0
    return float(
        binomtest(
            model_only_correct_count,
            model_only_correct_count + reference_only_correct_count,
            alternative=alternative,
        ).pvalue
    )
