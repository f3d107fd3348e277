"""Selection of the active candidates in the adaptive search."""

import numpy as np
import pytest
from scipy.stats import norm

from kernelscale import KernelSVR
from kernelscale.model_selection.cross_validation import CrossValidation, FoldResult
from kernelscale.model_selection.grid import Candidate
from kernelscale.model_selection.ranking import Ranking, compute_expected_improvement
from kernelscale.model_selection.scoring import Scorer
from kernelscale.model_selection.task import SearchTask


@pytest.mark.parametrize(("mean", "standard_deviation"), [(-1, 2), (0.5, 0.3)])
def test_expected_improvement_matches_quadrature(mean, standard_deviation):
    expected = norm(mean, standard_deviation).expect(lambda difference: difference, lb=0)
    assert compute_expected_improvement(mean, standard_deviation) == pytest.approx(expected)


@pytest.mark.parametrize("outlier_loss", [0.1, 100])
def test_dropped_candidate_is_reactivated_only_by_incumbent_outlier(outlier_loss):
    rng, estimator = np.random.default_rng(0), KernelSVR()
    X, y = rng.normal(size=(1000, 1)), rng.normal(size=1000)
    validation = CrossValidation(
        SearchTask.from_data(estimator, X, y, None, None, 5, Scorer(estimator, None, True))
    )
    incumbent, dropped_candidate, losses = Candidate(1, 1), Candidate(4, 1), rng.uniform(0, 0.2, (5, 200))
    losses[3, 0] = outlier_loss
    for candidate, fold_losses in {incumbent: losses, dropped_candidate: 1.3 * losses[:1]}.items():
        validation.results[candidate] = {
            i: FoldResult(1 - row_losses.mean(), {}, 0, 0) for i, row_losses in enumerate(fold_losses)
        }
        validation.row_losses |= {(candidate, i): row_losses for i, row_losses in enumerate(fold_losses)}
    active_candidates = Ranking(validation, [incumbent, dropped_candidate]).select_active(
        reliable_fold_count=3
    )
    assert active_candidates == ([dropped_candidate] if outlier_loss > 1 else [])
