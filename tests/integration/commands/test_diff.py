import re
import shutil

NO_CHANGES_SUMMARY = "Changed verdicts: 0. Metrics beyond their noise: 0."


def parse_sections(markdown):
    return dict(re.findall(r"^### (.*)\n\n((?:\|.*\n)+)", markdown, re.MULTILINE))


def test_rerun_of_unchanged_code_reports_no_changes(checkout):
    checkout.run_command("report", "--force")
    markdown = checkout.run_command("diff").stdout
    assert NO_CHANGES_SUMMARY in markdown and parse_sections(markdown) == {}
    assert markdown.endswith("within their noise: 5.\n")


def test_parameter_change_lists_verdict_metric_figure_and_parameter(checkout):
    checkout.run_git("switch", "--quiet", "--create", "biased")
    checkout.edit_file("scripts/bernoulli/run.py", "bias: float = 0.0", "bias: float = 0.2")
    checkout.run_command("report")
    checkout.commit_all()
    tables = parse_sections(checkout.run_command("diff").stdout)
    assert list(tables) == ["Verdicts", "Metrics", "Figures", "Parameters"]
    assert "**C1** The variable is unbiased. | holds | **does not hold**" in tables["Verdicts"]
    assert "to rewrite:** `templates/en/index.md:13`, `templates/fr/index.md:13`" in tables["Verdicts"]
    assert re.search(
        r"`success_rate\[\d\]` \| statistical \| 0\.[45]\d* ± .* \| 0\.[67]\d* ± ", tables["Metrics"]
    )
    assert "trial_count" not in tables["Metrics"]
    assert "| redrawn | success_rate |" in tables["Figures"]
    assert "| bernoulli | bias | 0.0 | 0.2 |" in tables["Parameters"]


def test_threshold_change_is_reported_as_verdict_change(checkout):
    checkout.edit_file("scripts/bernoulli/present.py", "0.45, 0.55", "0.6, 0.7")
    assert list(parse_sections(checkout.run_command("diff").stdout)) == ["Verdicts"]


def test_verdict_is_parsed_from_committed_pages(checkout):
    checkout.edit_file(
        "scripts/bernoulli/present.py",
        "within(success_rate, 0.45, 0.55)",
        "type(within(success_rate, 0, 1)).AS_RUN",
    )
    checkout.run_command("report")
    checkout.commit_all()
    assert NO_CHANGES_SUMMARY in checkout.run_command("diff").stdout


def test_diff_lists_added_removed_and_stale_experiments(checkout):
    shutil.copytree(checkout.root / "scripts/table_sum", checkout.root / "scripts/total")
    checkout.remove_paths(
        "scripts/bernoulli", "results/bernoulli.json", "templates/en/index.md", "templates/fr/index.md"
    )
    checkout.run_command("report")
    checkout.edit_file("scripts/table_sum/run.py", "map(float", "map(int")
    tables = parse_sections(checkout.run_command("diff").stdout)
    assert "| total | added |\n| bernoulli | removed |" in tables["Experiments"]
    assert "| **C1** | holds | absent |" in tables["Verdicts"]
    assert "| removed | success_rate |" in tables["Figures"]
    assert "| table_sum | its code changed |" in tables["Not recomputed"]


def test_data_change_is_listed_under_environment(checkout):
    (checkout.data_directory / "values.txt").write_text("1 2 3 4")
    checkout.run_command("report")
    tables = parse_sections(checkout.run_command("diff").stdout)
    assert "| table_sum | `sum` | exact | 1234.5 | 10.0 |" in tables["Metrics"]
    assert "data values" in tables["Environment"]


def test_diff_uses_merge_base(checkout):
    checkout.run_git("branch", "feature")
    (checkout.data_directory / "values.txt").write_text("1 2 3 4")
    checkout.run_command("report")
    checkout.commit_all()
    checkout.run_git("switch", "--quiet", "feature")
    assert NO_CHANGES_SUMMARY in checkout.run_command("diff").stdout


def test_diff_accepts_base_without_results(checkout):
    checkout.run_git("rm", "--quiet", "-r", "--cached", "results", "docs")
    checkout.run_git("commit", "--quiet", "--message", "Drop the results")
    assert "| bernoulli | added |" in checkout.run_command("diff").stdout


def test_error_message_includes_unknown_base_or_directory(checkout):
    for option, value in [("--base", "trunk"), ("--base", "--all"), ("--results", "nonexistent")]:
        result = checkout.run_command("diff", f"{option}={value}")
        assert result.failed and value in result.stderr
