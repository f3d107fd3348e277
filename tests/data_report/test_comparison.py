"""The allocation of the budget, on a fake clock."""

from types import SimpleNamespace

import pytest

from kernelscale.data_report.budget import Budget
from kernelscale.data_report.comparison import MethodComparison
from kernelscale.data_report.model_config import ModelConfig
from kernelscale.data_report.trials import try_within_budget
from kernelscale.utils.deadline import check_deadline

ROW_COUNT = 1_000_000


@pytest.fixture
def make_comparison(fake_clock, make_trial):
    def build_comparison(get_seconds, get_error_count):
        def run_trial(config):
            fake_clock.now += get_seconds(config)
            check_deadline()
            return make_trial(config, get_error_count(config), get_seconds(config))

        runner = SimpleNamespace(
            data=SimpleNamespace(n_features=10),
            try_trial=lambda config, budget: try_within_budget(lambda: run_trial(config), budget),
        )
        return MethodComparison(runner, make_trial(ModelConfig("majority", ROW_COUNT), 500, 0), 1000)

    return build_comparison


def test_quadratic_method_is_subsampled_and_resumes_with_larger_budget(fake_clock, make_comparison):
    comparison = make_comparison(lambda config: (config.row_count / 10_000) ** 2, lambda _: 50)
    comparison.increase_rows(ModelConfig("exact", 0), Budget(100))
    assert fake_clock.now <= 100
    assert 50_000 < comparison.get_trials("exact")[-1].config.row_count < 100_000
    assert comparison.stop_reasons == {"exact": "budget"}
    comparison.increase_rows(ModelConfig("exact", 0), Budget(20_000))
    assert (comparison.get_trials("exact")[-1].config.row_count, comparison.stop_reasons) == (ROW_COUNT, {})


@pytest.mark.parametrize(
    ("seconds", "get_error_count", "reason", "n_components"),
    [
        (1000, lambda _: 50, "plateau", 512),
        (1000, lambda config: 6400 // config.n_components, "widest", 4096),
        (10, lambda config: 6400 // config.n_components, "budget", 256),
    ],
)
def test_increase_components_preserves_rows_and_reports_stop_reason(
    fake_clock, make_comparison, seconds, get_error_count, reason, n_components
):
    comparison = make_comparison(lambda config: config.row_count * config.n_components / 1e8, get_error_count)
    comparison.increase_components(ModelConfig("nystroem", ROW_COUNT), Budget(seconds))
    assert fake_clock.now <= seconds
    assert comparison.stop_reasons["nystroem"] == reason
    assert comparison.get_trials("nystroem")[-1].config.n_components == n_components
    assert {trial.config.row_count for trial in comparison.trials} == {ROW_COUNT}


def test_map_is_not_compared_with_exact_fit_on_other_rows(make_comparison):
    comparison = make_comparison(lambda _: 0.01, lambda _: 50)
    comparison.increase_rows(ModelConfig("exact", 0), Budget(100))
    comparison.increase_components(ModelConfig("nystroem", 7777), Budget(100))
    comparison.increase_components(ModelConfig("random_features", ROW_COUNT), Budget(100))
    assert comparison.stop_reasons == {"nystroem": "plateau", "random_features": "matched"}
