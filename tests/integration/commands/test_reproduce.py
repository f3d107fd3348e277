def test_reproduce_excludes_benchmarks_and_modifies_no_tracked_file(checkout):
    result = checkout.run_command("reproduce")
    assert not result.failed
    assert "- bernoulli: reproduced" in result.stdout and "- table_sum: reproduced" in result.stdout
    assert "bench_speed" not in result.stdout
    assert checkout.run_git("status", "--porcelain") == ""


def test_reproduce_fails_when_data_is_unavailable(checkout_without_data):
    result = checkout_without_data.run_command("reproduce")
    assert result.failed and "unavailable: table_sum" in result.stderr
    assert (
        "- table_sum: skipped. values.txt" in result.stdout
        and "1 reproduced, 0 different, 1 skipped" in result.stdout
    )


def test_reproduce_fails_on_changed_metric(checkout):
    original_results = checkout.read_results()
    checkout.edit_file("scripts/common/constants.py", "2", "3")
    result = checkout.run_command("reproduce", "bernoulli")
    assert result.failed
    assert (
        "- bernoulli: **differs**" in result.stdout
        and "`success_rate[" in result.stdout
        and "table_sum" not in result.stdout
    )
    assert checkout.read_results() == original_results
    assert "**does not hold**" in checkout.run_command("diff", "--results", ".build/reproduced").stdout


def test_timing_change_is_reported_without_failure(checkout, monkeypatch):
    monkeypatch.setenv("SUBJECT_SECONDS", "2")
    result = checkout.run_command("reproduce", "bench_speed")
    assert not result.failed
    assert "timing only: `subject` was 1 s, is 2 s" in result.stdout


def test_reproduce_fails_on_missing_result_or_unknown_experiment(checkout):
    checkout.remove_paths("results/bernoulli.json")
    missing_result, unknown_result = (
        checkout.run_command("reproduce", "bernoulli"),
        checkout.run_command("reproduce", "unknown"),
    )
    assert missing_result.failed and "no committed result" in missing_result.stdout
    assert unknown_result.failed and "Choose from: bench_speed, bernoulli, table_sum" in unknown_result.stderr


def test_reproduce_fails_when_recorded_case_is_skipped(checkout):
    skipped_case_source = """    with record.optional("case"):
        from kernelscale.utils.errors import DataUnavailable
        raise DataUnavailable("unavailable")
"""
    checkout.write_file(
        "scripts/bernoulli/run.py", checkout.read_file("scripts/bernoulli/run.py") + skipped_case_source
    )
    result = checkout.run_command("reproduce", "bernoulli")
    assert result.failed and "- bernoulli: partly skipped" in result.stdout
