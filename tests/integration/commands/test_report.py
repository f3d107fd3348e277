import json
import re
from pathlib import Path

import pytest

from kernelscale.report import provenance
from kernelscale.report.output import read_files
from kernelscale.report.review import first_run

INTERRUPTIBLE_RUN_SOURCE = """def run(p, record):
    if __import__("os").environ.get("INTERRUPT"):
        raise KeyboardInterrupt
"""


def get_recomputed_names(result):
    assert not result.failed, result.stderr
    return re.findall(r"^\[\d+/\d+\] (\w+):", result.stderr, re.MULTILINE)


def test_first_report_builds_both_languages(reference_checkout):
    assert "2 recomputed, 0 reused, 0 skipped" in reference_checkout.first_report_result.stderr
    assert "make serve" in reference_checkout.first_report_result.stderr
    assert "1,234.5" in reference_checkout.read_file("site/sum.html")
    assert "1\u202f234,5" in reference_checkout.read_file("site/fr/sum.html")
    assert "<mfrac>" in reference_checkout.read_file("site/index.html")
    assert 'href="index.html#C1"' in reference_checkout.read_file("site/fr/conclusions.html")
    assert (reference_checkout.root / "site/fr/figures/success_rate.svg").exists()


def test_results_contain_no_absolute_path(reference_checkout):
    assert not any(
        str(reference_checkout.root.parent).encode() in content
        for content in reference_checkout.read_results().values()
    )


def test_report_without_data_reuses_results_and_modifies_no_tracked_file(checkout):
    checkout.remove_paths(checkout.data_directory, ".build/figures")
    assert "0 recomputed, 2 reused, 0 skipped" in checkout.run_command("report").stderr
    assert checkout.run_git("status", "--porcelain") == ""


def test_force_recomputes_all_except_benchmarks(checkout):
    assert get_recomputed_names(checkout.run_command("report", "--force")) == ["bernoulli", "table_sum"]
    assert get_recomputed_names(checkout.run_command("report")) == []
    assert get_recomputed_names(checkout.run_command("bench")) == ["bench_speed"]


def test_indirect_import_change_recomputes_only_its_experiment(checkout):
    checkout.edit_file("scripts/common/constants.py", "OUTCOME_COUNT = 2", "OUTCOME_COUNT = 2.0")
    assert get_recomputed_names(checkout.run_command("report")) == ["bernoulli"]


def test_template_comments_docstrings_and_line_endings_recompute_nothing(checkout):
    checkout.edit_file("templates/en/index.md", "Neither outcome", "No outcome")
    checkout.edit_file(
        "scripts/bernoulli/run.py", "Is the Bernoulli variable unbiased?", "Estimate the bias."
    )
    checkout.edit_file(
        "scripts/common/constants.py", "OUTCOME_COUNT = 2", "OUTCOME_COUNT = (2)  # Success and failure"
    )
    checkout.edit_file("scripts/bernoulli/present.py", '"Successes"', '"Rate"')
    for path in [*checkout.root.glob("scripts/*/*.py"), *checkout.root.glob("templates/*/*.md")]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert get_recomputed_names(checkout.run_command("report")) == []
    assert "No outcome" in checkout.read_file("docs/report/en/index.md")


def test_edited_figure_is_rendered_again(checkout):
    checkout.edit_file("scripts/bernoulli/present.py", "#0072B2", "#123456")
    checkout.run_command("report")
    assert "#123456" in checkout.read_file("docs/report/en/figures/success_rate.svg")


def test_data_change_recomputes_dependent_experiment(checkout):
    (checkout.data_directory / "values.txt").write_text("1 2 3 4")
    assert get_recomputed_names(checkout.run_command("report")) == ["table_sum"]
    assert "10.0" in checkout.read_file("docs/report/en/sum.md")


def test_interrupted_forced_run_preserves_results_and_resumes(checkout, monkeypatch):
    checkout.edit_file("scripts/table_sum/run.py", "def run(p, record):\n", INTERRUPTIBLE_RUN_SOURCE)
    checkout.run_command("report")
    original_result = checkout.read_results()["table_sum.json"]
    monkeypatch.setenv("INTERRUPT", "1")
    interrupted_result = checkout.run_command("report", "--force")
    assert interrupted_result.failed and "resumes" in interrupted_result.stderr
    assert checkout.read_results()["table_sum.json"] == original_result
    monkeypatch.delenv("INTERRUPT")
    assert get_recomputed_names(checkout.run_command("report")) == ["table_sum"]
    assert get_recomputed_names(checkout.run_command("report")) == []


