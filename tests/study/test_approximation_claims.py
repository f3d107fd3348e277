"""The verdict of each claim on approximation depends on its results."""

import pytest

from tests.study.perturbations import multiply_by

DATASETS = ("ijcnn1", "a9a", "letter")


def make_frontier_perturbations(metrics, perturbation):
    return {
        f"approximation_frontier:{dataset}/{metric}": perturbation
        for dataset in DATASETS
        for metric in metrics
    }


# Every timing is one second before the perturbations apply.
CLAIM_CASES = {
    "F5a": make_frontier_perturbations(["kmeans/kernel_error"], multiply_by(3)),
    "F5b": make_frontier_perturbations(["kmeans/test_error", "orthogonal/test_error"], multiply_by(0.5)),
    "F6a": make_frontier_perturbations(["svc/test_seconds"], multiply_by(100)),
    "F6b": make_frontier_perturbations(["exact/test_seconds"], multiply_by(100)),
    "F7": {"approximation_kernel_table:kmeans/error": multiply_by(1.3)},
    "F10": {"approximation_official:support/test_error": multiply_by(0.5)},
    "F13": {"bench_scale_sources:dask/objective": multiply_by(1.0001)},
}


@pytest.mark.parametrize("claim_id", CLAIM_CASES)
def test_verdict_depends_on_the_results(get_claim_verdict, claim_id):
    assert get_claim_verdict(claim_id, CLAIM_CASES[claim_id]) != get_claim_verdict(claim_id)
