"""End-to-end runs with real fits, whose durations are injected through a fake clock."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

from kernelscale.data_report import diagnostics, experiment, trials
from kernelscale.data_report.command import MIN_SITE_SECONDS, compute_result
from kernelscale.data_report.findings import Findings
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.rendering import render_report_pages
from kernelscale.data_report.search import SearchResult
from kernelscale.data_report.source import DataSource
from kernelscale.data_report.summary import build_summary, format_result_message
from kernelscale.utils import deadline

BUDGET_SECONDS = 100
N_TRAIN, SUBSAMPLE_ROW_COUNT = 3200, 800


@pytest.fixture
def run_report(fake_clock, monkeypatch, tmp_path):
    """Fits for which `is_slow(config)` holds run until their deadline. Maps and boosting never finish.

    The search returns its initial configuration, and converges unless the method is in `untuned_methods`.
    """
    run_trial, fit_predictor = trials.TrialRunner.run_trial, trials.TrialRunner.fit_predictor

    def compute_findings(boundary, is_slow, untuned_methods=()):
        def fit_until_deadline(runner, config, X, y):
            is_slow_fit = config.n_components or is_slow(replace(config, row_count=len(y)))
            is_warmup = config.n_components == 8
            while config.method != "majority" and not is_warmup and is_slow_fit:
                fake_clock.now += 0.01
                deadline.check_deadline()
            return fit_predictor(runner, config, X, y)

        def run_timed_trial(runner, config):
            seconds = 1e-6 * config.row_count
            return replace(run_trial(runner, config), fit_seconds=seconds, total_seconds=seconds)

        def skip_search(runner, config, budget):
            return SearchResult(config, converged=config.method not in untuned_methods)

        boosting_mock = Mock(
            feature_count=2, config=ModelConfig("boosting", N_TRAIN), wait_for_trial=lambda _: "budget"
        )
        monkeypatch.setattr(experiment, "BoostingBaseline", lambda *_: boosting_mock)
        monkeypatch.setattr(experiment, "search_hyperparameters", skip_search)
        monkeypatch.setattr(trials, "_needs_cross_validation", lambda _: False)
        monkeypatch.setattr(trials.TrialRunner, "fit_predictor", fit_until_deadline)
        monkeypatch.setattr(trials.TrialRunner, "run_trial", run_timed_trial)
        X = np.random.default_rng(0).normal(size=(5000, 2))
        X += 0.5 * np.sign(X)
        y = (X[:, 0] > 0 if boundary == "linear" else X[:, 0] * X[:, 1] > 0).astype(int)
        np.savez(tmp_path / "data.npz", X=X, y=y)
        result, model = compute_result(DataSource(str(tmp_path / "data.npz")), None, BUDGET_SECONDS)
        findings = Findings(result)
        # Every run returns a model.
        assert np.mean(model.predict(X) == y) == pytest.approx(findings.recommended_model.accuracy, abs=0.02)
        return findings

    return compute_findings


def render_text(findings):
    return {page.language: " ".join(page.markdown.split()) for page in render_report_pages(findings)}


def is_large_exact_fit(config):
    return config.method == "exact" and config.row_count > 1500


def test_linear_is_sufficient_when_exact_fit_is_complete(run_report):
    findings = run_report("linear", lambda _: False)
    text = render_text(findings)
    assert build_summary(findings)["comparison"]["verdict"] == "linear_sufficient"
    assert "The linear model is enough" in text["en"]
    assert "Le modèle linéaire suffit" in text["fr"]
    assert "undecided" not in format_result_message(findings)


def test_comparison_is_undecided_when_kernel_has_fewer_rows(run_report):
    findings = run_report("linear", is_large_exact_fit)
    text, summary = render_text(findings), build_summary(findings)
    assert (findings.recommended_model.method, findings.recommended_model.row_count) == ("linear", N_TRAIN)
    assert summary["comparison"] == {
        "verdict": "undecided",
        "incomplete_methods": ["exact"],
        "equal_rows": {
            "rows": SUBSAMPLE_ROW_COUNT,
            "kernel_accuracy": 1,
            "linear_accuracy": 1,
            "kernel_score": 1,
            "linear_score": 1,
        },
        "boosting": None,
    }
    assert [model["standing"] for model in summary["models"] if model["gamma"]] == ["undecided"]
    assert "undecided: the time budget interrupted the exact SVM" in format_result_message(findings)
    assert "The comparison of kernel and linear models is undecided" in text["en"]
    assert "Entre noyau et modèle linéaire, la comparaison reste indécise" in text["fr"]
    assert "is enough" not in text["en"]
    assert "linéaire suffit" not in text["fr"]


def test_subsampled_kernel_is_compared_with_linear_on_same_rows(run_report):
    findings = run_report("xor", is_large_exact_fit)
    assert findings.verdict == "kernel_better"
    assert findings.recommended_model.row_count == findings.linear_model.row_count == SUBSAMPLE_ROW_COUNT
    assert "The kernel pays:** the linear SVM on 800 rows" in render_text(findings)["en"]


@pytest.mark.parametrize(("boundary", "method"), [("linear", "exact"), ("xor", "linear")])
def test_comparison_is_undecided_when_lower_scoring_method_is_untuned(run_report, boundary, method):
    findings = run_report(boundary, lambda _: False, untuned_methods=[method])
    assert findings.get_models(method)[-1].row_count == N_TRAIN
    assert (findings.verdict, findings.incomplete_methods) == ("undecided", [method])


def test_majority_is_not_sufficient_when_no_fit_finishes(run_report):
    findings = run_report("xor", lambda _: True)
    text = render_text(findings)
    assert (findings.recommended_model.method, findings.verdict) == ("majority", "undecided")
    assert text["en"].count("skipped, because it would have overrun the budget") == 4
    assert text["fr"].count("méthode écartée") == 4
    assert "No SVM beats" not in text["en"]
    assert "gradient boosting baseline could not be fitted" in text["en"]


def test_compilation_during_large_fit_does_not_truncate_comparison(run_report, fake_clock):
    compilation_seconds = [2 * BUDGET_SECONDS]

    def compile_on_first_large_fit(config):
        if is_large_exact_fit(config) and compilation_seconds:
            fake_clock.simulate_compilation(compilation_seconds.pop())
            deadline.check_deadline()

    findings = run_report("xor", compile_on_first_large_fit)
    assert (findings.verdict, findings.recommended_model.row_count) == ("kernel_better", N_TRAIN)
    assert findings.compilation_seconds == pytest.approx(2 * BUDGET_SECONDS)
    assert "went to compiling" in render_text(findings)["en"]


def test_memory_failure_is_not_attributed_to_budget(run_report):
    def raise_on_large_fit(config):
        if is_large_exact_fit(config):
            raise MemoryError

    findings = run_report("linear", raise_on_large_fit)
    assert build_summary(findings)["stopped"]["exact"] == "memory"
    assert "the memory limit cut short the exact SVM" in render_text(findings)["en"]


def test_slow_spectrum_does_not_reduce_comparison_budget(run_report, fake_clock, monkeypatch):
    def exhaust_budget(*_):
        while True:
            fake_clock.now += 0.01
            deadline.check_deadline()

    monkeypatch.setattr(diagnostics, "_decompose_kernel_matrix", exhaust_budget)
    findings = run_report("xor", lambda _: False)
    assert (findings.verdict, findings.recommended_model.row_count, findings.spectrum) == (
        "kernel_better",
        N_TRAIN,
        None,
    )
    assert fake_clock.now == pytest.approx(BUDGET_SECONDS - MIN_SITE_SECONDS, abs=0.1)
    assert "no time to compute the spectrum" in render_text(findings)["en"]


def test_scored_fit_is_saved_when_refit_exceeds_budget(run_report):
    findings = run_report("xor", lambda config: config.row_count > N_TRAIN)
    assert (findings.refit.row_count, findings.refit.labelled_row_count) == (N_TRAIN, 5000)
    assert "The saved model is that same fit" in render_text(findings)["en"]
    assert "uses 3,200 of the 5,000 labelled rows" in format_result_message(findings)


def test_short_refit_runs_when_budget_is_exhausted(run_report, fake_clock, monkeypatch):
    evaluate_trials = experiment.evaluate_trials

    def evaluate_and_exhaust_budget(*arguments):
        fake_clock.now += BUDGET_SECONDS
        return evaluate_trials(*arguments)

    monkeypatch.setattr(experiment, "evaluate_trials", evaluate_and_exhaust_budget)
    assert run_report("xor", lambda _: False).refit.row_count == 5000
