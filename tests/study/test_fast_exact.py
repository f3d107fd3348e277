"""The experiments of the fast exact solver at reduced size, and their claims on synthetic timings."""

from dataclasses import fields

import numpy as np
import pytest
from sklearn.datasets import make_classification

from kernelscale.data.catalogue import Dataset
from kernelscale.report.record import Recorder
from kernelscale.solvers.dual.problem import Optimizations
from scripts.common import study_a
from scripts.exact_growth import run as growth
from scripts.exact_ideas import run as ablation
from scripts.exact_ideas.present import TARGET_PROBLEMS
from scripts.exact_limit import run as limit
from tests.study.perturbations import make_power_law, multiply_by

# Every timing is one second before these perturbations, which make the timing claims hold.
SPEEDUP_PERTURBATIONS = {"exact_limit:pass_numpy": multiply_by(3)} | {
    f"exact_ideas:{problem}/{optimization}/fit": multiply_by(3)
    for optimization, problem in TARGET_PROBLEMS.items()
}


def run_reduced_experiment(experiment, row_count=500, **parameters):
    X, y = make_classification(row_count + 200, 6, class_sep=2, random_state=0)
    record = Recorder()
    with pytest.MonkeyPatch.context() as patch:
        for module in (ablation, limit, study_a):
            patch.setattr(module, "load", lambda name: Dataset(name, X / 3, y, row_count, "generated"))
        experiment.run(experiment.Parameters(**parameters), record)
    return {name: metric.values for name, metric in record.metrics.items()}


@pytest.fixture(scope="module")
def ablation_metrics():
    size_parameters = {
        "high_dimensional_shape": (1600, 150),
        "duplicated_row_count": 3000,
        "ill_conditioned_row_count": 400,
        "path_row_count": 500,
    }
    return run_reduced_experiment(
        ablation, row_count=12_000, path_Cs=(1, 2), repeat_count=1, **size_parameters
    )


@pytest.mark.parametrize("optimization", [field.name for field in fields(Optimizations)])
def test_each_optimization_is_disabled(ablation_metrics, optimization):
    problem, counter_name = (
        TARGET_PROBLEMS[optimization],
        "iterations" if optimization == "newton" else "evaluations",
    )
    enabled_count, disabled_count = (
        ablation_metrics[f"{problem}/{key}/{counter_name}"] for key in ("all", optimization)
    )
    if optimization in ("screening", "float32"):
        # At this size, screening and float32 need not reduce the evaluation count. Fits are deterministic,
        # so any difference in the count is due to the optimization.
        assert disabled_count != enabled_count
    else:
        assert disabled_count > enabled_count


def test_growth_records_each_size_and_seed():
    metrics = run_reduced_experiment(
        growth, n_train=400, n_test=200, row_counts=(100, 400), n_components=30, pause_seconds=0, seed_count=2
    )
    assert np.shape(metrics["exact/fit"]) == (2, 2) and np.min(metrics["exact/accuracy"]) > 0.7


def test_float32_error_is_within_bound():
    metrics = run_reduced_experiment(limit, product_size=64, repeat_count=1)
    assert 0 < metrics["observed_error"] < metrics["error_bound"]


@pytest.mark.parametrize(
    ("claim_id", "metric", "perturbation"),
    [
        ("E3a", "exact_ideas:high_dimensional/caching/fit", multiply_by(1)),
        ("E3b", "exact_ideas:ill_conditioned/newton/dual", multiply_by(0.999)),
        ("E4a", "exact_limit:pass_numpy", multiply_by(1)),
    ],
)
def test_claim_fails_only_when_perturbed(get_claim_verdict, claim_id, metric, perturbation):
    assert get_claim_verdict(claim_id, SPEEDUP_PERTURBATIONS) == "holds"
    assert get_claim_verdict(claim_id, SPEEDUP_PERTURBATIONS | {metric: perturbation}) == "does not hold"


@pytest.mark.parametrize(("exponent", "expected"), [(2, "holds"), (1, "does not hold")])
def test_growth_claim_depends_on_exponent(get_claim_verdict, committed_results, exponent, expected):
    perturbation = make_power_law(exponent, committed_results["exact_growth"].parameters["row_counts"])
    assert get_claim_verdict("E5", {"exact_growth:evaluations": perturbation}) == expected