def test_code_edited_during_run_invalidates_result(checkout):
    self_edit_source = """    open("scripts/common/constants.py", "a").write("EDITED = 1\\n")\n"""
    checkout.edit_file(
        "scripts/bernoulli/run.py", "def run(p, record):\n", "def run(p, record):\n" + self_edit_source
    )
    checkout.run_command("report", "--force")
    assert get_recomputed_names(checkout.run_command("report")) == ["bernoulli"]


def test_unavailable_data_skips_only_dependent_experiment(checkout):
    original_result = checkout.read_results()["table_sum.json"]
    checkout.remove_paths(checkout.data_directory)
    result = checkout.run_command("report", "--force")
    assert result.failed
    assert "1 recomputed, 0 reused, 1 skipped" in result.stderr
    assert result.stderr.count("Put values.txt in") == 1
    assert checkout.read_results()["table_sum.json"] == original_result
    assert (checkout.root / "site/index.html").exists()


def test_page_without_result_shows_notice(checkout):
    checkout.remove_paths(checkout.data_directory, "results/table_sum.json")
    assert checkout.run_command("report").failed
    assert "has not been run" in checkout.read_file("docs/report/en/sum.md")


def test_site_flags_changed_verdict_and_stale_benchmark(checkout, monkeypatch):
    monkeypatch.setenv("SITE_URL", "https://example.invalid/project")
    checkout.edit_file("scripts/bernoulli/run.py", "bias: float = 0.0", "bias: float = 0.2")
    checkout.edit_file("scripts/bench_speed/run.py", "repeat_count: int = 5", "repeat_count: int = 6")
    result = checkout.run_command("report", build_site=True)
    assert get_recomputed_names(result) == ["bernoulli"]
    assert "C1 is now 'does not hold'" in result.stderr and "bench_speed is stale" in result.stderr
    assert "This passage is out of date" in checkout.read_file("site/index.html")
    assert "Ce passage n’est plus à jour" in checkout.read_file("site/fr/index.html")
    assert "Older than the code" in checkout.read_file("site/speed.html")
    assert "Older than the code" not in checkout.read_file("site/sum.html") + checkout.read_file(
        "docs/report/en/speed.md"
    )
    assert 'href="https://example.invalid/project/fr/sum.html"' in checkout.read_file("site/fr/sum.html")


def test_invalid_latex_fails_build(checkout):
    checkout.edit_file("templates/fr/index.md", r"\frac", r"\frca")
    result = checkout.run_command("report", build_site=True)
    assert result.failed
    assert "(fr)" in result.stderr and "index.md" in result.stderr and r"\frca{1}{2}" in result.stderr
    assert "Traceback" not in result.stderr and ".py" not in result.stderr


@pytest.mark.parametrize(
    ("file", "old_text", "new_text", "message"),
    [
        ("templates/en/sum.md", '["sum"]', '["total"]', r"sum\.md, line 7: .*no metric 'total'"),
        ("templates/en/sum.md", "num(1) }}", "num(1) }", r"sum\.md, line 7"),
        ("templates/en/index.md", '"C1"', '"C9"', "no present.py declares 'C9'"),
        (
            "results/bernoulli.json",
            ' "metrics"',
            '<<<<<<< HEAD\n "metrics"',
            r"bernoulli\.json is not a result file",
        ),
    ],
)
def test_error_message_includes_file_and_cause(checkout, file, old_text, new_text, message):
    checkout.edit_file(file, old_text, new_text)
    result = checkout.run_command("report")
    assert result.failed and re.search(message, result.stderr)


def test_preview_renders_only_named_page(checkout, tmp_path):
    assert not checkout.run_command("build", "sum", "--out", tmp_path / "preview").failed
    assert read_files(tmp_path / "preview/docs/report").keys() == {"en/sum.md", "fr/sum.md"}
    assert "no page 'summ'" in checkout.run_command("build", "summ").stderr


def test_out_option_writes_full_report_without_modifying_checkout(checkout, tmp_path):
    output_directory = tmp_path / "my report"
    assert get_recomputed_names(checkout.run_command("report", "--out", output_directory, "--force")) == [
        "bernoulli",
        "table_sum",
    ]
    assert {"site/index.html", "results/bernoulli.json", "results/bench_speed.json"} <= read_files(
        output_directory
    ).keys()
    assert checkout.run_git("status", "--porcelain") == ""


