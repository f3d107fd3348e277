"""The results of a run, as the `--json` summary and as terminal messages."""

from dataclasses import asdict
from typing import Any

from kernelscale.data_report.findings import Findings
from kernelscale.data_report.records import CertificateRecord, DataSummary, ModelRecord, RefitRecord
from kernelscale.data_report.scores import compute_wilson_interval

# Loading compiled code from the cache takes less than `MIN_COMPILATION_SECONDS`.
MIN_COMPILATION_SECONDS = 2.0
# The keys of the summary are a public format. Maps record field names to the keys that differ.
JSON_KEYS = {
    "title_line_count": "title_lines",
    "has_predefined_test": "test_was_given",
    "train_row_count": "train_rows",
    "validation_row_count": "validation_rows",
    "test_row_count": "test_rows",
    "unlabelled_row_count": "unlabelled_rows",
    "class_row_counts": "class_rows",
    "unseen_class_row_count": "unseen_class_rows",
    "column_count": "columns",
    "numeric_column_count": "numeric_columns",
    "constant_column_count": "constant_columns",
    "feature_count": "features",
    "is_sparse": "sparse",
    "empty_cell_count": "empty_cells",
    "unseen_category_row_count": "unseen_category_rows",
    "row_count": "rows",
    "labelled_row_count": "labelled_rows",
    "n_components": "width",
    "support_vector_count": "support_vectors",
    "model_only_correct_count": "wins",
    "reference_only_correct_count": "losses",
}


def build_summary(findings: Findings) -> dict[str, Any]:
    accuracy, classification = findings.recommended_model.accuracy, findings.evaluation.classification
    interval = (
        None if accuracy is None else list(compute_wilson_interval(accuracy, findings.data.test_row_count))
    )
    binary_evaluation = classification and classification.binary
    boosting_model = findings.get_best_model("boosting")
    kernel_model, linear_model = findings.kernel_model, findings.linear_model
    equal_row_scores = None
    if kernel_model and linear_model:
        equal_row_scores = {
            "rows": kernel_model.row_count,
            "kernel_accuracy": kernel_model.accuracy,
            "linear_accuracy": linear_model.accuracy,
            "kernel_score": kernel_model.score,
            "linear_score": linear_model.score,
        }
    return {
        "task": findings.data.task,
        "metric": findings.protocol.metric,
        "recommendation": {
            **_serialize_record(findings.recommended_model),
            "accuracy_interval": interval,
            "positive_class": findings.protocol.positive_class,
            "threshold": binary_evaluation.threshold if binary_evaluation else None,
            "python": findings.settings.program,
        },
        "comparison": {
            "verdict": findings.verdict,
            "incomplete_methods": findings.incomplete_methods,
            "equal_rows": equal_row_scores,
            "boosting": boosting_model
            and {
                "rows": boosting_model.row_count,
                "score": boosting_model.score,
                "standing": findings.compare_with_recommended(boosting_model),
            },
        },
        "refit": _serialize_record(findings.refit),
        "dominant_columns": findings.dominant_columns
        and [asdict(column) for column in findings.dominant_columns],
        "importance": asdict(findings.importance) if findings.importance else None,
        "data": {
            **_serialize_record(findings.data),
            "test_share_in_training": findings.evaluation.duplicate_fraction,
            "unmeasured_classes": [record.name for record in classification.unmeasured_classes]
            if classification
            else [],
        },
        "models": [
            _serialize_record(model) | {"standing": findings.compare_with_recommended(model)}
            for model in findings.models
        ],
        "stopped": {
            name: method.stop_reason for name, method in findings.methods.items() if method.stop_reason
        },
        "certificate": _serialize_record(findings.certificate) if findings.certificate else None,
    }


def format_result_message(findings: Findings) -> str:
    recommended_model, refit = findings.recommended_model, findings.refit
    status = "provisional" if findings.verdict == "undecided" else "recommended"
    score = _format_score(findings, recommended_model.score)
    lines = [f"The {status} model scores {score} on {findings.data.test_row_count:,} test rows."]
    if (boosting_model := findings.get_best_model("boosting")) is None:
        lines.append("The gradient boosting baseline was not fitted within the time budget and memory limit.")
    else:
        comparison = {
            "ahead": "which is significantly better",
            "behind": "which is significantly worse",
            "level": "which is not significantly different",
            "undecided": f"but on {boosting_model.row_count:,} training rows "
            f"against {recommended_model.row_count:,}"
            if boosting_model.row_count != recommended_model.row_count
            else "so the two cannot be compared",
        }[findings.compare_with_recommended(boosting_model)]
        lines.append(
            f"Default gradient boosting scores {_format_score(findings, boosting_model.score)}, {comparison}."
        )
    if findings.verdict == "undecided":
        methods = " and ".join(f"the {method} SVM" for method in findings.incomplete_methods)
        cause, hint = {
            "budget": ("time budget", "Increase --budget."),
            "memory": ("memory limit", "Run with more memory."),
        }[findings.limiting_resource]
        lines.append(
            "The comparison of kernel and linear models is undecided: "
            f"the {cause} interrupted {methods}. {hint}"
        )
    if refit.row_count < refit.labelled_row_count:
        lines.append(
            f"The saved model uses {refit.row_count:,} of the {refit.labelled_row_count:,} labelled rows: "
            "a larger fit exceeds the time budget or the memory limit."
        )
    lines += [
        f"Warning: column {column_score.column!r} alone scores "
        f"{_format_score(findings, column_score.score)} on the "
        "validation rows, nearly the full score. If it is derived from the label, run again with --drop."
        for column_score in findings.dominant_columns or []
    ]
    return "\n".join(lines)


def format_budget_excess(
    budget_seconds: float, seconds: float, compilation_seconds: float, fixed_seconds: float
) -> str:
    """Explain why `seconds` exceeds `budget_seconds`. `fixed_seconds` covers the imports and the site."""
    message = (
        f"The run took {seconds:.0f} s, more than --budget {budget_seconds:g}, because some steps cannot be "
        f"cancelled: the imports and the site took {fixed_seconds:.0f} s"
    )
    if compilation_seconds < MIN_COMPILATION_SECONDS:
        return f"{message}."
    return (
        f"{message}, and compiling the solvers {compilation_seconds:.0f} s. "
        "Numba caches compiled code, if its cache directory is writable, so a second run is faster."
    )


def _serialize_record(record: DataSummary | ModelRecord | RefitRecord | CertificateRecord) -> dict[str, Any]:
    return {JSON_KEYS.get(name, name): value for name, value in asdict(record).items()}


def _format_score(findings: Findings, score: float | None) -> str:
    text = "n/a" if score is None else format(score, ".2%" if findings.is_percentage else ".4g")
    return f"{text} ({findings.protocol.metric})"
