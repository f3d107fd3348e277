"""Render the findings as a static site in both languages."""

import warnings
from functools import partial
from pathlib import Path

from kernelscale.data_report.figures import comparison, recommended
from kernelscale.data_report.figures.labels import get_metric_titles, translate_column_names
from kernelscale.data_report.findings import FORECAST_ROW_FACTOR, Findings
from kernelscale.data_report.metric import MIN_TEST_ROWS_PER_CLASS
from kernelscale.data_report.records import EXPERIMENT
from kernelscale.report.output import Files
from kernelscale.report.presentation import Presentation
from kernelscale.report.rendering.document import render_figures, render_pages
from kernelscale.report.rendering.pages import Page
from kernelscale.report.rendering.site import build_site
from kernelscale.report.results import Results, encode_result
from kernelscale.report.study import Study

RESULT_FILE = f"results/{EXPERIMENT}.json"
# With fewer test rows in the minority class of two, the page warns that its scores are uncertain.
MIN_POSITIVE_TEST_ROWS = 10


def render_report_pages(findings: Findings) -> list[Page]:
    context = {
        "findings": findings,
        "max_plotted_classes": recommended.MAX_PLOTTED_CLASSES,
        "max_plotted_columns": recommended.MAX_PLOTTED_COLUMNS,
        "get_metric_titles": get_metric_titles,
        "translate_columns": partial(translate_column_names, findings),
        "min_positive_test_rows": MIN_POSITIVE_TEST_ROWS,
        "min_test_rows_per_class": MIN_TEST_ROWS_PER_CLASS,
        "forecast_row_factor": FORECAST_ROW_FACTOR,
    }
    template_directory, results = (
        Path(__file__).with_name("templates"),
        Results({EXPERIMENT: findings.result}),
    )
    return render_pages(template_directory, Study.find_installed(), results, _build_presentation(), context)


def render_site(findings: Findings) -> Files:
    pages, results = render_report_pages(findings), Results({EXPERIMENT: findings.result})
    with warnings.catch_warnings():
        # The browser draws the text, so a class name needs no glyph in Matplotlib's font.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        document = render_figures(pages, results, _build_presentation())
    return build_site(Study.find_installed(), document.files, {RESULT_FILE: encode_result(findings.result)})


def _build_presentation() -> Presentation:
    presentation = Presentation()
    for module in (comparison, recommended):
        presentation.register_module(EXPERIMENT, module)
    return presentation
