import html
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.datasets import make_moons
from typer.testing import CliRunner

from kernelscale import load_model
from kernelscale.cli import app, main
from kernelscale.data.files import read_table
from kernelscale.data.split import read_split
from kernelscale.data_report import command
from kernelscale.data_report.findings import Findings
from kernelscale.data_report.model_config import METHODS
from kernelscale.data_report.rendering import RESULT_FILE, render_report_pages
from kernelscale.data_report.source import DataSource
from kernelscale.data_report.summary import format_budget_excess
from kernelscale.report.results import read_result
from kernelscale.utils.errors import UserError

MARKUP_NAMES = ["<script>", "{{ x }}", "a|b", "$x$", "```"]
# Never exhausted: the runs terminate on their stopping criteria.
BUDGET_SECONDS = 600


def write_csv(path, header, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    return str(path)


def extract_text(page):
    return html.unescape(re.sub(r"<[^>]+>", "", re.search(r"<article.*</article>", page, re.DOTALL)[0]))


def run_program(program, capsys):
    capsys.readouterr()
    exec(program, {})
    return float(capsys.readouterr().out)


@pytest.fixture(scope="module")
def moons_report(tmp_path_factory):
    """Two moons, in files with every kind of column and names that contain markup."""
    directory = tmp_path_factory.mktemp("moons_report")
    X, y = make_moons(600, noise=0.15, random_state=0)
    rows = [
        [
            f"secret{i}",
            f"{a:.6f}",
            "" if i == 7 else f"{b:.6f}",
            "town",
            MARKUP_NAMES[2 * class_index + (a > 0.5)],
        ]
        for i, ((a, b), class_index) in enumerate(zip(X, y, strict=True))
    ]
    rows[3][3], rows[4][4] = "village", ""
    rows[-1][3:] = "city", MARKUP_NAMES[4]
    header = ["<script>", "x", "y", "{{ x }}", "a|b"]
    train_path = write_csv(directory / "$x$ {{ x }} ```.csv", header, rows[:400])
    test_path = write_csv(directory / "test.csv", header, rows[400:] + rows[10:60])
    (directory / "out/site").mkdir(parents=True)
    (directory / "out/site/user.txt").write_text("keep")
    arguments = [
        "--data",
        train_path,
        "--test",
        test_path,
        "--out",
        str(directory / "out"),
        "--budget",
        str(BUDGET_SECONDS),
    ]
    result = CliRunner().invoke(app, ["report", *arguments, "--json"], catch_exceptions=False)
    return directory / "out", json.loads(result.stdout), result.stderr


def test_summary_recommends_kernel_for_moons_and_describes_data(moons_report):
    _, summary, stderr = moons_report
    assert summary["recommendation"]["gamma"] is not None
    assert summary["recommendation"]["accuracy"] > 0.93
    assert {model["method"] for model in summary["models"]} == set(METHODS)
    assert summary["certificate"]["relative_gap"] < 0.01
    expected = {
        "identifier_columns": ["<script>"],
        "text_columns": ["{{ x }}"],
        "empty_cells": 1,
        "unlabelled_rows": 1,
        "unseen_classes": ["```"],
        "unseen_category_rows": 1,
    }
    assert {name: summary["data"][name] for name in expected} == expected
    # Fifty test rows were copied from the training file, of which 20% is the validation split.
    assert summary["data"]["test_share_in_training"] == pytest.approx(0.8 * 50 / 250, abs=0.03)
    assert "'a|b', by default" in stderr


@pytest.mark.parametrize("language", ["", "fr"])
def test_page_program_reproduces_reported_accuracy(moons_report, language, capsys):
    output_directory, summary, _ = moons_report
    page = (output_directory / "site" / language / "index.html").read_text(encoding="utf-8")
    program = html.unescape(re.sub(r"<[^>]+>", "", re.findall(r"<pre.*?</pre>", page, re.DOTALL)[-1]))
    assert run_program(program, capsys) == pytest.approx(summary["recommendation"]["accuracy"], abs=1e-9)


def test_saved_model_is_refitted_without_test_file(moons_report):
    output_directory, summary, _ = moons_report
    assert summary["refit"] == {"rows": 399, "labelled_rows": 399}
    assert not list((output_directory / "site").rglob("*.npz"))
    test_rows = read_split(
        next(output_directory.parent.glob("$x$*.csv")), test=output_directory.parent / "test.csv"
    ).test
    assert np.mean(load_model(summary["model"]).predict(test_rows.X) == test_rows.y) > 0.9


@pytest.mark.parametrize("language", ["", "fr"])
def test_user_strings_are_escaped_in_pages_and_figures(moons_report, language):
    site_directory = moons_report[0] / "site" / language
    page = (site_directory / "index.html").read_text(encoding="utf-8")
    assert "$x$ {{ x }} ```.csv" in extract_text(page)
    assert all(re.search(f"[“«]\\s?{re.escape(name)}\\s?[”»]", extract_text(page)) for name in MARKUP_NAMES)
    assert "<script" not in re.search(r"<article.*</article>", page, re.DOTALL)[0]
    assert set(MARKUP_NAMES) <= set(
        ElementTree.parse(site_directory / "figures/confusion.svg").getroot().itertext()
    )


def test_output_contains_no_feature_value(moons_report):
    first_value = f"{make_moons(600, noise=0.15, random_state=0)[0][0, 0]:.6f}".encode()
    for path in [
        *moons_report[0].rglob("*.html"),
        *moons_report[0].rglob("*.json"),
        *moons_report[0].rglob("*.svg"),
        *moons_report[0].rglob("*.csv"),
    ]:
        assert not any(cell in path.read_bytes() for cell in (b"secret", b"village", first_value))


def test_user_files_are_not_overwritten(moons_report, tmp_path):
    assert (moons_report[0] / "site/user.txt").read_text() == "keep"
    (tmp_path / "site").mkdir()
    (tmp_path / "site/index.html").write_text("user content")
    with pytest.raises(UserError, match="will not be overwritten"):
        command.report_on_data(
            DataSource("digits"), metric_name=None, budget_seconds=BUDGET_SECONDS, output_directory=tmp_path
        )
    assert (tmp_path / "site/index.html").read_text() == "user content"


def render_text(findings):
    return {page.language: " ".join(page.markdown.split()) for page in render_report_pages(findings)}


def test_page_text_depends_on_results(moons_report):
    findings = Findings(read_result(moons_report[0] / RESULT_FILE))
    assert "The kernel pays" in render_text(findings)["en"]

    findings.models = [replace(model, p_value=1.0) for model in findings.models]
    assert findings.verdict == "unconfirmed"
    assert "The linear model may be enough" in render_text(findings)["en"]

    findings.recommended_model = findings.get_models("majority")[0]
    assert findings.verdict == "majority_sufficient"
    assert "No SVM beats" in render_text(findings)["en"]
    assert "Aucune SVM ne fait mieux" in render_text(findings)["fr"]

    findings.models = [
        replace(model, p_value=0.0, score=2.0) if model.gamma else model for model in findings.models
    ]
    findings.recommended_model = findings.get_models("linear")[0]
    assert findings.verdict == "unconfirmed"
    assert "The test rows favour" in render_text(findings)["en"]
    assert "is enough" not in render_text(findings)["en"]


def test_class_with_one_test_row_is_excluded_from_balanced_accuracy(moons_report):
    findings, summary = Findings(read_result(moons_report[0] / RESULT_FILE)), moons_report[1]
    matrix = np.array(findings.evaluation.classification.confusion_matrix)
    has_multiple_rows = matrix.sum(axis=1) > 1
    assert has_multiple_rows.sum() == 4
    expected = (matrix.diagonal() / matrix.sum(axis=1))[has_multiple_rows].mean()
    assert summary["recommendation"]["balanced_accuracy"] == pytest.approx(expected)
    assert summary["data"]["unmeasured_classes"] == ["```"]
    assert "Left out of the mean" in render_text(findings)["en"]
    assert "la moyenne exclut" in render_text(findings)["fr"]


def test_page_reports_most_frequent_misclassification(moons_report):
    findings = Findings(read_result(moons_report[0] / RESULT_FILE))
    matrix = 50 * np.eye(5, dtype=int)
    matrix[1, 3], matrix[3, 1] = 7, 2
    classification = replace(
        findings.evaluation.classification, classes=list("abcde"), confusion_matrix=matrix.tolist()
    )
    findings.evaluation = replace(findings.evaluation, classification=classification)
    assert "predict “d” for a row of class “b” (7 test rows)" in render_text(findings)["en"]


@pytest.mark.parametrize(("compilation_seconds", "is_reported"), [(19.0, True), (0.8, False)])
def test_budget_message_reports_compilation_only_above_minimum(compilation_seconds, is_reported):
    message = format_budget_excess(10, 31, compilation_seconds, 8)
    assert "31 s, more than --budget 10" in message
    assert ("compiling the solvers" in message) == is_reported


@pytest.mark.slow
def test_report_selects_linear_model_for_million_sparse_columns(tmp_path, capsys):
    rng = np.random.default_rng(0)
    lines = []
    for i in range(600):
        column_indices = np.unique(rng.integers(3, 1_000_000, 20))
        lines.append(
            f"{i % 2} {i % 2 + 1}:1 "
            + " ".join(f"{column_index}:0.2" for column_index in column_indices)
            + " 1000000:1\n"
        )
    (tmp_path / "sparse.svm").write_text("".join(lines))
    findings = Findings(
        command.compute_result(DataSource(str(tmp_path / "sparse.svm")), None, BUDGET_SECONDS)[0]
    )
    assert (findings.data.is_sparse, findings.data.column_count) == (True, 1_000_000)
    assert (findings.recommended_model.method, findings.recommended_model.accuracy) == ("linear", 1)
    assert run_program(findings.settings.program, capsys) == 1


def test_invalid_label_exits_with_one_line_and_no_output(tmp_path, monkeypatch, capsys):
    data_path = write_csv(tmp_path / "a.csv", ["x", "kind"], [[i, i % 2] for i in range(30)])
    arguments = ["report", "--data", data_path, "--label", "knid", "--out", str(tmp_path / "out")]
    monkeypatch.setattr("sys.argv", ["kernelscale", *arguments])
    with pytest.raises(SystemExit) as exit_info:
        main()
    assert exit_info.value.code not in (0, None)
    (line,) = (capsys.readouterr().err or str(exit_info.value)).splitlines()
    assert "no label column 'knid'" in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("score", "p_value", "is_reported_as_better"), [(1.0, 0.001, True), (0.5, 0.001, False)]
)
def test_first_paragraph_reports_when_boosting_scores_higher(
    moons_report, score, p_value, is_reported_as_better
):
    findings = Findings(read_result(moons_report[0] / RESULT_FILE))
    findings.models[-1] = replace(findings.get_best_model("boosting"), score=score, p_value=p_value)
    english, french = (
        re.search(r"\n## .*\n\n((?:.+\n)+)", page.markdown)[1] for page in render_report_pages(findings)
    )
    assert ("Gradient boosting does better" in english) == is_reported_as_better
    assert ("Le gradient boosting fait mieux" in french) == is_reported_as_better


