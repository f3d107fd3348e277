import copy
from pathlib import Path

import numpy as np
import pytest

from kernelscale.report.presentation import Presentation
from kernelscale.report.study import Study


@pytest.fixture(scope="session")
def study():
    return Study(Path(__file__).parents[2])


@pytest.fixture(scope="session")
def presentation(study):
    return Presentation.from_study(study)


@pytest.fixture(scope="session")
def committed_results(study):
    return study.read_results()


def apply_perturbations(results, perturbations):
    """A copy of `results`. `perturbations` maps "experiment:metric" to a function of that metric's array."""
    results = copy.copy(results)
    for target, perturbation in (perturbations or {}).items():
        experiment, metric = target.split(":")
        result = results[experiment] = copy.deepcopy(results[experiment])
        result.metrics[metric].values = np.asarray(perturbation(result[metric])).tolist()
    return results


@pytest.fixture(scope="session")
def unit_time_results(committed_results):
    """The committed results with every timing set to one second, so that no test depends on a machine."""
    results = copy.copy(committed_results)
    for experiment in committed_results:
        result = results[experiment] = copy.deepcopy(committed_results[experiment])
        for metric in result.metrics.values():
            if metric.kind == "timing":
                metric.values = np.ones(np.shape(metric.values)).tolist()
    return results


@pytest.fixture
def get_claim_verdict(presentation, unit_time_results):
    """A function from a claim's id and `perturbations` to its verdict on the perturbed results."""
    return lambda claim_id, perturbations=None: (
        presentation.claims[claim_id].evaluate(apply_perturbations(unit_time_results, perturbations)).verdict
    )