def test_out_option_deletes_only_obsolete_generated_files(checkout, tmp_path):
    output_directory = tmp_path / "out"
    checkout.run_command("report", "--out", output_directory)
    user_paths = [
        output_directory / "site/notes.txt",
        output_directory / "results/user.json",
        output_directory / "docs/report/en/speed.md",
    ]
    for path in user_paths:
        path.write_text("user content")
    checkout.remove_paths("templates/en/speed.md", "templates/fr/speed.md")
    assert not checkout.run_command("report", "--out", output_directory).failed
    assert not (output_directory / "docs/report/fr/speed.md").exists()
    assert [path.read_text() for path in user_paths] == ["user content"] * 3


@pytest.mark.parametrize("name", ["site/index.html", "results/bernoulli.json", "docs/report/en/sum.md"])
def test_out_option_never_overwrites_user_file(checkout, tmp_path, name):
    checkout.write_file(user_path := tmp_path / "out" / name, "user content")
    result = checkout.run_command("report", "--out", tmp_path / "out")
    assert result.failed and str(user_path) in result.stderr
    assert user_path.read_text() == "user content"


def test_first_report_verifies_fastest_results_once(checkout_without_data):
    first_result, second_result = (
        checkout_without_data.run_command("report"),
        checkout_without_data.run_command("report"),
    )
    assert "- bernoulli: reproduced" in first_result.stderr and "- table_sum" not in first_result.stderr
    assert "reproduced" not in second_result.stderr
    assert checkout_without_data.run_git("status", "--porcelain") == ""


def test_first_run_verification_stops_at_timeout(checkout_without_data, monkeypatch):
    monkeypatch.setattr(first_run, "TIMEOUT_SECONDS", 0.01)
    result = checkout_without_data.run_command("report")
    assert not result.failed and "Stopped after" in result.stderr


def test_contributing_example_builds_and_passes_check(checkout):
    manual = (Path(__file__).parents[3] / "docs/manual/contributing.md").read_text(encoding="utf-8")
    paths = re.findall(r"\*\*`((?:scripts|templates)/[^`]+)`\*\*", manual)
    run_script, present_script, template = re.findall(r"```(?:python|jinja)\n(.*?)```", manual, re.DOTALL)[:3]
    for path, text in zip(paths, (run_script, present_script, template, template), strict=True):
        checkout.write_file(path, text)

    assert get_recomputed_names(checkout.run_command("report", build_site=True)) == ["mean_error"]
    assert json.loads(checkout.read_file("results/mean_error.json"))["parameters"]["seed_count"] == 20
    assert re.search(r"exponent −0\.\d\d", checkout.read_file("site/mean-error.html"))
    assert re.search(r"exponent −0,\d\d", checkout.read_file("site/fr/mean-error.html"))
    assert "Moyenne empirique" in checkout.read_file("site/fr/figures/error_of_the_mean.svg")
    assert "mean-error.html#M1" in checkout.read_file("site/fr/conclusions.html")
    assert not checkout.run_command("check").failed


def test_site_is_rebuilt_only_when_inputs_or_output_change(checkout, monkeypatch):
    build_calls = []
    monkeypatch.setattr(
        "kernelscale.report.pipeline.build_site",
        lambda *_, **__: build_calls.append(1) or {"index.html": b"page"},
    )
    mutations = [
        lambda: None,
        lambda: checkout.remove_paths("site/index.html"),
        lambda: checkout.write_file("templates/theme/assets/report.css", "p { color: red }"),
        lambda: checkout.write_file(
            "templates/en/index.md", checkout.read_file("templates/en/index.md") + "\nMore.\n"
        ),
        lambda: monkeypatch.setenv("SITE_URL", "https://example.org/study"),
    ]
    for expected_build_count, apply_mutation in enumerate(mutations, start=1):
        apply_mutation()
        for _ in range(2):
            assert not checkout.run_command("build", build_site=True).failed
            assert len(build_calls) == expected_build_count


def test_result_from_other_machine_is_listed(checkout, monkeypatch):
    macro_call = '\n{{ other_machines(results.bernoulli.provenance, "Elsewhere:") }}\n'
    for page in ("templates/en/sum.md", "templates/fr/sum.md"):
        checkout.write_file(page, checkout.read_file(page) + macro_call)
    assert not checkout.run_command("report").failed
    assert "Elsewhere" not in checkout.read_file("docs/report/en/sum.md")

    monkeypatch.setattr(provenance, "get_cpu_name", lambda: "OtherCPU")
    assert not checkout.run_command("run", "table_sum").failed
    assert not checkout.run_command("report").failed
    assert re.findall(r"^- (\w+) \((\w+)", checkout.read_file("docs/report/en/sum.md"), re.M) == [
        ("table_sum", "OtherCPU")
    ]
