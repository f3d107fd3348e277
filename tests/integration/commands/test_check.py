import re

import pytest

ENGLISH_TEMPLATE, FRENCH_TEMPLATE = "templates/en/index.md", "templates/fr/index.md"


def assert_check_fails(checkout, pattern):
    result = checkout.run_command("check")
    assert result.failed
    assert re.search(pattern, result.stderr), result.stderr


def test_check_passes_without_data_and_writes_nothing(checkout_without_data):
    assert not checkout_without_data.run_command("check").failed
    assert checkout_without_data.run_git("status", "--porcelain") == ""


def test_check_accepts_crlf_line_endings(checkout):
    checkout.remove_paths("docs", "results", "scripts", "templates")
    checkout.run_git("-c", "core.autocrlf=true", "checkout", ".")
    assert b"\r\n" in checkout.read_results()["bernoulli.json"]
    assert not checkout.run_command("check").failed


@pytest.mark.parametrize(
    ("file", "old_text", "new_text", "message"),
    [
        (
            "scripts/common/constants.py",
            "2",
            "3",
            r"results/bernoulli\.json: its code changed\. Run `make bernoulli`",
        ),
        ("results/bernoulli.json", "40000", "40001", r"results/bernoulli\.json: its checksum does not match"),
        ("results/bench_speed.json", "3.0", "30.0", r"bench_speed\.json: its checksum does not match"),
        ("docs/report/fr/sum.md", "somme", "moyenne", r"docs/report/fr/sum\.md: differs .* `make report`"),
        (
            "docs/report/en/figures/success_rate.svg",
            "#0072b2",
            "#000000",
            r"en/figures/success_rate\.svg: differs",
        ),
        (ENGLISH_TEMPLATE, "Neither outcome", "No outcome", r"docs/report/en/index\.md: differs"),
    ],
)
def test_check_detects_edit_without_rebuild(checkout, file, old_text, new_text, message):
    checkout.edit_file(file, old_text, new_text)
    assert_check_fails(checkout, message)


@pytest.mark.parametrize(
    ("file", "old_text", "new_text", "message"),
    [
        ("scripts/bernoulli/run.py", "0.0", "0.2", r"fr/index\.md: C1 was written for “holds”.*Rewrite"),
        (
            FRENCH_TEMPLATE,
            "e.success_rate | pct",
            "e.success_rate.high | pct",
            r"fr/index\.md: cites value 0\.5.*en/index\.md does not",
        ),
        (FRENCH_TEMPLATE, "call figure(", "call omit_figure(", r"en/index\.md: cites figure success_rate"),
        (
            ENGLISH_TEMPLATE,
            "more often",
            "more than 51% of the time",
            r"en/index\.md:17: the number “51%” is hard-coded",
        ),
        (
            ENGLISH_TEMPLATE,
            "results.bernoulli[",
            "results.bernoullis[",
            r"results\.bernoullis, which is not an experiment",
        ),
    ],
)
def test_check_detects_errors_that_report_accepts(checkout, file, old_text, new_text, message):
    checkout.edit_file(
        FRENCH_TEMPLATE,
        "# Une variable de Bernoulli",
        "{% macro omit_figure(a, b) %}{{ caller() }}{% endmacro %}\n# Une variable de Bernoulli",
    )
    checkout.edit_file(file, old_text, new_text)
    assert not checkout.run_command("report").failed
    assert_check_fails(checkout, message)


def test_check_detects_claim_without_passage(checkout):
    for template, message in [
        (FRENCH_TEMPLATE, "en/index.md: cites claim C1"),
        (ENGLISH_TEMPLATE, "bernoulli/present.py: claim C1 has no"),
    ]:
        checkout.write_file(template, checkout.read_file(template).partition("{% call(e)")[0])
        checkout.run_command("report")
        assert_check_fails(checkout, message)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("results/bernoulli.json", r"results/bernoulli\.json: it has no result"),
        ("results/bench_speed.json", r"results/bench_speed\.json: it has no result"),
        ("scripts/table_sum", r"results/table_sum\.json: there is no scripts/table_sum/run\.py"),
        ("templates/fr/sum.md", r"templates/en/sum\.md: this page has no version in fr/"),
        ("docs/report/en/sum.md", r"docs/report/en/sum\.md: is missing"),
    ],
)
def test_check_detects_missing_file(checkout, path, message):
    checkout.remove_paths(path)
    assert_check_fails(checkout, message)


def test_stale_benchmark_only_warns(checkout):
    checkout.edit_file("scripts/bench_speed/run.py", "= 5", "= 6")
    result = checkout.run_command("check")
    assert not result.failed
    assert "Warning: results/bench_speed.json: its code changed" in result.stderr
