"""Study B: each claim depends on its results, and each experiment runs."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_moons

from kernelscale.data.catalogue import Dataset
from kernelscale.report.claims import Verdict
from kernelscale.report.record import Recorder
from scripts.common import study_a
from tests.study.perturbations import add_offset, multiply_by

HOLDS, FAILS = Verdict.HOLDS, Verdict.FAILS


def triple_last_timing(seconds):
    return np.vstack([seconds[:-1], 3 * seconds[-1]])


CLAIM_CASES = [
    ("B1", "libsvm_certificate:accuracy", add_offset(-1 / 60), FAILS),
    ("B1", "libsvm_certificate:bound_status_counts", add_offset([1, -1, 0]), FAILS),
    ("B2", "libsvm_certificate:dual", add_offset(1e-4), FAILS),
    ("B2", "libsvm_certificate:kkt_worst", multiply_by(1.01), FAILS),
    ("B2", "libsvm_certificate:sum_alpha_y", add_offset(-1e-9), FAILS),
    ("B3", "handwritten_smo:reconstruction/scores", add_offset(0.9), FAILS),
    ("B3", "handwritten_smo:reconstruction/dual", add_offset(-0.01), FAILS),
    ("B3", "handwritten_smo:reconstruction/vectors", add_offset(1), FAILS),
    ("B4", "handwritten_smo:reconstruction/seconds", multiply_by(1000), HOLDS),
    ("B5a", "libsvm_tolerance:gap", multiply_by(1.1), FAILS),
    ("B5a", "libsvm_tolerance:dual", lambda dual: dual.round(4), FAILS),
    ("B5b", "libsvm_tolerance:vectors", add_offset(1), FAILS),
    ("B5b", "libsvm_tolerance:accuracy", add_offset(-1 / 60), FAILS),
    ("B6a", "libsvm_tolerance:seconds", triple_last_timing, HOLDS),
    ("B6b", "libsvm_at_scale:tight/seconds", multiply_by(3), HOLDS),
    ("B7", "libsvm_tolerance:updates", multiply_by(0), HOLDS),
    ("B8", "pair_selection:default_C/second_order/updates", multiply_by(10), FAILS),
    ("B9a", "libsvm_at_scale:no_shrinking/dual", add_offset(-1), FAILS),
    ("B9a", "libsvm_at_scale:small_cache/dual", add_offset(-1), FAILS),
    ("B9c", "libsvm_at_scale:small_cache/updates", add_offset(1), HOLDS),
    ("B9c", "libsvm_at_scale:small_cache/max_alpha_difference", add_offset(1e-9), HOLDS),
    ("B10", "libsvm_tuning:free", lambda free_counts: free_counts + 5 * np.arange(len(free_counts)), FAILS),
    ("B11", "libsvm_certificate:reconstructed/error", add_offset(1e-8), FAILS),
    ("B12", "libsvm_tuning:grid/validation", lambda scores: 1 - scores, Verdict.INCONCLUSIVE),
    ("B13a", "smo_anatomy:libsvm/margins", add_offset(-0.1), HOLDS),
    ("B13b", "smo_anatomy:libsvm/margins", lambda margins: np.maximum(margins, 1), HOLDS),
]


@pytest.mark.parametrize(("claim_id", "metric", "perturbation", "expected"), CLAIM_CASES)
def test_verdict_depends_on_perturbed_results(get_claim_verdict, claim_id, metric, perturbation, expected):
    assert get_claim_verdict(claim_id) != get_claim_verdict(claim_id, {metric: perturbation}) == expected


def test_shrinking_claim_fails_when_iterates_are_identical(get_claim_verdict, committed_results):
    identical_iterates = {
        "libsvm_at_scale:no_shrinking/updates": lambda _: committed_results["libsvm_at_scale"][
            "default/updates"
        ],
        "libsvm_at_scale:no_shrinking/max_alpha_difference": multiply_by(0),
    }
    assert (get_claim_verdict("B9b"), get_claim_verdict("B9b", identical_iterates)) == (HOLDS, FAILS)


def test_every_conclusion_has_a_tested_claim(presentation):
    claim_ids = {claim_id for claim_id in presentation.claims if claim_id.startswith("B")}
    assert claim_ids == {claim_id for claim_id, *_ in CLAIM_CASES} | {"B9b"}
    assert {claim_id.rstrip("abc") for claim_id in claim_ids} == {f"B{number}" for number in range(1, 14)}


REDUCED_PROTOCOL = {"n_train": 300, "n_test": 50, "seed_count": 2}
REDUCED_PARAMETERS = {
    "smo_anatomy": {"seed_count": 2},
    "handwritten_smo": {"fit_count": 1, "repeat_count": 2},
    "libsvm_certificate": {"seed_count": 2},
    "libsvm_tolerance": {"fit_count": 1, "repeat_count": 2},
    "libsvm_tuning": {"seed_count": 2, "holdout_row_count": 100},
    "moons_explorer": {"Cs": (1,), "gammas": (2, 8), "holdout_row_count": 100},
    "pair_selection": {**REDUCED_PROTOCOL, "row_counts": (50, 100), "large_C_row_counts": (50,)},
    "libsvm_at_scale": {**REDUCED_PROTOCOL, "row_count": 200},
}
# The study's moons data set is small enough that these claims are recomputed at full size.
REPRODUCED_CLAIMS = {
    "libsvm_certificate": ["B1", "B2", "B11"],
    "libsvm_tolerance": ["B5a", "B5b", "B7"],
    "libsvm_tuning": ["B10", "B12"],
    "handwritten_smo": ["B3"],
    "smo_anatomy": ["B13a", "B13b"],
}


@pytest.mark.parametrize("experiment_name", REDUCED_PARAMETERS)
def test_reduced_run_reproduces_metrics_and_verdicts(
    experiment_name, study, committed_results, get_claim_verdict, monkeypatch
):
    X, y = make_moons(700, noise=0.25, random_state=0)
    monkeypatch.setattr(study_a, "load", lambda _: Dataset("moons", X, 2 * y - 1, 700, "none"))
    script, record = study.load_module(study.get_script_path(experiment_name)), Recorder()
    script.run(replace(script.Parameters(), **REDUCED_PARAMETERS[experiment_name]), record)
    assert record.metrics.keys() == committed_results[experiment_name].metrics.keys()

    recomputed_metrics = {
        f"{experiment_name}:{key}": lambda _, new_metric=metric: new_metric.values
        for key, metric in record.metrics.items()
    }
    for claim_id in REPRODUCED_CLAIMS.get(experiment_name, []):
        assert get_claim_verdict(claim_id, recomputed_metrics) == get_claim_verdict(claim_id)
