import numpy as np
import pytest
from scipy import stats

from kernelscale.report import claims
from kernelscale.report.claims import Verdict
from kernelscale.report.estimates import Estimate, estimate_mean, estimate_median, estimate_ratio, exponent

HOLDS, FAILS, INCONCLUSIVE, AS_RUN = Verdict.HOLDS, Verdict.FAILS, Verdict.INCONCLUSIVE, Verdict.AS_RUN


def test_mean_interval_matches_student_t():
    samples = np.random.default_rng(0).normal(size=(3, 6))
    expected = stats.ttest_1samp(samples, 0, axis=-1).confidence_interval()
    np.testing.assert_allclose([estimate_mean(samples).low, estimate_mean(samples).high], expected)


def test_single_sample_has_no_interval():
    assert estimate_mean([2.0]).value == 2 and np.isnan(estimate_mean([2.0]).low)


def test_median_interval_is_sample_range():
    assert estimate_median([3, 1, 10]) == Estimate(3, 1, 10)


def test_ratio_pairs_repeats():
    load_factor = np.array([1, 1, 5, 1, 2])
    paired_ratio = estimate_ratio(3 * load_factor, load_factor)
    assert (paired_ratio.low, paired_ratio.high) == pytest.approx((3, 3))
    assert estimate_ratio([8.0], [1.0, 4.0]).value == pytest.approx(4)


def test_exponent_is_log_log_slope():
    x = np.array([10, 30, 100, 1000])
    samples = x[:, None] ** -0.5 * np.random.default_rng(0).lognormal(0, 0.1, (4, 5))
    assert exponent(x, samples).value == pytest.approx(np.polyfit(np.log(x), np.log(samples), 1)[0].mean())


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.2, 0.8, HOLDS),
        (0.5, 1.5, INCONCLUSIVE),
        (-1, 2, INCONCLUSIVE),
        (1.1, 2, FAILS),
        (np.nan, np.nan, INCONCLUSIVE),
        ([0.2, 0.5], [0.3, 1.5], INCONCLUSIVE),
        ([0.2, -2], [0.3, -1], FAILS),
    ],
)
def test_verdict_requires_whole_interval(low, high, verdict):
    assert claims.within(Estimate(None, np.array(low), np.array(high)), 0, 1) == verdict


@pytest.mark.parametrize(
    ("peer_seconds", "verdict"),
    [([1.5, 1.55, 1.6], HOLDS), ([1.1, 1.5, 2.0], INCONCLUSIVE), ([1.1, 1.11, 1.12], FAILS)],
)
def test_speedup_requires_whole_interval_above_threshold(peer_seconds, verdict):
    assert claims.check_faster([1.0, 1.0, 1.0], than=peer_seconds) == verdict


def test_combined_verdict_uses_precedence_order():
    assert claims.check_conditions(True, [True, False]) == FAILS
    assert claims.combine_verdicts(HOLDS, INCONCLUSIVE, AS_RUN) == INCONCLUSIVE
    assert claims.combine_verdicts(INCONCLUSIVE, FAILS) == FAILS
    assert [
        claims.combine_correction_verdicts(HOLDS, corrected) for corrected in (HOLDS, INCONCLUSIVE, FAILS)
    ] == [
        HOLDS,
        INCONCLUSIVE,
        AS_RUN,
    ]
    assert claims.combine_correction_verdicts(FAILS, FAILS) == FAILS


def test_claim_ids_sort_in_natural_order():
    assert sorted(["B1", "A10", "A2b", "A2a"], key=claims.get_natural_sort_key) == ["A2a", "A2b", "A10", "B1"]
