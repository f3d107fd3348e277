"""The rendered text of the chapters depends on the results, and the home page's example runs."""

import re
import runpy

import numpy as np
import pytest

from kernelscale.report.rendering.locale import LANGUAGES
from kernelscale.report.rendering.pages import Renderer
from tests.study.conftest import apply_perturbations
from tests.study.perturbations import add_offset, fill_with, make_power_law, multiply_by


@pytest.fixture
def render_page(study, presentation, unit_time_results):
    def render_with_results(page_name, language="en", perturbations=None):
        # With equal times at two map sizes, the interpolated crossover would be undefined.
        perturbations = {"sweep_time:large_map/seconds": multiply_by(2), **(perturbations or {})}
        templates, results = study.root / "templates", apply_perturbations(unit_time_results, perturbations)
        return Renderer(templates, templates, language, results, presentation).render([page_name])[0]

    return render_with_results


def test_home_page_example_exceeds_linear_accuracy(study, tmp_path, capsys):
    templates = [(study.root / "templates" / language / "index.md").read_text() for language in LANGUAGES]
    (example,) = {code for text in templates for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL)}
    (tmp_path / "example.py").write_text(example)
    runpy.run_path(str(tmp_path / "example.py"))
    exact_accuracy, linearized_accuracy = map(float, capsys.readouterr().out.split())
    # A linear classifier scores about 0.87 on these moons.
    assert min(exact_accuracy, linearized_accuracy) > 0.92


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("page_name", "perturbations"),
    [
        ("index", {"headline_speedup:fast_exact/accuracy": add_offset(-0.01)}),
        ("linear-or-exact", {"headline:linear/recall": fill_with(0.9)}),
        ("low-rank", {"rank_truncation:partial/error": add_offset(0.01)}),
        ("nystroem", {"kernel_error:rbf/eigenvalues": multiply_by(100)}),
        ("sweep", {"kernel_error:nystroem/error": multiply_by(10)}),
        ("inside-smo", {"handwritten_smo:textbook/updates": multiply_by(3)}),
        ("libsvm-opened", {"libsvm_certificate:resampled/accuracy": fill_with(0.99)}),
        ("which-approximation", {"approximation_frontier:a9a/kmeans/kernel_error": multiply_by(2)}),
    ],
)
def test_perturbed_result_falsifies_a_template_condition(render_page, page_name, perturbations, language):
    original_lines, perturbed_lines = (
        render_page(page_name, language, page_perturbations).false_condition_lines
        for page_perturbations in (None, perturbations)
    )
    assert len(perturbed_lines) > len(original_lines)


@pytest.mark.parametrize(
    ("svc_seconds", "expected"), [(0.5, "*sooner* than"), (1, "about as soon as"), (2, "later than")]
)
def test_sweep_text_depends_on_fit_times(render_page, svc_seconds, expected):
    page = render_page("sweep", perturbations={"sweep_time:exact/fit": multiply_by(svc_seconds)})
    assert f"{expected} `LinearSVC`" in page.markdown


def test_trimmed_exponent_ignores_smallest_map(presentation, committed_results):
    component_counts = np.array(committed_results["kernel_error"].parameters["component_counts"])
    outlier_factors = np.where(component_counts == component_counts[0], 10, 1)[:, None]
    perturbations = {
        "kernel_error:nystroem/error": lambda error: (
            make_power_law(-0.5, component_counts)(error) * outlier_factors
        )
    }
    evidence = (
        presentation.claims["A11b"].evaluate(apply_perturbations(committed_results, perturbations)).evidence
    )
    assert evidence["exponent"].value < -0.75
    assert evidence["trimmed"]["nystroem"].value == pytest.approx(-0.5)


def test_component_ratio_matches_known_shift(presentation, committed_results):
    parameters = committed_results["sweep_accuracy"].parameters

    def make_curve(component_counts, size_factor):
        return lambda values: (
            np.zeros_like(values) + np.log(np.divide(component_counts, size_factor))[:, None] / 10
        )

    perturbations = {
        "sweep_accuracy:nystroem/accuracy": make_curve(parameters["component_counts"], 1),
        "sweep_accuracy:rff/accuracy": make_curve(parameters["component_counts"], 3),
        "sweep_accuracy:rff/extended_accuracy": make_curve(parameters["extended_component_counts"], 3),
    }
    evidence = (
        presentation.claims["A10b"].evaluate(apply_perturbations(committed_results, perturbations)).evidence
    )
    assert evidence["component_ratio"] == pytest.approx(3)