@pytest.mark.slow
def test_regression_report_warns_of_target_leakage_unless_column_is_dropped(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = 5000 + 100 * (np.sin(2 * X[:, 0]) + X[:, 1] / 2)
    data_path = write_csv(
        tmp_path / "a.csv", ["a", "b", "noise", "copy", "y"], np.column_stack([X, y / 2, y])
    )
    arguments = [
        "report",
        "--data",
        data_path,
        "--out",
        str(tmp_path),
        "--json",
        "--budget",
        str(BUDGET_SECONDS),
    ]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert [record["column"] for record in json.loads(result.stdout)["dominant_columns"]] == ["copy"]
    assert "Warning: column 'copy' alone" in result.stderr
    assert "“copy” alone scores" in extract_text((tmp_path / "site/index.html").read_text(encoding="utf-8"))

    arguments += ["--drop", "copy", "--metric", "neg_mean_absolute_error"]
    summary = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert (summary["task"], summary["dominant_columns"]) == ("regression", [])
    assert summary["importance"]["columns"][-1]["column"] == "noise"
    assert -0.2 * y.std() < summary["recommendation"]["score"] < 0
    assert np.abs(load_model(summary["model"]).predict(read_table(data_path)) - y).mean() < 0.2 * y.std()


@pytest.mark.slow
def test_imbalanced_report_scores_and_plots_minority_class(tmp_path):
    X = np.random.default_rng(0).normal(size=(600, 2))
    np.savez(tmp_path / "a.npz", X=X, y=(np.hypot(*X.T) > 0.45).astype(int))
    summary = command.report_on_data(
        DataSource(str(tmp_path / "a.npz")),
        metric_name=None,
        budget_seconds=BUDGET_SECONDS,
        output_directory=tmp_path,
    )
    assert (summary["metric"], summary["recommendation"]["positive_class"]) == ("average_precision", "0")
    assert summary["recommendation"]["balanced_accuracy"] > 0.85
    assert {"precision_recall", "roc", "calibration"} <= {
        path.stem for path in tmp_path.glob("site/fr/figures/*.svg")
    }
