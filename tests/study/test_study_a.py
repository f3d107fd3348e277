"""Study A: each claim depends on its results, and each experiment runs."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.svm import LinearSVC

from kernelscale.data.catalogue import Dataset
from kernelscale.report.record import Recorder
from kernelscale.report.timing import PhaseTimer
from scripts.common import study_a
from scripts.common.feature_pipelines import make_row_loop_workload, make_sweep_map
from scripts.growth.liblinear_log import PassCountingSVC
from tests.study.perturbations import add_offset, fill_with, make_power_law, multiply_by

FAILS, HOLDS, HOLDS_AS_RUN = "does not hold", "holds", "holds only as originally run"


ROW_COUNTS, COMPONENT_COUNTS = (2000, 4000, 8000, 16_000, 32_000), study_a.SWEEP_COMPONENT_COUNTS
RANKS = np.arange(1, 200)[:, None]
# Every timing is one second before the perturbations apply.
CLAIM_CASES = [
    ("A1a", {"headline:exact/accuracy": add_offset(-0.1)}, FAILS),
    ("A1b", {"headline:exact/seconds": multiply_by(10)}, HOLDS),
    ("A2a", {"headline:linear_dual/seconds": multiply_by(10)}, HOLDS),
    (
        "A2a",
        {"headline:linear_dual/seconds": multiply_by(10), "headline:linear_dual/accuracy": add_offset(-0.02)},
        FAILS,
    ),
    ("A2b", {"growth:linear_dual/passes": make_power_law(1, ROW_COUNTS)}, HOLDS),
    (
        "A2b",
        {"growth:linear_dual/passes": fill_with(50), "growth:linear_dual/fit": make_power_law(2, ROW_COUNTS)},
        FAILS,
    ),
    ("A3a", {"growth:exact/fit": make_power_law(2, ROW_COUNTS)}, HOLDS),
    ("A3a", {"growth:exact/fit": make_power_law(1, ROW_COUNTS)}, FAILS),
    ("A3b", {"growth:nystroem/passes": make_power_law(1, ROW_COUNTS)}, FAILS),
    (
        "A3b",
        {"growth:nystroem/passes": fill_with(50), "growth:nystroem/fit": make_power_law(2, ROW_COUNTS)},
        HOLDS,
    ),
    ("A4a", {"rank_truncation:partial/seconds": multiply_by(RANKS / 100)}, HOLDS),
    ("A4b", {"rank_truncation:full/seconds": multiply_by(RANKS)}, FAILS),
    ("A4c", {"rank_truncation:partial/seconds": multiply_by(np.where(RANKS > 125, 3, 1))}, HOLDS),
    ("A5", {"rank_truncation:full/error": lambda error: np.linspace(1, 0.1, len(error))}, FAILS),
    ("A6a", {"headline:rff/accuracy": add_offset(0.03)}, FAILS),
    ("A6b", {"headline:exact/seconds": multiply_by(10), "headline:rff/seconds": multiply_by(3)}, HOLDS),
    (
        "A6b",
        {"headline:exact/seconds": multiply_by(10), "headline:rff/seconds": multiply_by(100)},
        HOLDS_AS_RUN,
    ),
    ("A7a", {"headline:nystroem/accuracy": add_offset(-0.03)}, FAILS),
    ("A7b", {"headline:nystroem/accuracy": add_offset(-0.02)}, FAILS),
    ("A8a", {"headline:paired/rff": multiply_by(10)}, HOLDS),
    ("A8b", {"sweep_time:rff/seconds": multiply_by(10)}, HOLDS),
    ("A9", {"sweep_time:nystroem/map": multiply_by(10)}, HOLDS),
    ("A10a", {"sweep_accuracy:rff/accuracy": add_offset(-0.03)}, FAILS),
    ("A10b", {"sweep_accuracy:rff/accuracy": add_offset(0.02)}, FAILS),
    ("A10c", {"sweep_accuracy:nystroem/accuracy": add_offset(0.01)}, HOLDS),
    ("A11a", {"kernel_error:rff/error": make_power_law(-1, COMPONENT_COUNTS)}, FAILS),
    ("A11b", {"kernel_error:nystroem/error": make_power_law(-1, COMPONENT_COUNTS)}, HOLDS),
    ("A11c", {"sweep_accuracy:rff/accuracy": fill_with(0.92)}, FAILS),
    ("A12", {"sweep_time:exact/seconds": multiply_by(3.5)}, HOLDS),
    ("A13a", {"sweep_time:exact/seconds": multiply_by(10)}, HOLDS),
    ("A13b", {"sweep_time:nystroem_laplacian/seconds": multiply_by(20)}, HOLDS),
    (
        "A13c",
        {"sweep_time:exact/seconds": multiply_by(3), "sweep_time:large_map/seconds": multiply_by(10)},
        HOLDS,
    ),
    (
        "A13c",
        {"sweep_time:exact/seconds": multiply_by(3), "sweep_time:large_map/seconds": multiply_by(2)},
        FAILS,
    ),
    ("A14", {"sweep_time:nystroem_laplacian/seconds": multiply_by(3)}, FAILS),
    ("A15", {"sweep_accuracy:rff_laplacian/accuracy": add_offset(0.02)}, HOLDS_AS_RUN),
    ("A16a", {"sweep_accuracy:stack/accuracy": add_offset(0.02)}, HOLDS),
    ("A16b", {"sweep_accuracy:stack_as_run/accuracy": add_offset(-0.02)}, FAILS),
    ("A16c", {"sweep_time:stack/seconds": multiply_by(10)}, HOLDS),
    ("A17", {"sweep_accuracy:nystroem/validation_accuracy": fill_with(0.97)}, FAILS),
    ("A18a", {"exact_laplacian:built_in": fill_with(True)}, FAILS),
    ("A18b", {"exact_laplacian:converged": fill_with(False)}, HOLDS),
]


@pytest.mark.parametrize(
    ("claim_id", "perturbations", "expected"), CLAIM_CASES, ids=[case[0] for case in CLAIM_CASES]
)
def test_verdict_depends_on_perturbed_results(get_claim_verdict, claim_id, perturbations, expected):
    assert get_claim_verdict(claim_id, perturbations) == expected
    # Another verdict must be reachable: by another case, or else without a perturbation.
    expected_verdicts = {case[2] for case in CLAIM_CASES if case[0] == claim_id}
    assert len(expected_verdicts) > 1 or get_claim_verdict(claim_id) != expected


@pytest.mark.parametrize(("claim_id", "method"), [("A2b", "linear_dual"), ("A3b", "nystroem")])
def test_growth_order_is_inconclusive_for_nonconstant_slope(get_claim_verdict, claim_id, method):
    constant_then_linear = make_power_law(1, (1, 1, 1, 1, 2))
    assert get_claim_verdict(claim_id, {f"growth:{method}/passes": constant_then_linear}) == "inconclusive"


def test_every_conclusion_has_a_tested_claim(presentation):
    claim_ids = {claim_id for claim_id in presentation.claims if claim_id.startswith("A")}
    assert {claim_id.rstrip("abc") for claim_id in claim_ids} == {f"A{number}" for number in range(1, 19)}
    assert claim_ids == {case[0] for case in CLAIM_CASES}


@pytest.mark.parametrize("method", ["exact", "linear", "rff", "nystroem"])
def test_committed_main_table_matches_published_accuracy(committed_results, method):
    published_accuracy = committed_results.published["a"]["accuracy"][method]
    assert committed_results["headline"][f"{method}/accuracy"].mean() == pytest.approx(
        published_accuracy, abs=0.004
    )


@pytest.fixture
def moons_dataset(monkeypatch):
    X, y = make_moons(900, noise=0.2, random_state=0)
    dataset = Dataset("moons", X, 2 * y - 1, 450, "generated")
    monkeypatch.setattr(study_a, "load", lambda _: dataset)
    return dataset


REDUCED_PROTOCOL = {"n_train": 300, "n_test": 200, "gamma": 1.0, "seed_count": 2}
REDUCED_PARAMETERS = {
    "headline": {
        **REDUCED_PROTOCOL,
        "rff_component_count": 30,
        "nystroem_component_count": 40,
        "nystroem_rank": 30,
        "paired_seed_count": 3,
    },
    "headline_speedup": {
        **REDUCED_PROTOCOL,
        "rff_component_count": 30,
        "nystroem_component_count": 40,
        "nystroem_rank": 30,
    },
    "growth": {**REDUCED_PROTOCOL, "row_counts": (100, 300), "nystroem_component_count": 30},
    "random_split": REDUCED_PROTOCOL,
    "exact_laplacian": REDUCED_PROTOCOL,
    "kernel_error": {**REDUCED_PROTOCOL, "component_counts": (20, 60), "block_row_count": 100},
    "sweep_accuracy": {**REDUCED_PROTOCOL, "component_counts": (40, 60), "extended_component_counts": (80,)},
    "sweep_time": {
        **REDUCED_PROTOCOL,
        "component_counts": (20, 40),
        "large_map_component_count": 60,
        "default_seed_count": 1,
        "large_map_seed_count": 1,
    },
    "rank_truncation": {"size": 20, "noise_rank": 8, "signal_rank": 3, "repeat_count": 2},
}


# For each experiment, a metric and the open interval that contains all its values on `moons_dataset`.
EXPECTED_RANGES = {
    "headline": ("nystroem/accuracy", 0.9, 1.001),
    "headline_speedup": ("fast_nystroem/accuracy", 0.9, 1.001),
    "growth": ("exact/support_vectors", 10, 100),
    "random_split": ("accuracy", 0.9, 1.001),
    "exact_laplacian": ("accuracy", 0.9, 1.001),
    "kernel_error": ("nystroem/error", 0, 0.6),
    "sweep_accuracy": ("stack/accuracy", 0.9, 1.001),
    "sweep_time": ("large_map/map", 0, np.inf),
    "rank_truncation": ("matrix_rank", 10, 12),
}


@pytest.mark.parametrize("experiment_name", REDUCED_PARAMETERS)
def test_reduced_run_records_expected_metrics(study, committed_results, moons_dataset, experiment_name):
    script, record = study.load_module(study.get_script_path(experiment_name)), Recorder()
    script.load = lambda _: moons_dataset
    script.run(replace(script.Parameters(), **REDUCED_PARAMETERS[experiment_name]), record)
    assert record.metrics.keys() == committed_results[experiment_name].metrics.keys()
    metric, lower, upper = EXPECTED_RANGES[experiment_name]
    metric_values = record.metrics[metric].values
    assert lower < np.min(metric_values) <= np.max(metric_values) < upper


def test_pass_count_matches_liblinear_log(moons_dataset, capfd):
    reference_model = LinearSVC(dual=False, verbose=1).fit(moons_dataset.X, moons_dataset.y)
    log_lines = capfd.readouterr().out.splitlines()
    model = PassCountingSVC(dual=False, verbose=1).fit(moons_dataset.X, moons_dataset.y)
    assert model.n_passes_ == sum(1 + int(line.split()[-1]) for line in log_lines if "iter" in line) > 0
    np.testing.assert_array_equal(model.coef_, reference_model.coef_)
    assert "iter" not in capfd.readouterr().out


def test_pass_count_requires_verbose(moons_dataset):
    with pytest.raises(ValueError, match="The log has 0 iterations"):
        PassCountingSVC(dual=False).fit(moons_dataset.X, moons_dataset.y)


def test_training_test_and_validation_rows_are_disjoint(moons_dataset):
    splits = study_a.sample_splits(study_a.Protocol(**REDUCED_PROTOCOL), Recorder())
    assert len(splits) == 2
    for split in splits:
        rows = np.vstack([split.X, split.X_test, split.X_validation])
        assert len(np.unique(rows, axis=0)) == 300 + 200 + 300


def test_row_loop_matches_vectorised_map(moons_dataset):
    protocol = study_a.Protocol(**REDUCED_PROTOCOL)
    splits = study_a.sample_splits(protocol, Recorder())
    make_map = partial(make_sweep_map, protocol, method="rff", n_components=30)
    expected = make_map(splits[0]).fit_transform(splits[0].X)[0]
    np.testing.assert_allclose(make_row_loop_workload(make_map, splits)(PhaseTimer()), expected, atol=1e-12)
